/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * A node's segment: what it shows its peers so that they can reach its memory without its help.
 * The file goes on past this struct with the arena, from which the node allocates regions.
 *
 * An entry is opened by filling it and then setting its first word. It is closed by clearing that
 * word and calling soft_node_revoke(), which moves the epoch on. A peer reads the epoch before any
 * entry, and whatever it then does takes effect only if the epoch is still the same.
 */
#ifndef SOFT_FABRIC_SEGMENT_H
#define SOFT_FABRIC_SEGMENT_H

#include "base/limits.h"
#include "base/util.h"

enum soft_backing {
	SOFT_BACKING_PRIVATE, /* the application's own pinned memory */
	SOFT_BACKING_PAGED,   /* the same, on demand: it may have holes */
	SOFT_BACKING_ARENA,
	SOFT_BACKING_SHARED, /* a shared region */
};

/* A range of memory, and where else it can be mapped from. */
struct soft_extent {
	uint64_t host;	 /* its address in the owner */
	uint64_t offset; /* within the arena or the shared region */
	uint64_t inode;
	uint32_t handle;
	uint32_t backing;
};

struct soft_key_view {
	uint32_t pd;
	uint32_t access;
	uint32_t bound_qpn; /* the only QP that may use a type 2 window, or 0 */
	uint64_t iova, length;
	struct soft_extent extent;
};

struct soft_shared_key {
	_Atomic uint32_t key;
	struct soft_key_view view;
};

struct soft_endpoint_view {
	uint64_t access_key; /* of a DC target */
	uint32_t pd;
	uint32_t peer_qpn;
	uint16_t lid, peer_lid;
	uint8_t transport;
	uint8_t mtu;
};

struct soft_shared_endpoint {
	alignas(SOFT_CACHE_LINE) _Atomic uint32_t access;
	_Atomic uint32_t psn; /* the next one expected; a peer that bypasses the ring advances it */
	struct soft_endpoint_view view;
};

#define SOFT_SCRATCH_SIZE 65536

struct soft_segment {
	alignas(SOFT_CACHE_LINE) _Atomic uint64_t epoch;
	/* Set by the first 32-byte atomic. From then on only the owner executes atomics. */
	atomic_bool owner_atomics;
	struct soft_shared_endpoint endpoints[SOFT_NODE_INDEXES];
	struct soft_shared_key keys[SOFT_KEY_INDEXES];
	/* The owner copies on-demand memory through here, so a hole is an error, not a signal. */
	uint8_t scratch[SOFT_SCRATCH_SIZE];
};

/* Where the arena begins in the file. A multiple of every page size. */
#define SOFT_ARENA_OFFSET soft_align(sizeof(struct soft_segment), 1 << 21)

#endif
