/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Moving bytes between registered memory and a buffer, through keys and scatter/gather lists. */
#ifndef SOFT_MEMORY_TRANSFER_H
#define SOFT_MEMORY_TRANSFER_H

#include "memory/copy.h"
#include "memory/key.h"

enum soft_transfer {
	SOFT_LOAD,	     /* from registered memory, in any order */
	SOFT_LOAD_ORDERED,   /* ascending, unless the region has relaxed ordering */
	SOFT_LOAD_STREAMING, /* ascending, and past the cache: see memory/bulk.h */
	SOFT_STORE,	     /* to registered memory, the last word last */
	SOFT_STORE_ORDERED,  /* ascending, unless the region has relaxed ordering */
};

static inline bool soft_transfer_stores(enum soft_transfer how)
{
	return how >= SOFT_STORE;
}

SOFT_INLINE void soft_transfer_mapped(const struct soft_key *key, void *memory, void *buffer,
				      size_t length, enum soft_transfer how)
{
	bool ordered = (how == SOFT_LOAD_ORDERED || how == SOFT_STORE_ORDERED) &&
		       !(key->view.access & IBV_ACCESS_RELAXED_ORDERING);

	if (ordered && soft_transfer_stores(how))
		soft_copy_ascending(memory, buffer, length);
	else if (soft_transfer_stores(how))
		soft_copy_relaxed(memory, buffer, length);
	else if (how == SOFT_LOAD_STREAMING)
		soft_copy_streaming(buffer, memory, length);
	else if (ordered || length >= SOFT_COPY_INTERLEAVED)
		soft_copy_ascending(buffer, memory, length);
	else
		soft_copy_plain(buffer, memory, length);
}

bool soft_transfer_unmapped(const struct soft_keys *keys, const struct soft_key *key, uint64_t addr,
			    void *buffer, size_t length, enum soft_transfer how);

/* The range has been checked against @key. Fails only on a hole, or a bad indirect entry. */
SOFT_INLINE bool soft_transfer(const struct soft_keys *keys, const struct soft_key *key,
			       uint64_t addr, const void *buffer, size_t length,
			       enum soft_transfer how)
{
	if (unlikely(key->kind != SOFT_KEY_PLAIN))
		return soft_transfer_unmapped(keys, key, addr, (void *)buffer, length, how);
	soft_transfer_mapped(key, soft_key_pointer(key, addr), (void *)buffer, length, how);
	return true;
}

/* A work request's buffers. None of them is empty. */
struct soft_sgl {
	const struct ibv_sge *sges;
	uint32_t pd;
};

/* The address of @length bytes at @offset in one SGE, if they are valid and simply mapped. */
SOFT_INLINE void *soft_sge_pointer(const struct soft_keys *keys, const struct ibv_sge *sge,
				   uint32_t pd, uint32_t offset, uint32_t length, bool write,
				   const struct soft_key **key)
{
	struct soft_access access = { sge->addr + offset,	length, sge->lkey, pd,
				      soft_local_rights(write), 0 };

	*key = soft_key_check(keys, &access);
	if (unlikely(!*key || (*key)->kind != SOFT_KEY_PLAIN))
		return NULL;
	return soft_key_pointer(*key, access.addr);
}

/* What a local key gives plain access to. Further requests with that key need no lookup. */
struct soft_reach {
	uint64_t iova, length, host;
	uint32_t lkey;
};

/* Returns false unless @lkey is valid for @pd and simply mapped. Good while the lock is held. */
SOFT_INLINE bool soft_reach_find(struct soft_reach *reach, const struct soft_keys *keys,
				 uint32_t lkey, uint32_t pd, bool write)
{
	const struct soft_key *key = soft_key_lookup(keys, lkey);

	if (unlikely(!key || key->kind != SOFT_KEY_PLAIN ||
		     !soft_view_grants(&key->view, pd, soft_local_rights(write))))
		return false;
	*reach = (struct soft_reach){ key->view.iova, key->view.length, key->view.extent.host,
				      lkey };
	return true;
}

/* Whether the first @length bytes of @sge are there. No mapping is long enough to overflow this. */
SOFT_INLINE bool soft_reach_covers(const struct soft_reach *reach, const struct ibv_sge *sge,
				   uint32_t length)
{
	uint64_t offset = sge->addr - reach->iova;

	return sge->lkey == reach->lkey && length <= sge->length && offset <= reach->length &&
	       offset + length <= reach->length;
}

SOFT_INLINE uint8_t *soft_reach_pointer(const struct soft_reach *reach, const struct ibv_sge *sge)
{
	return soft_pointer(reach->host + (sge->addr - reach->iova));
}

bool soft_sgl_transfer_any(const struct soft_keys *keys, struct soft_sgl sgl, uint32_t offset,
			   void *buffer, uint32_t length, enum soft_transfer how,
			   char reason[SOFT_REASON_SIZE]);

/* Moves @length bytes, from @offset into a list that is long enough. Checks each key it uses. */
SOFT_INLINE bool soft_sgl_transfer(const struct soft_keys *keys, struct soft_sgl sgl,
				   uint32_t offset, const void *buffer, uint32_t length,
				   enum soft_transfer how, char reason[SOFT_REASON_SIZE])
{
	if (likely(length && offset + length <= sgl.sges->length)) {
		const struct soft_key *key;
		void *memory = soft_sge_pointer(keys, sgl.sges, sgl.pd, offset, length,
						soft_transfer_stores(how), &key);

		if (likely(memory)) {
			soft_transfer_mapped(key, memory, (void *)buffer, length, how);
			return true;
		}
	}
	return soft_sgl_transfer_any(keys, sgl, offset, (void *)buffer, length, how, reason);
}

/* Makes a range resident. Returns 0, or EFAULT if it is not all mapped with that permission. */
int soft_populate(uint64_t addr, uint64_t length, bool write);

#endif
