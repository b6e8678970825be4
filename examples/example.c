/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Opens a device, connects QPs and waits for completions on behalf of the examples. */
#include "example.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	PATIENCE_SECONDS = 120
};

void must_failed(const char *file, int line, const char *condition)
{
	const char *reason = ibv_exp_last_error();

	fprintf(stderr, "%s:%d: %s does not hold (errno: %s)\n", file, line, condition,
		strerror(errno));
	if (reason && *reason)
		fprintf(stderr, "The library's last refusal: %s\n", reason);
	exit(1);
}

struct node open_node(const char *device)
{
	struct node node = { .address.port_num = PORT };
	struct ibv_port_attr port;
	struct ibv_device **list;

	/* The examples wait without a deadline, so a lost completion must end them somehow. */
	alarm(PATIENCE_SECONDS);
	if (!device) {
		/* Beside real devices, the software one is listed only on request. */
		device = "soft_0";
		MUST(!setenv("IBV_SOFT_DEVICES", device, 0));
	}
	MUST(list = ibv_get_device_list(NULL));
	for (int i = 0; list[i] && !node.context; i++)
		if (!strcmp(ibv_get_device_name(list[i]), device))
			MUST(node.context = ibv_open_device(list[i]));
	ibv_free_device_list(list);
	if (!node.context) {
		fprintf(stderr, "There is no device %s\n", device);
		exit(1);
	}
	MUST(node.pd = ibv_alloc_pd(node.context));
	MUST(node.cq = ibv_create_cq(node.context, 2 * DEPTH, NULL, NULL, 0));
	MUST(!ibv_query_port(node.context, PORT, &port));
	node.address.dlid = port.lid;
	node.address.is_global = port.link_layer == IBV_LINK_LAYER_ETHERNET;
	node.address.grh.hop_limit = 1;
	MUST(!ibv_query_gid(node.context, PORT, 0, &node.address.grh.dgid));
	return node;
}

void close_node(const struct node *node)
{
	MUST(!ibv_destroy_cq(node->cq));
	MUST(!ibv_dealloc_pd(node->pd));
	MUST(!ibv_close_device(node->context));
}

struct ibv_exp_qp_init_attr rc_attributes(const struct node *node)
{
	return (struct ibv_exp_qp_init_attr){
		.qp_type = IBV_QPT_RC,
		.send_cq = node->cq,
		.recv_cq = node->cq,
		.cap = { .max_send_wr = DEPTH,
			 .max_recv_wr = DEPTH,
			 .max_send_sge = 2,
			 .max_recv_sge = 1,
			 .max_inline_data = 64 },
		.comp_mask = IBV_EXP_QP_INIT_ATTR_PD,
		.pd = node->pd,
	};
}

struct ibv_qp *create_qp(struct ibv_exp_qp_init_attr attr)
{
	struct ibv_qp *qp;

	if (attr.exp_create_flags)
		attr.comp_mask |= IBV_EXP_QP_INIT_ATTR_CREATE_FLAGS;
	MUST(qp = ibv_exp_create_qp(attr.pd->context, &attr));
	return qp;
}

void connect_qp(struct ibv_qp *qp, const struct ibv_ah_attr *address, uint32_t remote_qpn)
{
	/* A DC initiator has no fixed peer and no responder, so it takes fewer attributes. */
	bool dc = qp->qp_type == IBV_EXP_QPT_DC_INI;
	uint64_t responder = IBV_EXP_QP_DEST_QPN | IBV_EXP_QP_RQ_PSN |
			     IBV_EXP_QP_MAX_DEST_RD_ATOMIC | IBV_EXP_QP_MIN_RNR_TIMER;
	struct ibv_exp_qp_attr attr = {
		.port_num = PORT,
		.qp_access_flags = REMOTE_ACCESS,
		.ah_attr = *address,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = remote_qpn,
		.max_dest_rd_atomic = 16,
		.max_rd_atomic = 16,
		.min_rnr_timer = 1,
		.timeout = 18,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};

	attr.qp_state = IBV_QPS_INIT;
	MUST(!ibv_exp_modify_qp(qp, &attr,
				IBV_EXP_QP_STATE | IBV_EXP_QP_PKEY_INDEX | IBV_EXP_QP_PORT |
					(dc ? IBV_EXP_QP_DC_KEY : IBV_EXP_QP_ACCESS_FLAGS)));
	attr.qp_state = IBV_QPS_RTR;
	MUST(!ibv_exp_modify_qp(qp, &attr,
				IBV_EXP_QP_STATE | IBV_EXP_QP_AV | IBV_EXP_QP_PATH_MTU |
					(dc ? 0 : responder)));
	attr.qp_state = IBV_QPS_RTS;
	MUST(!ibv_exp_modify_qp(qp, &attr,
				IBV_EXP_QP_STATE | IBV_EXP_QP_TIMEOUT | IBV_EXP_QP_RETRY_CNT |
					IBV_EXP_QP_RNR_RETRY | IBV_EXP_QP_MAX_QP_RD_ATOMIC |
					IBV_EXP_QP_SQ_PSN));
}

struct ibv_qp *create_loopback_qp(const struct node *node, struct ibv_exp_qp_init_attr attr)
{
	struct ibv_qp *qp = create_qp(attr);

	connect_qp(qp, &node->address, qp->qp_num);
	return qp;
}

struct ibv_exp_dct *create_dc_target(const struct node *node, uint64_t key)
{
	struct ibv_srq_init_attr receives = { .attr = { .max_wr = DEPTH, .max_sge = 1 } };
	struct ibv_exp_dct_init_attr attr = {
		.pd = node->pd,
		.cq = node->cq,
		.srq = ibv_create_srq(node->pd, &receives),
		.dc_key = key,
		.port = PORT,
		.access_flags = REMOTE_ACCESS,
		.min_rnr_timer = 1,
		.mtu = IBV_MTU_1024,
		.hop_limit = 1,
	};
	struct ibv_exp_dct *dct;

	MUST(attr.srq);
	MUST(dct = ibv_exp_create_dct(node->context, &attr));
	return dct;
}

void destroy_dc_target(struct ibv_exp_dct *dct)
{
	struct ibv_srq *srq = dct->srq;

	MUST(!ibv_exp_destroy_dct(dct));
	MUST(!ibv_destroy_srq(srq));
}

struct ibv_qp *create_dc_initiator(const struct node *node)
{
	struct ibv_exp_qp_init_attr attr = rc_attributes(node);
	struct ibv_qp *qp;

	attr.qp_type = IBV_EXP_QPT_DC_INI;
	qp = create_qp(attr);
	connect_qp(qp, &node->address, 0);
	return qp;
}

struct ibv_mr *create_buffer(const struct node *node, size_t length, int more_access)
{
	void *bytes = mmap(NULL, length, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	struct ibv_mr *mr;

	MUST(bytes != MAP_FAILED);
	MUST(mr = ibv_reg_mr(node->pd, bytes, length, FULL_ACCESS | more_access));
	return mr;
}

void destroy_buffer(struct ibv_mr *mr)
{
	void *bytes = mr->addr;
	size_t length = mr->length;

	MUST(!ibv_dereg_mr(mr));
	MUST(!munmap(bytes, length));
}

static uint8_t pattern_byte(size_t position, unsigned seed)
{
	return 1 + (position + position / 251 + seed) % 255;
}

void fill_pattern(void *bytes, size_t length, unsigned seed)
{
	for (size_t i = 0; i < length; i++)
		((uint8_t *)bytes)[i] = pattern_byte(i, seed);
}

bool has_pattern(const void *bytes, size_t length, unsigned seed)
{
	for (size_t i = 0; i < length; i++)
		if (((const uint8_t *)bytes)[i] != pattern_byte(i, seed))
			return false;
	return true;
}

struct ibv_sge sge_of(const struct ibv_mr *mr, size_t offset, size_t length)
{
	return (struct ibv_sge){ (uintptr_t)mr->addr + offset, length, mr->lkey };
}

void post_receive(struct ibv_qp *qp, struct ibv_sge sge)
{
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	MUST(!ibv_post_recv(qp, &wr, &bad));
}

struct ibv_exp_wc next_completion(struct ibv_cq *cq)
{
	struct ibv_exp_wc wc;
	int count;

	do
		count = ibv_exp_poll_cq(cq, 1, &wc, sizeof(wc));
	while (!count);
	MUST(count == 1);
	return wc;
}

enum ibv_wc_status execute(struct ibv_qp *qp, struct ibv_exp_send_wr *wr)
{
	struct ibv_exp_send_wr *bad;

	wr->exp_send_flags |= IBV_EXP_SEND_SIGNALED;
	MUST(!ibv_exp_post_send(qp, wr, &bad));
	return next_completion(qp->send_cq).status;
}

enum ibv_wc_status execute_rdma(struct ibv_qp *qp, enum ibv_exp_wr_opcode opcode,
				struct ibv_sge local, uint64_t remote_address, uint32_t rkey)
{
	struct ibv_exp_send_wr wr = {
		.exp_opcode = opcode,
		.sg_list = &local,
		.num_sge = 1,
		.wr.rdma = { .remote_addr = remote_address, .rkey = rkey },
	};

	return execute(qp, &wr);
}
