/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A client whose QP and CQs have a peer, and lists of operations for that peer. */
#ifndef TESTS_EXTRAS_PEER_H
#define TESTS_EXTRAS_PEER_H

#include "examples/cpu_peer.h"
#include "inject.h"

enum {
	MAX_OPS = 4
};

extern struct ibv_exp_peer_direct_attr peer;

/* These return the verb's result. */
struct ibv_cq *create_peer_cq(struct end *end, int depth);
struct ibv_qp *create_peer_qp(struct end *end);

#define peer_pair_open(...) (HERE, peer_pair_create(CONFIG(__VA_ARGS__)))
void peer_pair_create(const struct config *config);

struct op_list {
	struct peer_op_wr ops[MAX_OPS];
	uint32_t count;
	uint64_t id;
};

struct op_list commit(void);
/* Each returns the verb's result. */
int try_peek(struct ibv_cq *cq, uint32_t whence, uint32_t offset, struct op_list *list);
int abort_peek(struct ibv_cq *cq, uint64_t id);
int roll_back(uint64_t id, uint32_t flags);
struct op_list peek(struct ibv_cq *cq, uint32_t whence, uint32_t offset);

void execute(const struct op_list *list);

#define ABSOLUTE IBV_EXP_PEER_PEEK_ABSOLUTE
#define RELATIVE IBV_EXP_PEER_PEEK_RELATIVE

#endif
