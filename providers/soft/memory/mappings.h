/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What we have mapped of a peer's memory. */
#ifndef SOFT_MEMORY_MAPPINGS_H
#define SOFT_MEMORY_MAPPINGS_H

#include "fabric/node.h"

#define SOFT_IMPORTS 8

struct soft_mappings {
	uint8_t *arena;
	uint64_t arena_size;
	struct {
		struct verbs_exp_shared_pages *pages;
		uint32_t key; /* whose revocation ends the import */
		bool writable;
	} imports[SOFT_IMPORTS];
	uint32_t next_import;
	/* Changes whenever an address that was handed out stops being valid. */
	uint32_t version;
};

/* Our address for the memory behind a peer's @key, or NULL if we cannot map it. */
void *soft_mappings_get(struct soft_mappings *mappings, const struct soft_link *link, uint32_t key,
			const struct soft_key_view *view);

/* Lets go of all of it, so that we keep nobody's shared region alive. */
void soft_mappings_release(struct soft_mappings *mappings);

#endif
