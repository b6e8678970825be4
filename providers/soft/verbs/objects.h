/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The objects that several files of verbs deal with, and their typed downcasts. */
#ifndef SOFT_VERBS_OBJECTS_H
#define SOFT_VERBS_OBJECTS_H

#include "transport/qp.h"
#include "transport/xrc.h"
#include "verbs/context.h"

struct soft_pd {
	struct soft_object object;
	struct ibv_pd ibv; /* its handle is what keys and queues are compared by */
	/* Of a parent domain. */
	struct ibv_parent_domain_init_attr parent;
};

/* A queue's memory, which a parent domain's allocator may have provided. */
struct soft_buffer {
	void *memory;
	struct soft_pd *allocator;
};

/* Returns 0, or refuses with ENOMEM. @pd may be NULL. */
int soft_buffer_alloc(struct ibv_context *ibv, struct soft_buffer *buffer, struct ibv_pd *pd,
		      size_t size);
void soft_buffer_free(struct soft_buffer *buffer);

struct soft_dm {
	struct soft_object object;
	struct ibv_dm ibv;
	struct ibv_exp_dm exp;
	struct soft_arena_block *block;
	size_t length;
};

struct soft_mr {
	struct soft_object object;
	struct ibv_mr ibv;
	struct soft_key key;
	struct soft_pd *pd;
	/* What is behind it, if not the application's own memory. */
	struct soft_arena_block *block;
	struct verbs_exp_shared_pages *pages;
	struct soft_dm *dm;
	/* Of an indirect key. */
	uint32_t max_entries;
	bool fixed_size;
};

/* These expect the lock. A new region has no key until it is activated. */
struct soft_mr *soft_mr_create(struct ibv_pd *pd);
struct ibv_mr *soft_mr_activate(struct soft_mr *mr, void *addr, size_t length);
struct ibv_mr *soft_reg_dm_mr(struct ibv_pd *pd, struct ibv_dm *dm, uint64_t offset, size_t length,
			      unsigned int access);
int soft_check_access(struct ibv_context *ibv, unsigned int access);

struct soft_verbs_cq {
	struct soft_object object;
	union {
		struct ibv_cq ibv;
		struct ibv_cq_ex ex;
	};
	void *newer_ex_members[16]; /* NULL for programs built against a later libibverbs */
	struct soft_cq cq;
	struct soft_buffer buffer;
	struct ibv_pd *parent_domain;
	bool wallclock; /* exp timestamps are in system time */

	/* Between ibv_start_poll() and ibv_end_poll(). */
	atomic_bool in_batch;
	struct soft_cqe current;
	bool detailed; /* it was created with readers of soft_cqe_details */
};

void soft_cq_set_ex_ops(struct ibv_cq_ex *cq);

struct soft_channel_object {
	struct soft_object object;
	struct soft_comp_channel channel;
};

struct soft_xrcd {
	struct soft_object object;
	struct ibv_xrcd ibv;
	struct soft_record *record;
	uint32_t domain;
	int fd;
	struct soft_list member;
};

struct soft_srq {
	struct soft_object object;
	struct ibv_srq ibv;
	struct soft_rq rq;
	struct soft_buffer buffer;
	struct soft_pd *pd;
	enum ibv_srq_type type;
	struct soft_xrcd *xrcd;
	struct soft_tags *tags;
	struct soft_endpoint endpoint; /* has a number only for XRC */
};

/* Sets up an empty queue. Returns 0, or refuses with ENOMEM. */
int soft_rq_alloc(struct soft_rq *rq, struct soft_buffer *buffer, struct ibv_pd *pd, uint32_t depth,
		  uint32_t max_sge);

struct soft_ah {
	struct soft_object object;
	struct ibv_ah ibv;
	struct soft_route route;
};

/* What a QP accepts when a send is posted. */
struct soft_send_rules {
	uint32_t opcodes;
	uint32_t depth, max_sge, max_inline;
	uint32_t max_atomic, max_inline_entries;
	uint8_t flags; /* of every request */
	bool ignores_overflow, cross_channel;
};

/* The requests between ibv_wr_start() and ibv_wr_complete(). */
struct soft_batch {
	bool open;
	int error;
	uint32_t opcodes; /* that send_ops_flags asked for */
	uint32_t next, limit;
	struct soft_wqe *wqe;
	struct soft_wqe *spare; /* takes the writes that follow an error */
};

struct soft_verbs_qp {
	struct soft_object object;
	union {
		struct ibv_qp ibv;
		struct ibv_qp_ex ex;
	};
	void *newer_ex_members[16];
	struct soft_send_rules rules;
	struct soft_batch batch;
	struct soft_qp qp;
	struct soft_buffer send_buffer, recv_buffer;
	uint32_t groups; /* that it is attached to */
	bool extended;

	struct soft_trigger *trigger; /* if a peer starts its sends */
	struct soft_object *used[4];
	struct soft_xrc_handle xrc; /* of an XRC target, which has no queues */
};

/* These expect the lock. */
struct soft_verbs_qp *soft_qp_create_object(struct ibv_context *ibv, enum soft_transport transport);
struct soft_verbs_qp *soft_xrc_create_target(struct ibv_context *ibv,
					     struct ibv_qp_init_attr_ex *attr);
void soft_xrc_release_target(struct soft_verbs_context *context, struct soft_verbs_qp *qp);
void soft_detach_all(struct soft_verbs_qp *qp);
int soft_qp_set_ex_ops(struct soft_verbs_qp *qp, uint64_t send_ops_flags);

#define SOFT_DOWNCAST(name, public_type, type, member)                                             \
	static inline struct type *to_##name(const struct public_type *object)                     \
	{                                                                                          \
		return container_of(object, struct type, member);                                  \
	}

SOFT_DOWNCAST(pd, ibv_pd, soft_pd, ibv)
SOFT_DOWNCAST(dm, ibv_dm, soft_dm, ibv)
SOFT_DOWNCAST(exp_dm, ibv_exp_dm, soft_dm, exp)
SOFT_DOWNCAST(mr, ibv_mr, soft_mr, ibv)
SOFT_DOWNCAST(cq, ibv_cq, soft_verbs_cq, ibv)
SOFT_DOWNCAST(cq_ex, ibv_cq_ex, soft_verbs_cq, ex)
SOFT_DOWNCAST(channel, ibv_comp_channel, soft_channel_object, channel.ibv)
SOFT_DOWNCAST(xrcd, ibv_xrcd, soft_xrcd, ibv)
SOFT_DOWNCAST(srq, ibv_srq, soft_srq, ibv)
SOFT_DOWNCAST(ah, ibv_ah, soft_ah, ibv)
SOFT_DOWNCAST(qp, ibv_qp, soft_verbs_qp, ibv)
SOFT_DOWNCAST(qp_ex, ibv_qp_ex, soft_verbs_qp, ex)

#endif
