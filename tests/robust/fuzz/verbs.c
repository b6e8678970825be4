/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Sequences of verbs with wild lengths, keys, masks and counts, on QPs that talk to each other.
 * Pointers are valid, as they must be on hardware. Nothing may crash, leak or leave the regions.
 */

#include "input.h"

enum {
	SIZE = 96 * KIB,
	SLACK = 2 * KIB,
	DEPTH = 8,
	SGES = 4,
	EACH = 4
};

/* The first of each kind is never destroyed. The others may be NULL. */
static struct ibv_mr *mrs[EACH];
static struct ibv_mw *mws[EACH];
static struct ibv_cq *cqs[EACH];
static struct ibv_qp *qps[EACH];
static struct ibv_srq *srq;
static struct ibv_exp_dct *dct;
static struct end end;
static uint8_t *memory;

#define ANY(objects)                                                                               \
	({                                                                                         \
		unsigned int at = take_below(EACH);                                                \
		(objects)[(objects)[at] ? at : 0];                                                 \
	})

/* A count that is modest, or far too large: those between would only be slow. */
static uint32_t take_count(uint32_t usual)
{
	uint32_t count = take_wild(usual);

	return count > 2000 && count < 1U << 23 ? count % 2000 : count;
}

static uint32_t take_key(void)
{
	unsigned int at = take_below(2 * EACH);

	return take_wild(at >= EACH && mws[at - EACH] ? mws[at - EACH]->rkey : ANY(mrs)->lkey);
}

static uint64_t take_address(void)
{
	return take_wild((uintptr_t)ANY(mrs)->addr + 8 * take_below(256));
}

static uint64_t take_length(void)
{
	return take_wild(1U << take_below(17));
}

static int take_sges(struct ibv_sge *sges, bool inlined)
{
	int count = take_below(SGES + 2);

	for (int i = 0; i < count; i++) {
		sges[i].addr = inlined ? (uintptr_t)memory : take_address();
		sges[i].length = take_length();
		sges[i].lkey = take_key();
	}
	return count;
}

static void replace_region(void)
{
	unsigned int at = 1 + take_below(EACH - 1), kind = take_below(4);
	struct ibv_exp_reg_mr_in in = { .pd = end.pd, .addr = memory + take_below(SLACK) };

	if (mrs[at] && ibv_dereg_mr(mrs[at]))
		return;
	in.length = take_length() % (SIZE - SLACK);
	in.exp_access = take_wild(ALL_RIGHTS | IBV_EXP_ACCESS_MW_BIND);
	if (kind == 0) {
		mrs[at] = ibv_reg_mr(end.pd, in.addr, in.length, take_wild(take_below(256)));
	} else if (kind == 1) {
		mrs[at] = ibv_exp_create_mr(&(struct ibv_exp_create_mr_in){
			.pd = end.pd,
			.attr = { take_count(SGES), take_wild(IBV_EXP_MR_INDIRECT_KLMS),
				  ALL_RIGHTS } });
	} else if (kind == 2) {
		mrs[at] = ibv_alloc_null_mr(end.pd);
	} else {
		in.addr = NULL;
		in.exp_access |= IBV_EXP_ACCESS_ALLOCATE_MR;
		mrs[at] = ibv_exp_reg_mr(&in);
	}
}

static void reregister(void)
{
	int flags = take_wild(take_below(8));
	size_t length = take_length() % SIZE;

	ibv_rereg_mr(ANY(mrs), flags, end.pd, memory, length, take_wild(ALL_RIGHTS));
}

static void replace_window(void)
{
	unsigned int at = 1 + take_below(EACH - 1);

	if (mws[at])
		expect_ok(ibv_dealloc_mw(mws[at]));
	mws[at] = ibv_alloc_mw(end.pd, take_wild(1 + take_below(2)));
}

static void replace_cq(void)
{
	unsigned int at = 1 + take_below(EACH - 1);
	int size = take_count(DEPTH);

	if (!cqs[at] || !ibv_destroy_cq(cqs[at]))
		cqs[at] = ibv_create_cq(end.context, size, NULL, end.channel, take_wild(0));
}

/* Connects to the neighbouring QP if there is one, or else to itself. */
static void connect_qp(unsigned int at)
{
	struct ibv_qp *qp = qps[at];

	end.target.qpn = (qps[at ^ 1] ? qps[at ^ 1] : qp)->qp_num;
	ibv_modify_qp(qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_RESET }, IBV_QP_STATE);
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		struct ibv_qp_attr attr = qp_attributes(&end, &hasty_link, state);

		expect_ok(ibv_modify_qp(qp, &attr, required_mask(qp->qp_type, state)));
	}
}

static void create_qp(unsigned int at)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD,
						  IBV_EXP_QPT_DC_INI };
	struct ibv_exp_qp_init_attr attr = exp_qp_init_attributes(&end);

	if (at) {
		attr.qp_type = TAKE_FROM(types);
		attr.send_cq = ANY(cqs);
		attr.recv_cq = ANY(cqs);
		attr.srq = take_below(2) ? srq : NULL;
		attr.cap.max_send_wr = take_count(DEPTH);
		attr.cap.max_recv_wr = take_count(DEPTH);
		attr.cap.max_send_sge = take_count(SGES);
		attr.cap.max_recv_sge = take_count(SGES);
		attr.cap.max_inline_data = take_count(64);
		attr.exp_create_flags ^= take_wild(take_below(256));
		attr.max_inl_recv = take_wild(take_below(65));
		attr.max_atomic_arg = take_wild(32);
	}
	qps[at] = ibv_exp_create_qp(end.context, &attr);
	for (unsigned int i = at & ~1U; i <= (at | 1); i++)
		if (qps[i])
			connect_qp(i);
}

static void replace_qp(void)
{
	unsigned int at = 1 + take_below(EACH - 1);

	if (!qps[at] || !ibv_destroy_qp(qps[at]))
		create_qp(at);
}

static void modify_qp(void)
{
	struct ibv_qp_attr attr = qp_attributes(&end, &hasty_link, take_wild(take_below(7)));
	struct ibv_qp_init_attr init;
	struct ibv_qp *qp = ANY(qps);

	take_bytes((uint8_t *)&attr + take_below(sizeof(attr)), 1);
	if (ibv_modify_qp(qp, &attr, take_wild(IBV_QP_STATE | 1U << take_below(22))))
		expect(*ibv_exp_last_error());
	expect_ok(ibv_query_qp(qp, &attr, IBV_QP_STATE, &init));
	expect(attr.qp_state <= IBV_QPS_ERR);
}

static void reconnect(void)
{
	unsigned int at = take_below(EACH);

	if (qps[at])
		connect_qp(at);
}

struct layout {
	struct ibv_exp_mem_region regions[SGES];
	struct ibv_exp_mem_repeat_block blocks[SGES];
	size_t sizes[SGES], strides[SGES], repeats;
};

static void describe_fill(struct ibv_exp_send_wr *wr, struct layout *layout)
{
	typeof(wr->ext_op.umr) *umr = &wr->ext_op.umr;

	umr->umr_type = take_wild(take_below(3));
	umr->exp_access = take_wild(ALL_RIGHTS);
	umr->modified_mr = ANY(mrs);
	umr->base_addr = take_wild(0);
	umr->num_mrs = take_below(SGES + 1);
	for (uint32_t i = 0; i < umr->num_mrs; i++) {
		struct ibv_mr *mr = ANY(mrs);
		uint64_t address = take_wild((uintptr_t)mr->addr);

		layout->sizes[i] = take_length();
		layout->strides[i] = take_wild(layout->sizes[i]);
		layout->regions[i] = (struct ibv_exp_mem_region){ address, mr, layout->sizes[i] };
		layout->blocks[i] =
			(struct ibv_exp_mem_repeat_block){ address, mr, &layout->sizes[i],
							   &layout->strides[i] };
	}
	layout->repeats = take_wild(2);
	umr->mem_list.rb =
		(typeof(umr->mem_list.rb)){ layout->blocks, &layout->repeats, take_wild(1) };
	if (umr->umr_type != IBV_EXP_UMR_REPEAT)
		umr->mem_list.mem_reg_list = layout->regions;
}

static void describe_extras(struct ibv_exp_send_wr *wr, struct layout *layout)
{
	typeof(wr->ext_op.masked_atomics) *atomic = &wr->ext_op.masked_atomics;
	uint64_t operand = (uintptr_t)memory;

	switch (wr->exp_opcode) {
	case IBV_EXP_WR_UMR_FILL:
	case IBV_EXP_WR_UMR_INVALIDATE:
		describe_fill(wr, layout);
		break;
	case IBV_EXP_WR_BIND_MW:
		wr->bind_mw.mw = ANY(mws);
		wr->bind_mw.rkey = take_wild(ibv_inc_rkey(wr->bind_mw.mw->rkey));
		wr->bind_mw.bind_info =
			(struct ibv_exp_mw_bind_info){ ANY(mrs), take_address(), take_length(),
						       take_wild(REMOTE_RIGHTS) };
		wr->bind_mw.mw->rkey = wr->bind_mw.rkey;
		break;
	case IBV_EXP_WR_CQE_WAIT:
		wr->task.cqe_wait.cq = ANY(cqs);
		wr->task.cqe_wait.cq_count = take_wild(1);
		break;
	case IBV_EXP_WR_SEND_ENABLE:
	case IBV_EXP_WR_RECV_ENABLE:
		wr->task.wqe_enable.qp = ANY(qps);
		wr->task.wqe_enable.wqe_count = take_wild(0);
		break;
	default:
		atomic->log_arg_sz = take_wild(take_below(7));
		atomic->remote_addr = wr->wr.rdma.remote_addr;
		atomic->rkey = wr->wr.rdma.rkey;
		atomic->wr_data.inline_data.op.cmp_swap =
			(struct ibv_exp_cmp_swap){ operand, operand, operand, operand };
		wr->op.calc.calc_op = take_wild(take_below(5));
		wr->op.calc.data_type = take_wild(take_below(3));
	}
}

static void post(void)
{
	static const int opcodes[] = {
		IBV_EXP_WR_SEND,
		IBV_EXP_WR_SEND_WITH_IMM,
		IBV_EXP_WR_SEND_WITH_INV,
		IBV_EXP_WR_RDMA_WRITE,
		IBV_EXP_WR_RDMA_WRITE_WITH_IMM,
		IBV_EXP_WR_RDMA_READ,
		IBV_EXP_WR_ATOMIC_CMP_AND_SWP,
		IBV_EXP_WR_ATOMIC_FETCH_AND_ADD,
		IBV_EXP_WR_LOCAL_INV,
		IBV_EXP_WR_BIND_MW,
		IBV_EXP_WR_NOP,
		IBV_EXP_WR_SEND_ENABLE,
		IBV_EXP_WR_RECV_ENABLE,
		IBV_EXP_WR_CQE_WAIT,
		IBV_EXP_WR_UMR_FILL,
		IBV_EXP_WR_UMR_INVALIDATE,
		IBV_EXP_WR_EXT_MASKED_ATOMIC_CMP_AND_SWP,
		IBV_EXP_WR_EXT_MASKED_ATOMIC_FETCH_AND_ADD,
	};
	static const uint64_t extra_flags[] = { IBV_EXP_SEND_EXT_ATOMIC_INLINE,
						IBV_EXP_SEND_WITH_CALC, IBV_EXP_SEND_WAIT_EN_LAST };
	struct ibv_exp_send_wr wr = { .exp_opcode = take_wild(TAKE_FROM(opcodes)) }, *bad = NULL;
	struct ibv_qp *qp = ANY(qps);
	struct ibv_sge sges[SGES + 1];
	struct layout layout;

	wr.exp_send_flags = take_wild(take_below(16) | TAKE_FROM(extra_flags));
	wr.sg_list = sges;
	wr.num_sge = take_sges(sges, wr.exp_send_flags & IBV_EXP_SEND_INLINE);
	wr.ex.invalidate_rkey = take_key();
	wr.wr.rdma.remote_addr = take_address();
	wr.wr.atomic.rkey = wr.wr.rdma.rkey = take_key();
	wr.dc = (typeof(wr.dc)){ end.ah, take_wild(DC_KEY), take_wild(dct->dct_num) };
	describe_extras(&wr, &layout);
	if (qp->qp_type == IBV_QPT_UD)
		wr.wr.ud =
			(typeof(wr.wr.ud)){ end.ah, take_wild(ANY(qps)->qp_num), take_wild(QKEY) };
	if (ibv_exp_post_send(qp, &wr, &bad))
		expect(bad == &wr && *ibv_exp_last_error());
}

static void offer_receive(void)
{
	struct ibv_sge sges[SGES + 1];
	struct ibv_recv_wr wr = { .sg_list = sges, .num_sge = take_sges(sges, false) }, *bad = NULL;

	if (take_below(4) ? ibv_post_recv(ANY(qps), &wr, &bad) : ibv_post_srq_recv(srq, &wr, &bad))
		expect(bad == &wr && *ibv_exp_last_error());
}

static void bind_type_1(void)
{
	struct ibv_mw_bind bind = { .send_flags = take_below(16) };

	bind.bind_info = (struct ibv_mw_bind_info){ ANY(mrs), take_address(), take_length(),
						    take_wild(REMOTE_RIGHTS) };
	ibv_bind_mw(ANY(qps), ANY(mws), &bind);
}

static void poll_cq(void)
{
	struct ibv_exp_wc wcs[DEPTH];
	int wanted = take_below(DEPTH + 1);
	int count = ibv_exp_poll_cq(ANY(cqs), wanted, wcs, sizeof(wcs[0]));

	expect(count >= 0 && count <= wanted);
	for (int i = 0; i < count; i++)
		expect(wcs[i].status <= IBV_WC_GENERAL_ERR);
}

static void tune_queues(void)
{
	struct ibv_srq_attr attr = { .max_wr = take_count(2 * DEPTH), .srq_limit = take_wild(1) };
	struct ibv_exp_cq_attr cq_attr = { .comp_mask = take_wild(take_below(4)),
					   .cq_cap_flags = take_below(2) };

	cq_attr.moderation.cq_count = take_below(4);
	cq_attr.moderation.cq_period = take_below(4);
	ibv_exp_modify_cq(ANY(cqs), &cq_attr, take_wild(take_below(4)));
	ibv_modify_srq(srq, &attr, take_wild(take_below(4)));
	ibv_resize_cq(ANY(cqs), take_count(take_below(2 * DEPTH)));
	expect_ok(ibv_req_notify_cq(ANY(cqs), take_below(2)));
}

static void open_everything(void)
{
	struct ibv_exp_dct_init_attr target;
	struct ibv_ah_attr path;

	for (int i = 0; i < EACH; i++) {
		mrs[i] = NULL;
		mws[i] = NULL;
		cqs[i] = NULL;
		qps[i] = NULL;
	}
	end = (struct end){ .config = { .port = 1,
					.depth = DEPTH,
					.inline_send = 64,
					.inline_receive = 32,
					.max_atomic_arg = 32,
					.inline_klms = SGES,
					.create_flags = IBV_EXP_QP_CREATE_UMR |
							IBV_EXP_QP_CREATE_CROSS_CHANNEL } };
	end.context = open_device(tested_device());
	expect_ok(ibv_query_port(end.context, 1, &end.port));
	end.target.lid = end.port.lid;
	end.pd = made(ibv_alloc_pd(end.context));
	end.channel = made(ibv_create_comp_channel(end.context));
	cqs[0] = made(ibv_create_cq(end.context, 4 * DEPTH, NULL, end.channel, 0));
	end.send_cq = end.recv_cq = cqs[0];
	mrs[0] = made(ibv_reg_mr(end.pd, memory, SIZE, ALL_RIGHTS | IBV_ACCESS_MW_BIND));
	mws[0] = made(ibv_alloc_mw(end.pd, IBV_MW_TYPE_2));
	srq = made(
		ibv_create_srq(end.pd, &(struct ibv_srq_init_attr){ .attr = { DEPTH, SGES, 0 } }));
	target = dct_init_attributes(&end);
	target.srq = srq;
	dct = made(ibv_exp_create_dct(end.context, &target));
	path = path_to_target(&end);
	end.ah = made(ibv_create_ah(end.pd, &path));
	create_qp(0);
}

static uint8_t *pages;

void fuzz_prepare(void)
{
	/* An idle member saves building the fabric for each input. */
	client = end_open(CONFIG(0), false);
	pages = map_pages(SIZE + 2 * PAGE, MAP_PRIVATE);
	memory = pages + PAGE;
}

void fuzz_one(void)
{
	static void (*const actions[])(
		void) = { post,	      post,	      post,	  post,		  offer_receive,
			  poll_cq,    replace_region, reregister, replace_window, replace_cq,
			  replace_qp, modify_qp,      reconnect,  bind_type_1,	  tune_queues };
	static const uint8_t untouched[PAGE];

	open_everything();
	while (input_left())
		TAKE_FROM(actions)();
	for (int i = 0; i < 3; i++)
		poll_cq();
	/* It destroys whatever is left. */
	expect_ok(ibv_close_device(end.context));
	expect_ok(memcmp(pages, untouched, PAGE));
	expect_ok(memcmp(memory + SIZE, untouched, PAGE));
}
