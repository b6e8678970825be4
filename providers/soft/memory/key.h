/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A context's memory keys: regions, windows and indirect keys, in one table. */
#ifndef SOFT_MEMORY_KEY_H
#define SOFT_MEMORY_KEY_H

#include "fabric/node.h"

/* Every key that can be an lkey has this right. Windows do not. */
#define SOFT_ACCESS_LOCAL_READ (1U << 31)
#define SOFT_ACCESS_REMOTE                                                                         \
	(IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)

/* Room for the sentence that explains an error completion. */
#define SOFT_REASON_SIZE 200

enum soft_key_kind {
	SOFT_KEY_PLAIN, /* mapped at extent.host */
	SOFT_KEY_PAGED, /* the same, but it may have holes */
	SOFT_KEY_NULL,	/* reads as zeros, and ignores writes */
	SOFT_KEY_INDIRECT,
};

enum soft_key_role {
	SOFT_ROLE_REGION,
	SOFT_ROLE_WINDOW_1,
	SOFT_ROLE_WINDOW_2,
	SOFT_ROLE_UMR,
};

/* One block of an indirect key: @length bytes in each round, @stride apart. */
struct soft_block {
	uint64_t addr, length, stride;
	uint64_t start; /* within a round */
	uint32_t lkey;
};

struct soft_layout {
	uint64_t length, round_length;
	uint32_t count;
	struct soft_block blocks[];
};

struct soft_key {
	uint32_t key;
	enum soft_key_kind kind;
	enum soft_key_role role;
	struct soft_key_view view; /* no access at all while the key is not valid */
	struct soft_layout *layout;
	struct soft_key *parent; /* the region that a window is bound to */
	uint32_t windows;	 /* bound to this region */
};

struct soft_keys {
	struct soft_key **table;
	uint32_t *free_indexes;
	uint32_t free_count, unused_index;
	uint32_t serial;
	struct soft_node *node;
};

int soft_keys_init(struct soft_keys *keys, struct soft_node *node);
void soft_keys_destroy(struct soft_keys *keys);

/* Gives @key its number. The limits on regions and windows ensure that there is one. */
void soft_key_insert(struct soft_keys *keys, struct soft_key *key);
void soft_key_remove(struct soft_keys *keys, struct soft_key *key);

/* Shows a valid key to peers, if they can use it on their own. */
void soft_key_publish(struct soft_keys *keys, const struct soft_key *key);
/* Ends all access through @key, by peers too, and unbinds it if it is a window. */
void soft_key_invalidate(struct soft_keys *keys, struct soft_key *key);

/* The low byte is the user's to change; the top bits tell a key from earlier ones in its slot. */
static inline uint32_t soft_key_index(uint32_t key)
{
	return (key >> 8) % SOFT_KEY_INDEXES;
}

SOFT_INLINE struct soft_key *soft_key_lookup(const struct soft_keys *keys, uint32_t number)
{
	struct soft_key *key = keys->table[soft_key_index(number)];

	return key && key->key == number ? key : NULL;
}

static inline uint32_t soft_local_rights(bool write)
{
	return SOFT_ACCESS_LOCAL_READ | (write ? IBV_ACCESS_LOCAL_WRITE : 0);
}

/* An attempt to use a key. */
struct soft_access {
	uint64_t addr, length;
	uint32_t key;
	uint32_t pd;
	uint32_t rights;
	uint32_t qpn;
};

SOFT_INLINE bool soft_view_grants(const struct soft_key_view *view, uint32_t pd, uint32_t rights)
{
	return view->pd == pd && (view->access & rights) == rights;
}

SOFT_INLINE bool soft_view_allows(const struct soft_key_view *view,
				  const struct soft_access *access)
{
	return soft_view_grants(view, access->pd, access->rights) &&
	       soft_within(access->addr, access->length, view->iova, view->length) &&
	       (!(access->rights & SOFT_ACCESS_REMOTE) || !view->bound_qpn ||
		view->bound_qpn == access->qpn);
}

/* The key, if it allows @access. */
SOFT_INLINE struct soft_key *soft_key_check(const struct soft_keys *keys,
					    const struct soft_access *access)
{
	struct soft_key *key = soft_key_lookup(keys, access->key);

	return key && soft_view_allows(&key->view, access) ? key : NULL;
}

SOFT_INLINE void *soft_key_pointer(const struct soft_key *key, uint64_t addr)
{
	return soft_pointer(key->view.extent.host + (addr - key->view.iova));
}

/* Says why @access failed, in the check or afterwards. */
SOFT_COLD void soft_key_explain(const struct soft_keys *keys, const struct soft_access *access,
				char reason[SOFT_REASON_SIZE]);

/*
 * Follows indirect keys from @key and @addr to the key that has the memory, and shortens @length
 * to what is contiguous there. Returns NULL if a key on the way is invalid or too deep.
 */
const struct soft_key *soft_key_resolve(const struct soft_keys *keys, const struct soft_key *key,
					uint64_t *addr, uint64_t *length, bool write);

#endif
