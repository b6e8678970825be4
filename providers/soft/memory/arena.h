/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The memory that a context allocates for its application. It is all in the segment's file, so a
 * peer maps it once, and a region needs no descriptor of its own. Blocks are powers of two, which
 * wastes only addresses: the pages behind a block are those in use.
 */
#ifndef SOFT_MEMORY_ARENA_H
#define SOFT_MEMORY_ARENA_H

#include "fabric/node.h"

struct soft_arena_block {
	void *addr;
	size_t length;
	uint64_t offset;
	struct soft_arena_block *next_free;
};

struct soft_arena {
	uint64_t size;
	struct soft_arena_block *free_blocks[64]; /* by the logarithm of their size */
};

/* Zeroed, resident pages; exactly at @addr unless that is NULL. Returns NULL and sets errno. */
struct soft_arena_block *soft_arena_alloc(struct soft_arena *arena, struct soft_node *node,
					  void *addr, size_t length);
void soft_arena_free(struct soft_arena *arena, struct soft_node *node,
		     struct soft_arena_block *block);
void soft_arena_destroy(struct soft_arena *arena);

static inline struct soft_extent soft_arena_extent(const struct soft_arena_block *block)
{
	return (struct soft_extent){ .host = (uintptr_t)block->addr,
				     .offset = block->offset,
				     .backing = SOFT_BACKING_ARENA };
}

#endif
