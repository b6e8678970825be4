/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the software device can hold. Each limit that it reports is one of these. */
#ifndef SOFT_BASE_LIMITS_H
#define SOFT_BASE_LIMITS_H

/* A queue number is a node (one per context) and an index within it. */
#define SOFT_INDEX_BITS 14
#define SOFT_NODE_INDEXES (1U << SOFT_INDEX_BITS)
#define SOFT_NODES (1U << (24 - SOFT_INDEX_BITS))

#define SOFT_MAX_QP 12288
#define SOFT_MAX_DCT 2048
#define SOFT_MAX_SRQ 2048
_Static_assert(SOFT_MAX_QP + SOFT_MAX_DCT + SOFT_MAX_SRQ <= SOFT_NODE_INDEXES,
	       "they share a node's numbers");

#define SOFT_KEY_INDEXES (1U << 18)
#define SOFT_MAX_MR 196608
#define SOFT_MAX_MW 32768
_Static_assert(SOFT_MAX_MR + SOFT_MAX_MW < SOFT_KEY_INDEXES, "they share the key table");

#define SOFT_MAX_PD 65536
#define SOFT_MAX_CQ 32768
#define SOFT_MAX_CQE ((1 << 22) - 1)
#define SOFT_MAX_AH 262144
#define SOFT_MAX_DOMAINS 1024
#define SOFT_MAX_WR 32768
#define SOFT_MAX_SGE 32
#define SOFT_MAX_INLINE 1024
#define SOFT_MAX_INLINE_RECV 64
#define SOFT_MAX_RD_ATOMIC 16
#define SOFT_MAX_MESSAGE (1U << 31)
#define SOFT_MAX_MR_SIZE UINT64_MAX
#define SOFT_MAX_ATOMIC 32
#define SOFT_MAX_GROUPS 256
#define SOFT_MAX_GROUP_QPS 64
#define SOFT_MAX_XRC_DOMAINS 256
#define SOFT_MAX_XRC_TARGETS 1024

#define SOFT_MAX_UMR_ENTRIES 65536
#define SOFT_MAX_UMR_INLINE 20
#define SOFT_MAX_UMR_DEPTH 4
#define SOFT_MAX_UMR_ENTITY (UINT64_C(1) << 31)

#define SOFT_MAX_FRAME 9600
#define SOFT_MAX_TSO (256 * 1024)
#define SOFT_MAX_TSO_HEADER 512
#define SOFT_MAX_FLOWS (1 << 20)
#define SOFT_MAX_WQ 4096
#define SOFT_MAX_TABLES 1024
#define SOFT_LOG_MAX_TABLE 11

#define SOFT_MAX_TAGS 1024
#define SOFT_MAX_RENDEZVOUS_HEADER 64

#define SOFT_PORTS 2
#define SOFT_MTU 4096

#endif
