/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Allocating from the arena. */
#include "memory/arena.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/system.h"

static struct soft_arena_block *take_block(struct soft_arena *arena, struct soft_node *node,
					   unsigned int order)
{
	struct soft_arena_block *block = arena->free_blocks[order];
	uint64_t size = UINT64_C(1) << order;
	int error;

	if (block) {
		arena->free_blocks[order] = block->next_free;
		return block;
	}
	error = soft_file_grow(node->segment_fd, SOFT_ARENA_OFFSET + arena->size + size);
	if (error) {
		errno = error;
		return NULL;
	}
	block = malloc(sizeof(*block));
	if (!block)
		return NULL;
	block->offset = arena->size;
	arena->size += size;
	return block;
}

static void return_block(struct soft_arena *arena, struct soft_node *node,
			 struct soft_arena_block *block)
{
	SOFT_UNCANCELLABLE;
	unsigned int order = soft_log2_up(block->length);

	fallocate(node->segment_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		  (off_t)(SOFT_ARENA_OFFSET + block->offset), (off_t)block->length);
	block->next_free = arena->free_blocks[order];
	arena->free_blocks[order] = block;
}

/* The kernel would try any size, until the OOM killer stopped it. */
static bool fits_in_memory(size_t length)
{
	struct sysinfo machine;

	return !sysinfo(&machine) && length / machine.mem_unit < machine.totalram;
}

struct soft_arena_block *soft_arena_alloc(struct soft_arena *arena, struct soft_node *node,
					  void *addr, size_t length)
{
	struct soft_arena_block *block;
	int error;

	if (!fits_in_memory(length)) {
		errno = ENOMEM;
		return NULL;
	}
	length = soft_align(length, getpagesize());
	block = take_block(arena, node, soft_log2_up(length));
	if (!block)
		return NULL;
	block->length = length;
	block->addr = mmap(addr, length, PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_POPULATE | (addr ? MAP_FIXED_NOREPLACE : 0),
			   node->segment_fd, (off_t)(SOFT_ARENA_OFFSET + block->offset));
	if (block->addr != MAP_FAILED)
		return block;
	error = errno;
	return_block(arena, node, block);
	errno = error;
	return NULL;
}

void soft_arena_free(struct soft_arena *arena, struct soft_node *node,
		     struct soft_arena_block *block)
{
	munmap(block->addr, block->length);
	return_block(arena, node, block);
}

void soft_arena_destroy(struct soft_arena *arena)
{
	for (size_t order = 0; order < ARRAY_SIZE(arena->free_blocks); order++) {
		for (struct soft_arena_block *block = arena->free_blocks[order], *next; block;
		     block = next) {
			next = block->next_free;
			free(block);
		}
	}
}
