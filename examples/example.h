/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The ordinary verbs set-up that the examples share, so that each shows only its own subject. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <stdbool.h>
#include <string.h>

#include <infiniband/verbs_exp.h>

#define PORT 1
#define DEPTH 128
#define REMOTE_ACCESS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)
#define FULL_ACCESS (IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS)

/* Exits, with the library's reason for its last refusal, unless @condition holds. */
#define MUST(condition) ((condition) ? (void)0 : must_failed(__FILE__, __LINE__, #condition))
_Noreturn void must_failed(const char *file, int line, const char *condition);

struct node {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_ah_attr address; /* by which this node's port is reached */
};

/* A NULL @device means the software device. */
struct node open_node(const char *device);
void close_node(const struct node *node);

/* Attributes for an RC QP that completes on the node's CQ. Examples add their own to these. */
struct ibv_exp_qp_init_attr rc_attributes(const struct node *node);
struct ibv_qp *create_qp(struct ibv_exp_qp_init_attr attr);
void connect_qp(struct ibv_qp *qp, const struct ibv_ah_attr *address, uint32_t remote_qpn);

/* A QP that is connected to itself, and so is its own responder. */
struct ibv_qp *create_loopback_qp(const struct node *node, struct ibv_exp_qp_init_attr attr);

struct ibv_exp_dct *create_dc_target(const struct node *node, uint64_t key);
void destroy_dc_target(struct ibv_exp_dct *dct);
struct ibv_qp *create_dc_initiator(const struct node *node);

/* Zeroed ordinary memory, with all rights and @more_access. */
struct ibv_mr *create_buffer(const struct node *node, size_t length, int more_access);
void destroy_buffer(struct ibv_mr *mr);

/* Every byte of a pattern depends on its position and on @seed, and none is zero. */
void fill_pattern(void *bytes, size_t length, unsigned seed);
bool has_pattern(const void *bytes, size_t length, unsigned seed);

struct ibv_sge sge_of(const struct ibv_mr *mr, size_t offset, size_t length);
void post_receive(struct ibv_qp *qp, struct ibv_sge sge);
struct ibv_exp_wc next_completion(struct ibv_cq *cq);

/* These post one signalled request, and return the status of the send CQ's next completion. */
enum ibv_wc_status execute(struct ibv_qp *qp, struct ibv_exp_send_wr *wr);
enum ibv_wc_status execute_rdma(struct ibv_qp *qp, enum ibv_exp_wr_opcode opcode,
				struct ibv_sge local, uint64_t remote_address, uint32_t rkey);

#endif
