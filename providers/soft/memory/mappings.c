/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Mapping a peer's arena and shared regions. */
#include "memory/mappings.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/system.h"
#include "memory/key.h"

static void *map_arena(struct soft_mappings *mappings, const struct soft_link *link,
		       const struct soft_key_view *view)
{
	struct stat status;
	uint64_t size;
	void *arena;

	if (soft_within(view->extent.offset, view->length, 0, mappings->arena_size))
		return mappings->arena ? mappings->arena + view->extent.offset : NULL;
	if (fstat(link->segment_fd, &status) || (uint64_t)status.st_size <= SOFT_ARENA_OFFSET)
		return NULL;
	size = status.st_size - SOFT_ARENA_OFFSET;
	if (!soft_within(view->extent.offset, view->length, 0, size))
		return NULL;
	arena = mappings->arena
			? mremap(mappings->arena, mappings->arena_size, size, MREMAP_MAYMOVE)
			: soft_memfd_map(link->segment_fd, SOFT_ARENA_OFFSET, size);
	if (!arena || arena == MAP_FAILED)
		return NULL;
	mappings->arena = arena;
	mappings->arena_size = size;
	mappings->version++;
	return mappings->arena + view->extent.offset;
}

static void drop_import(struct soft_mappings *mappings, size_t index)
{
	if (!mappings->imports[index].pages)
		return;
	verbs_exp_release_shared_pages(mappings->imports[index].pages);
	mappings->imports[index].pages = NULL;
	mappings->version++;
}

static void drop_revoked_imports(struct soft_mappings *mappings, const struct soft_link *link)
{
	for (size_t i = 0; i < SOFT_IMPORTS; i++) {
		uint32_t key = mappings->imports[i].key;

		if (mappings->imports[i].pages &&
		    load_relaxed(&link->segment->keys[soft_key_index(key)].key) != key)
			drop_import(mappings, i);
	}
}

static struct verbs_exp_shared_pages *import(struct soft_mappings *mappings, uint32_t key,
					     const struct soft_key_view *view)
{
	SOFT_UNCANCELLABLE;
	bool writable = view->access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC);
	size_t slot;

	for (slot = 0; slot < SOFT_IMPORTS; slot++)
		if (mappings->imports[slot].pages && mappings->imports[slot].key == key &&
		    mappings->imports[slot].writable >= writable)
			return mappings->imports[slot].pages;
	slot = mappings->next_import++ % SOFT_IMPORTS;
	drop_import(mappings, slot);
	mappings->imports[slot].key = key;
	mappings->imports[slot].writable = writable;
	mappings->imports[slot].pages = verbs_exp_import_shared_pages(
		NULL, view->extent.handle, NULL, writable ? IBV_EXP_ACCESS_LOCAL_WRITE : 0);
	return mappings->imports[slot].pages;
}

void *soft_mappings_get(struct soft_mappings *mappings, const struct soft_link *link, uint32_t key,
			const struct soft_key_view *view)
{
	struct verbs_exp_shared_pages *pages;

	if (view->extent.backing == SOFT_BACKING_ARENA)
		return map_arena(mappings, link, view);
	drop_revoked_imports(mappings, link);
	if (view->extent.backing != SOFT_BACKING_SHARED)
		return NULL;
	pages = import(mappings, key, view);
	if (!pages || pages->inode != view->extent.inode ||
	    !soft_within(view->extent.offset, view->length, 0, pages->length))
		return NULL;
	return (uint8_t *)pages->addr + view->extent.offset;
}

void soft_mappings_release(struct soft_mappings *mappings)
{
	for (size_t i = 0; i < SOFT_IMPORTS; i++)
		drop_import(mappings, i);
	if (mappings->arena)
		munmap(mappings->arena, mappings->arena_size);
	mappings->arena = NULL;
	mappings->arena_size = 0;
	mappings->version++;
}
