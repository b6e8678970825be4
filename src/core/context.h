/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the library keeps for each open context, whoever allocated it. */
#ifndef CORE_CONTEXT_H
#define CORE_CONTEXT_H

#include <infiniband/driver_exp.h>

#include "src/core/environment.h"
#include "src/core/object_state.h"
#include "src/core/util.h"

enum context_kind {
	CONTEXT_EXTENDED, /* allocated by us, for a provider's init_context */
	CONTEXT_LEGACY,	  /* allocated by a provider's alloc_context */
	CONTEXT_STOCK,
};

struct context_record {
	struct ibv_context *context;
	enum context_kind kind;
	void *allocation;
	int kernel_fd;		     /* the uverbs device that we opened for the provider, or -1 */
	bool has_classic_ops;	     /* then, as of old, the library closes async_fd */
	struct context_record *next; /* among those that we serve, under the library lock */
	struct environment environment;
	verbs_exp_settings_watcher *settings_watcher;
	atomic_int log_level;
	struct object_table objects;
	struct verbs_stable_ops ops;	    /* unused on a stock context */
	struct ibv_context_ops classic_ops; /* as the provider filled it, if has_classic_ops */
	/* Last, since an extended context's verbs_context follows it directly. */
	struct verbs_context_exp block;
};

_Static_assert(offsetof(struct context_record, block) + sizeof(struct verbs_context_exp) ==
		       sizeof(struct context_record),
	       "the block must end its record");

/* The record that this thread is preparing for a stock context, which others cannot see yet. */
extern __thread struct context_record *unpublished_record;

static inline struct context_record *record_ending_at(uintptr_t end)
{
	return end ? (struct context_record *)end - 1 : NULL;
}

static inline struct context_record *published_record_of(struct ibv_context *context)
{
	struct verbs_context *extended = verbs_get_ctx(context);
	uint64_t word;

	if (!extended)
		return record_ending_at((uintptr_t)context->abi_compat);
	/* Pairs with the release in record_publish(). */
	word = __atomic_load_n(&extended->has_comp_mask, __ATOMIC_ACQUIRE);
	return record_ending_at(word & VERBS_CONTEXT_EXP ? (uintptr_t)extended : (uintptr_t)word);
}

/* NULL for a stock context that was opened behind our back and has had no exp call yet. */
static inline struct context_record *record_of(struct ibv_context *context)
{
	struct context_record *record = published_record_of(context);

	if (unlikely(!record) && unpublished_record && unpublished_record->context == context)
		return unpublished_record;
	return record;
}

/* For a context that must have its record, as any has that an exp verb was called on. */
static inline struct context_record *known_record_of(struct ibv_context *context)
{
	struct context_record *record = record_of(context);

	if (!record)
		__builtin_unreachable();
	return record;
}

/* The stable ops of a context that we serve; NULL if it is stock's. */
static inline const struct verbs_stable_ops *own_ops(struct ibv_context *context)
{
	struct context_record *record = published_record_of(context);

	return record && record->kind != CONTEXT_STOCK ? &record->ops : NULL;
}

/*
 * Both put @prefix zeroed bytes before the record, for the layer above, and copy the environment.
 * The first also makes the context, followed by the provider's bytes. They refuse and return NULL.
 */
struct context_record *record_create_extended(size_t prefix, struct verbs_device *device);
struct context_record *record_create_apart(size_t prefix, enum context_kind kind,
					   struct ibv_context *context);

/* Makes others find the record. A stock context needs the library lock from record_of() on. */
void record_publish(struct context_record *record);

/* Undoes record_publish() for a context that we serve, before its provider closes it. */
void record_withdraw(struct context_record *record);

/* Also releases the state of objects that were never destroyed. */
void record_destroy(struct context_record *record);

/* Whether @fd is, or is a duplicate of, the cmd_fd of a context that we serve. */
bool is_own_cmd_fd(int fd);

#endif
