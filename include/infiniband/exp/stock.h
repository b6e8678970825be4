/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Stock's <infiniband/verbs.h>, with the names that experimental programs expect in it. */
#ifndef INFINIBAND_EXP_STOCK_H
#define INFINIBAND_EXP_STOCK_H

#ifdef INFINIBAND_VERBS_H
#error "stock's <infiniband/verbs.h> came first: put libibverbs-exp ahead of it on the include path"
#endif

/* Old programs count on verbs.h for these. */
#include <stdio.h>
#include <stdlib.h>

/*
 * New values must be true enumerators of stock's enums, or C++ may assume that they never occur.
 * So while stock's header is read, one enumerator of each enum also declares ours.
 */
#define IBV_EVENT_CQ_ERR                                                                           \
	IBV_EXP_EVENT_DCT_KEY_VIOLATION = 32, IBV_EXP_EVENT_DCT_ACCESS_ERR,                        \
	IBV_EXP_EVENT_DCT_REQ_ERR, IBV_EVENT_CQ_ERR = 0
#define IBV_QPT_DRIVER                                                                             \
	IBV_QPT_XRC = 5, IBV_QPT_RAW_ETH = 8, IBV_EXP_QP_TYPE_START = 32, IBV_EXP_QPT_DC_INI = 32, \
	IBV_QPT_DRIVER
#define IBV_NODE_UNKNOWN IBV_EXP_NODE_TYPE_START = 32, IBV_EXP_NODE_MIC = 32, IBV_NODE_UNKNOWN
#define IBV_TRANSPORT_UNKNOWN                                                                      \
	IBV_EXP_TRANSPORT_TYPE_START = 32, IBV_EXP_TRANSPORT_SCIF = 32, IBV_TRANSPORT_UNKNOWN
#define IBV_FLOW_ATTR_FLAGS_DONT_TRAP                                                              \
	IBV_FLOW_ATTR_FLAGS_ALLOW_LOOP_BACK = 1, IBV_FLOW_ATTR_FLAGS_DONT_TRAP

/* Members that stock keeps only as padding get their names back. */
#define _ABI_placeholder3 has_comp_mask
#define _ibv_device_ops ibv_device_ops
#define _ops ops
#define _dummy1 alloc_context
#define _dummy2 free_context

/* The event is moved aside, and declared again below with a member for DC targets. */
#define ibv_async_event verbs_exp_stock_async_event
#define ibv_get_async_event verbs_exp_stock_get_async_event
#define ibv_ack_async_event verbs_exp_stock_ack_async_event

#define VERBS_EXP_READING_STOCK
#include <infiniband/verbs.h>
#undef VERBS_EXP_READING_STOCK

#undef IBV_EVENT_CQ_ERR
#undef IBV_QPT_DRIVER
#undef IBV_NODE_UNKNOWN
#undef IBV_TRANSPORT_UNKNOWN
#undef IBV_FLOW_ATTR_FLAGS_DONT_TRAP
#undef _ABI_placeholder3
#undef _ibv_device_ops
#undef _ops
#undef _dummy1
#undef _dummy2
#undef ibv_async_event
#undef ibv_get_async_event
#undef ibv_ack_async_event

#if !defined(INFINIBAND_VERBS_H) || !defined(verbs_get_ctx_op)
#error "the next <infiniband/verbs.h> on the include path is not rdma-core's"
#endif

#ifndef BEGIN_C_DECLS
#ifdef __cplusplus
#define BEGIN_C_DECLS extern "C" {
#define END_C_DECLS }
#else
#define BEGIN_C_DECLS
#define END_C_DECLS
#endif
#endif

#ifndef container_of
#define container_of(ptr, type, member) ((type *)(void *)((char *)(ptr)-offsetof(type, member)))
#endif

BEGIN_C_DECLS

struct ibv_exp_dct;

struct ibv_async_event {
	union {
		struct ibv_cq *cq;
		struct ibv_qp *qp;
		struct ibv_srq *srq;
		struct ibv_wq *wq;
		struct ibv_exp_dct *dct; /* of the IBV_EXP_EVENT_DCT_ events */
		int port_num;
	} element;
	enum ibv_event_type event_type;
};

/* As in stock, and DCT events too arrive here and must be acknowledged. */
int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event);
void ibv_ack_async_event(struct ibv_async_event *event);

END_C_DECLS

enum {
	IBV_EXP_LINK_LAYER_START = 32,
	IBV_EXP_LINK_LAYER_SCIF = IBV_EXP_LINK_LAYER_START,
};

/* Where experimental flags and enumerators start, clear of the stable ones. */
__extension__ enum ibv_exp_start_values {
	IBV_EXP_START_FLAG_LOC = 32,
	IBV_EXP_START_ENUM = 64,
	IBV_EXP_START_FLAG = 1ULL << IBV_EXP_START_FLAG_LOC,
};

/* The preprocessor cannot see enumerators or layouts, so the compiler checks the rest. */
#ifdef __cplusplus
#define VERBS_EXP_REQUIRE(fact)                                                                    \
	__extension__ static_assert(fact, "libibverbs-exp does not fit this rdma-core")
#else
#define VERBS_EXP_REQUIRE(fact)                                                                    \
	__extension__ _Static_assert(fact, "libibverbs-exp does not fit this rdma-core")
#endif

VERBS_EXP_REQUIRE(IBV_EVENT_QP_FATAL == 1 && IBV_EXP_EVENT_DCT_REQ_ERR == 34);
VERBS_EXP_REQUIRE(IBV_QPT_DRIVER == 0xff && IBV_EXP_QPT_DC_INI == 32);
VERBS_EXP_REQUIRE(IBV_NODE_UNKNOWN == -1 && IBV_TRANSPORT_UNKNOWN == -1);
VERBS_EXP_REQUIRE(sizeof(struct ibv_async_event) == sizeof(struct verbs_exp_stock_async_event));
VERBS_EXP_REQUIRE(offsetof(struct verbs_context, has_comp_mask) + sizeof(uint64_t) ==
		  offsetof(struct verbs_context, sz));

#undef VERBS_EXP_REQUIRE

#endif
