/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A context as the verbs see it: the transport, and the objects that the application has made. */
#ifndef SOFT_VERBS_CONTEXT_H
#define SOFT_VERBS_CONTEXT_H

#include "memory/arena.h"
#include "transport/context.h"
#include "transport/faults/faults.h"

struct soft_device {
	struct verbs_device verbs;
	bool ethernet;
	struct soft_device *next;
};

enum soft_kind {
	SOFT_PD,
	SOFT_MR,
	SOFT_MW,
	SOFT_CQ,
	SOFT_QP,
	SOFT_SRQ,
	SOFT_DCT,
	SOFT_AH,
	SOFT_FLOW,
	SOFT_TABLE,
	SOFT_WQ,
	SOFT_DOMAIN, /* thread and resource domains */
	SOFT_OTHER,
	SOFT_KINDS,
};

/* What a context reports and enforces. */
struct soft_limits {
	uint32_t objects[SOFT_KINDS];
	uint32_t wr, srq_wr, sge, srq_sge, cqe, inline_data, rd_atomic, message;
	uint64_t mr_size;
};

/* Before IBV_SOFT_FAULTS has lowered any. */
extern const struct soft_limits soft_device_limits;

struct soft_verbs_context {
	struct soft_context transport;
	struct soft_limits limits;
	uint32_t counts[SOFT_KINDS];
	struct soft_list objects; /* oldest first */
	struct soft_list xrc_domains;
	uint32_t next_handle;
	struct soft_arena arena;
	uint64_t dm_used;
	struct soft_list member; /* of the process's open contexts */
	struct soft_faults faults;
};

static inline struct soft_verbs_context *to_verbs_context(struct ibv_context *context)
{
	return (struct soft_verbs_context *)(context + 1);
}

static inline struct soft_context *to_transport(struct ibv_context *context)
{
	return &to_verbs_context(context)->transport;
}

int soft_init_context(struct soft_device *device, struct ibv_context *ibv);
void soft_uninit_context(struct verbs_device *device, struct ibv_context *ibv);

/* The head of every object. */
struct soft_object {
	struct soft_list member;
	/* Frees what it holds besides its own memory. At close its users have gone first. */
	void (*release)(struct soft_verbs_context *context, void *object);
	enum soft_kind kind;
	uint32_t users;
};

/*
 * Allocates and counts a zeroed object that begins with a struct soft_object. Refuses, and returns
 * NULL, past the limit. These three expect the lock.
 */
void *soft_object_create(struct ibv_context *ibv, enum soft_kind kind, size_t size,
			 void (*release)(struct soft_verbs_context *context, void *object));
/* Keeps errno, and returns NULL for a failing constructor to return. */
void *soft_object_destroy(struct ibv_context *ibv, struct soft_object *object);
/* Returns 0, or refuses with EBUSY. */
int soft_object_check_unused(struct ibv_context *ibv, const struct soft_object *object,
			     const char *name);

/* Takes the lock, and destroys an object whose release does all that is needed. */
int soft_object_destroy_unused(struct ibv_context *ibv, struct soft_object *object,
			       const char *name);

/* Returns 0, or refuses with EINVAL. */
int soft_check_limit(struct ibv_context *ibv, const char *field, uint64_t value, uint64_t limit);
int soft_check_port(struct ibv_context *ibv, uint32_t port);

/* 0 if @condition holds. Otherwise refuses with EINVAL and the sentence that follows. */
#define soft_require(ibv, condition, ...)                                                          \
	(likely(condition) ? 0 : (verbs_exp_refuse(ibv, EINVAL, __VA_ARGS__), EINVAL))

#endif
