/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A provider with every stable verb, which records what it is given and moves no data. */
#ifndef TESTS_LIBRARY_MOCK_H
#define TESTS_LIBRARY_MOCK_H

#include "harness.h"

#define MOCK_MAX 128
#define MOCK_PRIVATE_BYTES 200
#define MOCK_DM_SIZE 64

struct mock_completion {
	struct ibv_wc wc;
	uint64_t timestamp;
	struct ibv_wc_tm_info tm_info;
};

struct mock {
	/* What a test sets. */
	struct verbs_device device;
	const struct verbs_stable_ops *stable_ops;
	const struct verbs_exp_drv_ops *exp_ops;
	struct ibv_device_attr_ex attr;
	int error;	      /* of every op, and of init_context */
	int room;	      /* requests that still fit */
	uint64_t bad_readers; /* wc_flags that create_cq_ex refuses */
	struct mock_completion completions[MOCK_MAX];
	int completion_count;
	struct ibv_async_event event;

	/* What the ops saw. */
	int open_contexts, objects, polled, send_count, recv_count, tag_count, advice_count;
	struct ibv_send_wr sends[MOCK_MAX];
	struct ibv_sge first_sges[MOCK_MAX];
	struct ibv_recv_wr recvs[MOCK_MAX];
	struct ibv_ops_wr tags[MOCK_MAX];
	struct ibv_sge advised[MOCK_MAX];
	int advice;
	unsigned int access;
	uint64_t iova;
	int mask;
	struct ibv_mr *mr;
	struct ibv_qp_init_attr_ex qp_init;
	struct ibv_qp_attr qp_attr;
	struct ibv_qp_rate_limit_attr rate;
	struct ibv_cq_init_attr_ex cq_init;
	struct ibv_modify_cq_attr moderation;
	struct ibv_srq_init_attr_ex srq_init;
	struct ibv_mw_bind bind;
	struct ibv_ah_attr ah_attr;
	struct ibv_wq_init_attr wq_init;
	struct ibv_wq_attr wq_attr;
	uint32_t table[MOCK_MAX]; /* WQ numbers */
	_Alignas(8) char flow[1024];
	char dm[MOCK_DM_SIZE];

	/* What mock_start() made. */
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
};

extern struct mock mock;

/* Registers mock_0 and returns it. */
struct ibv_device *mock_device(void);
struct ibv_context *mock_open(void);

/* Opens the device, and makes a PD, a CQ and an RC QP. */
void mock_start(void);
void mock_complete(struct ibv_wc wc);

#endif
