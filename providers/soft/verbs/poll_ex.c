/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * ibv_start_poll and its readers. The application's code runs between the calls, so a batch does
 * not hold the context's lock: it claims the CQ, and reads a copy of the current entry.
 */
#include "transport/ethernet/wire.h"
#include "verbs/poll.h"

static SOFT_NOINLINE void copy_details(struct soft_verbs_cq *cq, const struct soft_cqe *cqe)
{
	bool has_details = cqe->wc.opcode == IBV_WC_TM_RECV || soft_cqe_is_frame(cqe);

	cq->current.details = has_details ? cqe->details : (union soft_cqe_details){ 0 };
}

SOFT_INLINE int advance(struct soft_verbs_cq *cq)
{
	const struct soft_cqe *cqe = soft_poll_next(&cq->cq);

	if (!cqe)
		return ENOENT;
	cq->current.wc = cqe->wc;
	cq->current.timestamp = cqe->timestamp;
	if (unlikely(cq->detailed))
		copy_details(cq, cqe);
	cq->ex.wr_id = cqe->wc.wr_id;
	cq->ex.status = cqe->wc.status;
	return 0;
}

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	struct soft_verbs_cq *cq = to_cq_ex(ex);
	struct soft_poll poll;
	int error;

	if (soft_require(ex->context, !attr->comp_mask, "comp_mask must be 0"))
		return EINVAL;
	for (;;) {
		if (!soft_poll_begin(&poll, &cq->cq))
			return ENOENT;
		if (likely(!load_acquire(&cq->in_batch)))
			break;
		poll.yields = true;
		soft_poll_end(&poll);
	}
	error = advance(cq);
	store_relaxed(&cq->in_batch, !error);
	soft_poll_end(&poll);
	return error;
}

static int next_poll(struct ibv_cq_ex *ex)
{
	struct soft_verbs_cq *cq = to_cq_ex(ex);
	struct soft_poll poll;
	int error;

	if (!soft_poll_begin(&poll, &cq->cq))
		return ENOENT;
	error = advance(cq);
	soft_poll_end(&poll);
	return error;
}

static void end_poll(struct ibv_cq_ex *ex)
{
	store_release(&to_cq_ex(ex)->in_batch, false); /* pairs with start_poll() */
}

#define READER(type, name, member)                                                                 \
	static type read_##name(struct ibv_cq_ex *ex)                                              \
	{                                                                                          \
		return to_cq_ex(ex)->current.member;                                               \
	}

READER(enum ibv_wc_opcode, opcode, wc.opcode)
READER(uint32_t, vendor_err, wc.vendor_err)
READER(uint32_t, byte_len, wc.byte_len)
READER(__be32, imm_data, wc.imm_data)
READER(uint32_t, qp_num, wc.qp_num)
READER(uint32_t, src_qp, wc.src_qp)
READER(unsigned int, wc_flags, wc.wc_flags)
READER(uint32_t, slid, wc.slid)
READER(uint8_t, sl, wc.sl)
READER(uint8_t, dlid_path_bits, wc.dlid_path_bits)
READER(uint64_t, completion_ts, timestamp)
READER(uint16_t, cvlan, details.frame.vlan)
READER(uint32_t, flow_tag, details.frame.flow_tag)

static void read_tm_info(struct ibv_cq_ex *ex, struct ibv_wc_tm_info *info)
{
	const union soft_cqe_details *details = &to_cq_ex(ex)->current.details;

	*info = (struct ibv_wc_tm_info){ details->tagged.tag, details->tagged.priv };
}

static uint64_t read_completion_wallclock_ns(struct ibv_cq_ex *ex)
{
	return soft_wallclock(read_completion_ts(ex));
}

void soft_cq_set_ex_ops(struct ibv_cq_ex *cq)
{
	cq->start_poll = start_poll;
	cq->next_poll = next_poll;
	cq->end_poll = end_poll;
	cq->read_opcode = read_opcode;
	cq->read_vendor_err = read_vendor_err;
	cq->read_byte_len = read_byte_len;
	cq->read_imm_data = read_imm_data;
	cq->read_qp_num = read_qp_num;
	cq->read_src_qp = read_src_qp;
	cq->read_wc_flags = read_wc_flags;
	cq->read_slid = read_slid;
	cq->read_sl = read_sl;
	cq->read_dlid_path_bits = read_dlid_path_bits;
	cq->read_cvlan = read_cvlan;
	cq->read_flow_tag = read_flow_tag;
	cq->read_tm_info = read_tm_info;
	cq->read_completion_ts = read_completion_ts;
	cq->read_completion_wallclock_ns = read_completion_wallclock_ns;
}
