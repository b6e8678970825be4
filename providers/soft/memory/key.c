/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The key table, what peers see of it, and indirection. */
#include "memory/key.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/system.h"

#define TABLE_SIZE (SOFT_KEY_INDEXES * sizeof(struct soft_key *))
#define FREE_INDEXES_SIZE (SOFT_KEY_INDEXES * sizeof(uint32_t))

int soft_keys_init(struct soft_keys *keys, struct soft_node *node)
{
	*keys = (struct soft_keys){
		.table = soft_sparse_alloc(TABLE_SIZE + FREE_INDEXES_SIZE),
		.unused_index = 1,
		/* A key from another context should not happen to be valid here. */
		.serial = (uint32_t)soft_now(),
		.node = node,
	};
	if (!keys->table)
		return ENOMEM;
	keys->free_indexes = (uint32_t *)(keys->table + SOFT_KEY_INDEXES);
	return 0;
}

void soft_keys_destroy(struct soft_keys *keys)
{
	soft_sparse_free(keys->table, TABLE_SIZE + FREE_INDEXES_SIZE);
}

void soft_key_insert(struct soft_keys *keys, struct soft_key *key)
{
	uint32_t index =
		keys->free_count ? keys->free_indexes[--keys->free_count] : keys->unused_index++;
	uint32_t serial = keys->serial++;

	/* The top bits change fastest, since a window runs through the values of the low byte. */
	key->key = (serial * SOFT_KEY_INDEXES + index) << 8 | (uint8_t)(serial >> 6);
	keys->table[index] = key;
}

void soft_key_remove(struct soft_keys *keys, struct soft_key *key)
{
	uint32_t index = soft_key_index(key->key);

	soft_key_invalidate(keys, key);
	keys->table[index] = NULL;
	keys->free_indexes[keys->free_count++] = index;
}

static bool is_public(const struct soft_key *key)
{
	return (key->view.access & SOFT_ACCESS_REMOTE) &&
	       (key->kind == SOFT_KEY_PLAIN || key->kind == SOFT_KEY_PAGED);
}

void soft_key_publish(struct soft_keys *keys, const struct soft_key *key)
{
	struct soft_shared_key *shared = &keys->node->segment->keys[soft_key_index(key->key)];

	if (!is_public(key))
		return;
	shared->view = key->view;
	store_release(&shared->key, key->key);
}

void soft_key_invalidate(struct soft_keys *keys, struct soft_key *key)
{
	if (is_public(key)) {
		store_relaxed(&keys->node->segment->keys[soft_key_index(key->key)].key, 0);
		soft_node_revoke(keys->node);
	}
	key->view.access = 0;
	if (key->parent)
		key->parent->windows--;
	key->parent = NULL;
}

static const struct soft_block *block_at(const struct soft_layout *layout, uint64_t offset)
{
	uint32_t low = 0, high = layout->count;

	while (high - low > 1) {
		uint32_t middle = (low + high) / 2;

		if (layout->blocks[middle].start <= offset)
			low = middle;
		else
			high = middle;
	}
	return &layout->blocks[low];
}

const struct soft_key *soft_key_resolve(const struct soft_keys *keys, const struct soft_key *key,
					uint64_t *addr, uint64_t *length, bool write)
{
	for (unsigned int depth = 0; key && key->kind == SOFT_KEY_INDIRECT; depth++) {
		const struct soft_layout *layout = key->layout;
		uint64_t offset = *addr - key->view.iova;
		uint64_t round = offset / layout->round_length;
		const struct soft_block *block;

		if (depth == SOFT_MAX_UMR_DEPTH)
			return NULL;
		offset -= round * layout->round_length;
		block = block_at(layout, offset);
		offset -= block->start;
		*addr = block->addr + round * block->stride + offset;
		*length = soft_min(*length, block->length - offset);
		key = soft_key_check(keys, &(struct soft_access){
						   .addr = *addr,
						   .length = *length,
						   .key = block->lkey,
						   .pd = key->view.pd,
						   .rights = soft_local_rights(write),
					   });
	}
	return key;
}

static const char *name_of(uint32_t rights)
{
	if (rights & IBV_ACCESS_REMOTE_ATOMIC)
		return "remote atomic";
	if (rights & IBV_ACCESS_REMOTE_WRITE)
		return "remote write";
	if (rights & IBV_ACCESS_REMOTE_READ)
		return "remote read";
	return rights & IBV_ACCESS_LOCAL_WRITE ? "local write" : "local read";
}

void soft_key_explain(const struct soft_keys *keys, const struct soft_access *access,
		      char reason[SOFT_REASON_SIZE])
{
	const struct soft_key *key = soft_key_lookup(keys, access->key);
	int used = snprintf(reason, SOFT_REASON_SIZE, "%s of %" PRIu64 " bytes at %#" PRIx64 " ",
			    name_of(access->rights), access->length, access->addr);
	size_t room = SOFT_REASON_SIZE - used;
	char *rest = reason + used;
	const char *fault;

	if (!key)
		fault = "uses the unknown key";
	else if (!key->view.access)
		fault = "uses the invalidated or unbound key";
	else if (key->view.pd != access->pd)
		fault = "is in another protection domain than key";
	else if ((key->view.access & access->rights) != access->rights)
		fault = "is not allowed by key";
	else if (access->addr < key->view.iova) {
		snprintf(rest, room, "starts %" PRIu64 " bytes before region %#x",
			 key->view.iova - access->addr, access->key);
		return;
	} else if (!soft_within(access->addr, access->length, key->view.iova, key->view.length)) {
		snprintf(rest, room, "ends %" PRIu64 " bytes past region %#x",
			 access->addr - key->view.iova + access->length - key->view.length,
			 access->key);
		return;
	} else if (!soft_view_allows(&key->view, access))
		fault = "comes through another QP than the one that bound window";
	else if (key->kind == SOFT_KEY_INDIRECT)
		fault = "meets an entry that is invalid, unmapped or nested too deeply in key";
	else
		fault = "meets unmapped or protected memory in on-demand region";
	snprintf(rest, room, "%s %#x", fault, access->key);
}
