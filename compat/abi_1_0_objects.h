/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The structs of ABI 1.0. Each object is followed by the current one that it stands for. */
#ifndef COMPAT_ABI_1_0_OBJECTS_H
#define COMPAT_ABI_1_0_OBJECTS_H

#include <infiniband/verbs.h>

#include "src/core/util.h"

struct device_1_0 {
	void *sysfs_device;
	void *sysfs_class_device;
	struct ibv_device *real; /* where the driver pointer was */
	void *ops[2];
};

struct context_1_0;

struct pd_1_0 {
	struct context_1_0 *context;
	uint32_t handle;
	struct ibv_pd *real;
};

struct mr_1_0 {
	struct context_1_0 *context;
	struct pd_1_0 *pd;
	uint32_t handle;
	uint32_t lkey;
	uint32_t rkey;
	struct ibv_mr *real;
};

struct ah_1_0 {
	struct context_1_0 *context;
	struct pd_1_0 *pd;
	uint32_t handle;
	struct ibv_ah *real;
};

/* The members with which the library once counted acknowledged events. */
#define UNUSED_EVENT_WAIT(counters)                                                                \
	pthread_mutex_t mutex;                                                                     \
	pthread_cond_t cond;                                                                       \
	uint32_t events_completed[counters]

/* The real CQ, SRQ and QP have their old form as user context, which is how events find it. */
struct cq_1_0 {
	struct context_1_0 *context;
	void *cq_context;
	uint32_t handle;
	int cqe;
	UNUSED_EVENT_WAIT(2);
	struct ibv_cq *real;
};

struct srq_1_0 {
	struct context_1_0 *context;
	void *srq_context;
	struct pd_1_0 *pd;
	uint32_t handle;
	UNUSED_EVENT_WAIT(1);
	struct ibv_srq *real;
};

struct qp_1_0 {
	struct context_1_0 *context;
	void *qp_context;
	struct pd_1_0 *pd;
	struct cq_1_0 *send_cq;
	struct cq_1_0 *recv_cq;
	struct srq_1_0 *srq;
	uint32_t handle;
	uint32_t qp_num;
	enum ibv_qp_state state;
	enum ibv_qp_type qp_type;
	UNUSED_EVENT_WAIT(1);
	struct ibv_qp *real;
};

struct qp_init_attr_1_0 {
	void *qp_context;
	struct cq_1_0 *send_cq;
	struct cq_1_0 *recv_cq;
	struct srq_1_0 *srq;
	struct ibv_qp_cap cap;
	enum ibv_qp_type qp_type;
	int sq_sig_all;
};

/* Requests had next before wr_id. */
struct send_wr_1_0 {
	struct send_wr_1_0 *next;
	uint64_t wr_id;
	struct ibv_sge *sg_list;
	int num_sge;
	enum ibv_wr_opcode opcode;
	int send_flags;
	__be32 imm_data;
	typeof(((struct ibv_send_wr *)0)->wr) wr; /* but ud.ah points to a struct ah_1_0 */
};

struct recv_wr_1_0 {
	struct recv_wr_1_0 *next;
	uint64_t wr_id;
	struct ibv_sge *sg_list;
	int num_sge;
};

/* Old inlines call five of the table's 27 slots. */
struct context_ops_1_0 {
	void *query_device_to_create_cq[7];
	int (*poll_cq)(struct cq_1_0 *cq, int num_entries, struct ibv_wc *wc);
	int (*req_notify_cq)(struct cq_1_0 *cq, int solicited_only);
	void *cq_event_to_destroy_srq[7];
	int (*post_srq_recv)(struct srq_1_0 *srq, struct recv_wr_1_0 *wr,
			     struct recv_wr_1_0 **bad_wr);
	void *create_qp_to_destroy_qp[4];
	int (*post_send)(struct qp_1_0 *qp, struct send_wr_1_0 *wr, struct send_wr_1_0 **bad_wr);
	int (*post_recv)(struct qp_1_0 *qp, struct recv_wr_1_0 *wr, struct recv_wr_1_0 **bad_wr);
	void *create_ah_to_detach_mcast[4];
};

struct context_1_0 {
	struct device_1_0 *device;
	struct context_ops_1_0 ops;
	int cmd_fd;
	int async_fd;
	int num_comp_vectors;
	struct ibv_context *real;
	struct device_1_0 own_device; /* outlives the list that the device came from */
};

/* A channel was only its descriptor, which we also keep where later headers look for it. */
struct channel_1_0 {
	union {
		int fd;
		struct ibv_comp_channel later;
	};
	struct ibv_comp_channel *real;
	struct channel_1_0 *next;
};

extern const struct context_ops_1_0 context_ops_1_0;

/* Begins the definition of ibv_<name>@IBVERBS_1.0. */
#define VERB_1_0(type, name, ...)                                                                  \
	__asm__(".symver old_" #name ", ibv_" #name "@IBVERBS_1.0");                               \
	EXPORT type old_##name(__VA_ARGS__);                                                       \
	EXPORT type old_##name(__VA_ARGS__)

#define NEW_1_0(type) ((struct type *)allocate(sizeof(struct type), "an object of ABI 1.0"))

/* Frees an old object that has no real one, or whose real one was destroyed without @error. */
static inline void *discard_1_0(void *object)
{
	free(object);
	return NULL;
}

static inline int destroyed_1_0(void *object, int error)
{
	if (!error)
		free(object);
	return error;
}

#endif
