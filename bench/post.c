/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Builds an end's list of requests, and posts it through each of the four interfaces. */
#include "endpoint.h"

#include <string.h>

static void post_stable(struct endpoint *end, bool signal)
{
	struct ibv_send_wr *last = &end->wrs[end->work.list - 1], *bad;

	last->send_flags = (last->send_flags & ~IBV_SEND_SIGNALED) | (signal * IBV_SEND_SIGNALED);
	TRY(ibv_post_send(end->qp, end->wrs, &bad));
}

static void post_exp(struct endpoint *end, bool signal)
{
	struct ibv_exp_send_wr *last = &end->exp_wrs[end->work.list - 1], *bad;

	last->exp_send_flags &= ~(uint64_t)IBV_EXP_SEND_SIGNALED;
	last->exp_send_flags |= signal ? IBV_EXP_SEND_SIGNALED : 0;
	TRY(ibv_exp_post_send(end->qp, end->exp_wrs, &bad));
}

static void *payload_of(const struct endpoint *end, const struct ibv_send_wr *wr)
{
	return end->local.bytes + (wr->sg_list->addr - end->local.address);
}

static void build_operation(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	switch (wr->opcode) {
	case IBV_WR_RDMA_WRITE:
		ibv_wr_rdma_write(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		ibv_wr_rdma_write_imm(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr, wr->imm_data);
		break;
	case IBV_WR_RDMA_READ:
		ibv_wr_rdma_read(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		ibv_wr_atomic_fetch_add(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
					wr->wr.atomic.compare_add);
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		ibv_wr_atomic_cmp_swp(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
				      wr->wr.atomic.compare_add, wr->wr.atomic.swap);
		break;
	default:
		ibv_wr_send(qp);
	}
}

static void post_wr(struct endpoint *end, bool signal)
{
	struct ibv_qp_ex *qp = end->qp_ex;

	ibv_wr_start(qp);
	for (const struct ibv_send_wr *wr = end->wrs; wr; wr = wr->next) {
		qp->wr_flags = signal && !wr->next ? IBV_SEND_SIGNALED : 0;
		build_operation(qp, wr);
		if (end->ah)
			ibv_wr_set_ud_addr(qp, end->ah, wr->wr.ud.remote_qpn, QKEY);
		else if (end->xrc_target)
			ibv_wr_set_xrc_srqn(qp, wr->qp_type.xrc.remote_srqn);
		if (wr->num_sge > 1)
			ibv_wr_set_sge_list(qp, wr->num_sge, wr->sg_list);
		else if (end->use_inline)
			ibv_wr_set_inline_data(qp, payload_of(end, wr), wr->sg_list->length);
		else
			ibv_wr_set_sge(qp, wr->sg_list->lkey, wr->sg_list->addr,
				       wr->sg_list->length);
	}
	TRY(ibv_wr_complete(qp));
}

static void post_burst(struct endpoint *end, bool signal)
{
	const struct ibv_exp_qp_burst_family *burst = end->burst;

	for (const struct ibv_send_wr *wr = end->wrs; wr; wr = wr->next) {
		uint32_t flags = signal && !wr->next ? IBV_EXP_QP_BURST_SIGNALED : 0;
		struct ibv_sge *sge = wr->sg_list;

		if (wr->num_sge > 1)
			TRY(burst->send_pending_sg_list(end->qp, sge, wr->num_sge, flags));
		else if (end->use_inline)
			TRY(burst->send_pending_inline(end->qp, payload_of(end, wr), sge->length,
						       flags));
		else
			TRY(burst->send_pending(end->qp, sge->addr, sge->length, sge->lkey, flags));
	}
	TRY(burst->send_flush(end->qp));
}

/* An operand of up to 8 bytes is its value; a wider one is the address of its words. */
static uint64_t masked_operand(const struct endpoint *end, const uint64_t *words)
{
	return end->work.size <= 8 ? words[0] : (uintptr_t)words;
}

/* Like the plain atomics, these take the first word from @number to the next. */
static void aim_masked(struct endpoint *end, unsigned index, uint64_t number)
{
	static const uint64_t one[4] = { 1 }, top_bits[4] = { 1ULL << 63, 1ULL << 63 };
	static const uint64_t all[4] = { UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX };
	struct ibv_exp_send_wr *wr = &end->exp_wrs[index];
	uint64_t *compare = end->wide_operands[index][0], *swap = end->wide_operands[index][1];

	wr->exp_send_flags = IBV_EXP_SEND_EXT_ATOMIC_INLINE;
	wr->ext_op.masked_atomics.log_arg_sz = __builtin_ctzll(end->work.size);
	wr->ext_op.masked_atomics.remote_addr = wr->wr.atomic.remote_addr;
	wr->ext_op.masked_atomics.rkey = wr->wr.atomic.rkey;
	if (end->work.op == OP_MASKED_FADD) {
		wr->exp_opcode = IBV_EXP_WR_EXT_MASKED_ATOMIC_FETCH_AND_ADD;
		wr->ext_op.masked_atomics.wr_data.inline_data.op.fetch_add =
			(struct ibv_exp_fetch_add){ .add_val = masked_operand(end, one),
						    .field_boundary =
							    masked_operand(end, top_bits) };
		return;
	}
	compare[0] = number;
	swap[0] = number + 1;
	wr->exp_opcode = IBV_EXP_WR_EXT_MASKED_ATOMIC_CMP_AND_SWP;
	wr->ext_op.masked_atomics.wr_data.inline_data.op.cmp_swap = (struct ibv_exp_cmp_swap){
		.compare_val = masked_operand(end, compare),
		.compare_mask = masked_operand(end, all),
		.swap_val = masked_operand(end, swap),
		.swap_mask = masked_operand(end, all),
	};
}

static void aim_exp(struct endpoint *end, unsigned index, uint64_t number)
{
	const struct ibv_send_wr *stable = &end->wrs[index];
	struct ibv_exp_send_wr *wr = &end->exp_wrs[index];

	wr->next = stable->next ? wr + 1 : NULL;
	wr->sg_list = stable->sg_list;
	wr->num_sge = stable->num_sge;
	wr->exp_opcode = (enum ibv_exp_wr_opcode)stable->opcode;
	wr->exp_send_flags = stable->send_flags;
	wr->xrc_remote_srq_num = stable->qp_type.xrc.remote_srqn;
	memcpy(&wr->wr, &stable->wr, sizeof(wr->wr));
	if (end->work.transport == TRANSPORT_DC) {
		wr->dc.ah = end->ah;
		wr->dc.dct_access_key = DC_KEY;
		wr->dc.dct_number = end->peer->target_qpn;
	}
	if (is_masked(&end->work))
		aim_masked(end, index, number);
	if (end->work.op == OP_FILL)
		buffers_describe_fill(end, wr);
}

void post_aim(struct endpoint *end, unsigned index, uint64_t number)
{
	const struct workload *work = &end->work;
	const struct card *peer = end->peer;
	struct ibv_send_wr *wr = &end->wrs[index];
	uint64_t offset = slot_offset(end, number);
	/* A large prime step visits the regions in an order that no prefetcher follows. */
	uint32_t rkey = peer->rkeys[work->regions > 1 ? number * 1000003 % work->regions : 0];

	if (end->check)
		for (uint64_t i = 0; i < work->sge; i++)
			wr->sg_list[i].addr =
				end->local.address + offset + work->size * i / work->sge;
	if (is_atomic(work)) {
		wr->wr.atomic.remote_addr = peer->inbox;
		wr->wr.atomic.rkey = rkey;
		wr->wr.atomic.compare_add = work->op == OP_CSWAP ? number : 1;
		wr->wr.atomic.swap = number + 1;
	} else if (work->transport == TRANSPORT_UD) {
		wr->wr.ud.ah = end->ah;
		wr->wr.ud.remote_qpn = peer->target_qpn;
		wr->wr.ud.remote_qkey = QKEY;
	} else {
		wr->wr.rdma.remote_addr = peer->inbox + offset;
		wr->wr.rdma.rkey = rkey;
	}
	if (work->post == POST_EXP)
		aim_exp(end, index, number);
}

static void build_request(struct endpoint *end, unsigned index)
{
	static const enum ibv_wr_opcode opcodes[OP_DETOURS + 1] = {
		[OP_SEND] = IBV_WR_SEND,
		[OP_RELAY] = IBV_WR_SEND,
		[OP_WRITE] = IBV_WR_RDMA_WRITE,
		[OP_WRITE_IMM] = IBV_WR_RDMA_WRITE_WITH_IMM,
		[OP_READ] = IBV_WR_RDMA_READ,
		[OP_FADD] = IBV_WR_ATOMIC_FETCH_AND_ADD,
		[OP_CSWAP] = IBV_WR_ATOMIC_CMP_AND_SWP,
	};
	const struct workload *work = &end->work;
	struct ibv_send_wr *wr = &end->wrs[index];

	wr->next = index + 1 < work->list ? wr + 1 : NULL;
	wr->sg_list = &end->sges[index * work->sge];
	wr->num_sge = (int)work->sge;
	wr->opcode = opcodes[work->op];
	wr->send_flags = end->use_inline ? IBV_SEND_INLINE : 0;
	wr->qp_type.xrc.remote_srqn = end->peer->srq_number;
	for (uint64_t i = 0; i < work->sge; i++) {
		uint64_t start = work->size * i / work->sge;

		wr->sg_list[i] = (struct ibv_sge){
			.addr = end->local.address + start,
			.length = work->size * (i + 1) / work->sge - start,
			.lkey = end->local.mr->lkey,
		};
	}
	post_aim(end, index, index);
}

void post_receives(struct endpoint *end, unsigned count)
{
	/* The list always ends at the array's end, so its links never change. */
	struct ibv_recv_wr *first = &end->receive_wrs[POLL_BATCH - count], *bad;

	if (end->check)
		for (unsigned i = 0; i < count; i++)
			first[i].sg_list->addr =
				end->inbox.address + slot_offset(end, end->receives_posted + i);
	if (end->srq)
		TRY(ibv_post_srq_recv(end->srq, first, &bad));
	else if (end->burst)
		TRY(end->burst->recv_burst(end->qp, first->sg_list, count));
	else
		TRY(ibv_post_recv(end->qp, first, &bad));
	end->receives_posted += count;
	atomic_store_explicit(&end->own->receives_posted, end->receives_posted,
			      memory_order_release);
}

void post_prepare(struct endpoint *end)
{
	static void (*const posts[])(struct endpoint *, bool) = { post_stable, post_wr, post_exp,
								  post_burst };

	end->post = posts[end->work.post];
	if (end->work.post == POST_WR)
		end->qp_ex = CREATE(ibv_qp_to_qp_ex(end->qp));
	if (end->work.post == POST_BURST)
		end->burst = query_family(end->host.context, IBV_EXP_INTF_QP_BURST, end->qp);
	for (unsigned i = 0; i < end->work.list; i++)
		build_request(end, i);
	for (unsigned i = 0; i < POLL_BATCH; i++) {
		end->receive_sges[i] =
			(struct ibv_sge){ end->inbox.address, end->header + end->work.size,
					  end->inbox.mr->lkey };
		end->receive_wrs[i] = (struct ibv_recv_wr){
			.next = i + 1 < POLL_BATCH ? &end->receive_wrs[i + 1] : NULL,
			.sg_list = &end->receive_sges[i],
			.num_sge = 1,
		};
	}
	while (consumes_receives(&end->work) && end->receives_posted < end->receive_depth)
		post_receives(end, 1);
}
