/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Fallbacks that create, modify and poll completion queues. */
#include "exp/check.h"
#include "exp/fallback/fallback.h"

#define BATCH 16
#define ADDRESS_READERS (IBV_WC_EX_WITH_SLID | IBV_WC_EX_WITH_SL)

/* Beside a CQ whose completions hold more than ibv_poll_cq() can tell. */
struct extended_cq {
	struct object_state state;
	struct ibv_cq_ex *cq;
	uint64_t readers; /* its wc_flags */
};

static const char extended_owner;

static const struct inexact_flag inexact_create_flags[] = {
	INEXACT(IBV_EXP_CQ_CREATE_CROSS_CHANNEL),
	INEXACT(IBV_EXP_CQ_AS_NOTIFY),
};

/* Any CQ may later serve a tag-matching SRQ. */
static uint64_t extra_readers(struct ibv_context *context, uint32_t flags)
{
	struct ibv_device_attr_ex device;
	uint64_t readers = 0;

	if (!ibv_query_device_ex(context, NULL, &device) && device.tm_caps.max_num_tags)
		readers = IBV_WC_EX_WITH_TM_INFO;
	if (flags & IBV_EXP_CQ_TIMESTAMP_TO_SYS_TIME)
		return readers | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK;
	return readers | (flags & IBV_EXP_CQ_TIMESTAMP ? IBV_WC_EX_WITH_COMPLETION_TIMESTAMP : 0);
}

static struct ibv_cq *create_extended(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	struct extended_cq *extended =
		object_state_create(sizeof(*extended), &extended_owner, NULL);

	if (!extended)
		return NULL;
	extended->cq = ibv_create_cq_ex(context, attr);
	if (!extended->cq && (errno == EOPNOTSUPP || errno == EINVAL)) {
		/* On some devices the timestamp takes the place of these. */
		attr->wc_flags &= ~(uint64_t)ADDRESS_READERS;
		extended->cq = ibv_create_cq_ex(context, attr);
	}
	if (!extended->cq) {
		free(extended);
		FAIL_OBJECT(stable_failed(context, "ibv_create_cq_ex", errno));
	}
	extended->readers = attr->wc_flags;
	exp_context_of(context)->has_extended_cqs = true;
	object_state_attach(context, &extended->state, extended->cq);
	return ibv_cq_ex_to_cq(extended->cq);
}

/* COMPRESSED_CQE is only a hint, and res_domain needs nothing from the device. */
struct ibv_cq *fallback_create_cq(struct ibv_context *context, int cqe,
				  struct ibv_comp_channel *channel, int comp_vector,
				  struct ibv_exp_cq_init_attr *attr)
{
	uint32_t flags = attr->comp_mask & IBV_EXP_CQ_INIT_ATTR_FLAGS ? attr->flags : 0;
	struct ibv_cq_init_attr_ex stable = { .cqe = cqe,
					      .channel = channel,
					      .comp_vector = comp_vector };
	struct ibv_cq *cq;

	if (attr->comp_mask & IBV_EXP_CQ_INIT_ATTR_PEER_DIRECT)
		FAIL_OBJECT(refuse_inexact(context, "IBV_EXP_CQ_INIT_ATTR_PEER_DIRECT"));
	if (REFUSE_ANY_OF(context, flags, inexact_create_flags))
		return NULL;
	stable.wc_flags = IBV_WC_STANDARD_FLAGS | extra_readers(context, flags);
	if (stable.wc_flags != IBV_WC_STANDARD_FLAGS)
		return create_extended(context, &stable);
	cq = ibv_create_cq(context, cqe, NULL, channel, comp_vector);
	if (!cq)
		stable_failed(context, "ibv_create_cq", errno);
	return cq;
}

bool fallback_cq_has_tags(struct ibv_cq *cq)
{
	const struct extended_cq *extended = object_state_find(cq->context, cq, &extended_owner);

	return extended && (extended->readers & IBV_WC_EX_WITH_TM_INFO);
}

int fallback_modify_cq(struct ibv_cq *cq, struct ibv_exp_cq_attr *attr, int mask)
{
	struct ibv_modify_cq_attr stable = { .attr_mask = IBV_CQ_ATTR_MODERATE };
	int result;

	if ((mask & IBV_EXP_CQ_CAP_FLAGS) && attr->cq_cap_flags)
		return refuse_inexact(cq->context, "IBV_EXP_CQ_IGNORE_OVERRUN");
	if (!(mask & IBV_EXP_CQ_MODERATION))
		return 0;
	stable.moderate.cq_count = attr->moderation.cq_count;
	stable.moderate.cq_period = attr->moderation.cq_period;
	result = ibv_modify_cq(cq, &stable);
	return result ? essential_failed(cq->context, "ibv_modify_cq", result) : 0;
}

/* Stock's one checksum bit says that the packet is IPv4 and that both checksums are good. */
static const struct flag_pair completion_flags[] = {
	{ IBV_EXP_WC_GRH, IBV_WC_GRH },
	{ IBV_EXP_WC_WITH_IMM, IBV_WC_WITH_IMM },
	{ IBV_EXP_WC_WITH_INV, IBV_WC_WITH_INV },
	{ IBV_EXP_WC_RX_IPV4_PACKET | IBV_EXP_WC_RX_IP_CSUM_OK | IBV_EXP_WC_RX_TCP_UDP_CSUM_OK,
	  IBV_WC_IP_CSUM_OK },
	{ IBV_EXP_WC_TM_SYNC_REQ, IBV_WC_TM_SYNC_REQ },
	{ IBV_EXP_WC_TM_MATCH, IBV_WC_TM_MATCH },
	{ IBV_EXP_WC_TM_DATA_VALID, IBV_WC_TM_DATA_VALID },
};

#define OPCODE(name)                                                                               \
	case IBV_WC_##name:                                                                        \
		return IBV_EXP_WC_##name

static inline enum ibv_exp_wc_opcode translate_opcode(enum ibv_wc_opcode opcode)
{
	switch (opcode) {
		OPCODE(RDMA_WRITE);
		OPCODE(RDMA_READ);
		OPCODE(COMP_SWAP);
		OPCODE(FETCH_ADD);
		OPCODE(BIND_MW);
		OPCODE(LOCAL_INV);
		OPCODE(TSO);
		OPCODE(RECV);
		OPCODE(RECV_RDMA_WITH_IMM);
		OPCODE(TM_ADD);
		OPCODE(TM_DEL);
		OPCODE(TM_SYNC);
		OPCODE(TM_RECV);
		OPCODE(TM_NO_TAG);
	case IBV_WC_ATOMIC_WRITE:
		return IBV_EXP_WC_RDMA_WRITE;
	default:
		return IBV_EXP_WC_SEND;
	}
}

/* Stock reports as statuses what are flags of a successful completion here. */
static inline uint64_t flag_for_status(enum ibv_wc_status status)
{
	return status == IBV_WC_TM_ERR		     ? IBV_EXP_WC_TM_DEL_FAILED
	       : status == IBV_WC_TM_RNDV_INCOMPLETE ? IBV_EXP_WC_TM_RNDV_INCOMPLETE
						     : 0;
}

static inline bool has_details(enum ibv_wc_status status)
{
	return status == IBV_WC_SUCCESS || flag_for_status(status);
}

static inline void translate_completion(const struct ibv_wc *stable, bool has_address,
					struct ibv_exp_wc *wc)
{
	*wc = (struct ibv_exp_wc){
		.wr_id = stable->wr_id,
		.status = stable->status,
		.vendor_err = stable->vendor_err,
		.qp_num = stable->qp_num,
	};
	if (unlikely(!has_details(stable->status)))
		return;
	wc->status = IBV_WC_SUCCESS;
	wc->exp_opcode = translate_opcode(stable->opcode);
	wc->byte_len = stable->byte_len;
	wc->imm_data = stable->imm_data;
	wc->reserved = (int)stable->wc_flags;
	wc->exp_wc_flags =
		TO_EXP(completion_flags, stable->wc_flags) | flag_for_status(stable->status);
	if (!(stable->opcode & IBV_WC_RECV))
		return;
	wc->src_qp = stable->src_qp;
	wc->pkey_index = stable->pkey_index;
	wc->slid = stable->slid;
	wc->sl = stable->sl;
	wc->dlid_path_bits = stable->dlid_path_bits;
	if (has_address)
		wc->exp_wc_flags |= IBV_EXP_WC_WITH_SL | IBV_EXP_WC_WITH_SLID;
}

/* Writes the members that fit whole into an element of the caller's @size. */
static inline void store(void *array, int index, uint32_t size, const struct ibv_exp_wc *wc)
{
	char *element = (char *)array + (size_t)index * size;

	if (size >= sizeof(*wc))
		memcpy(element, wc, sizeof(*wc));
	else /* the members between the stable prefix and tm_info have 8 bytes each */
		memcpy(element, wc, MIN(size, offsetof(struct ibv_exp_wc, tm_info)) & ~(size_t)7);
}

static int poll_plain(struct ibv_cq *cq, int wanted, void *array, uint32_t size)
{
	struct ibv_wc batch[BATCH];
	int count = 0, got;

	do {
		got = ibv_poll_cq(cq, MIN(wanted - count, BATCH), batch);
		if (unlikely(got < 0) && !count)
			return -stable_failed(cq->context, "ibv_poll_cq", got);
		for (int i = 0; i < got; i++) {
			struct ibv_exp_wc wc;

			translate_completion(&batch[i], true, &wc);
			store(array, count++, size, &wc);
		}
	} while (got == BATCH && count < wanted);
	return count;
}

static void read_details(const struct extended_cq *extended, struct ibv_wc *stable)
{
	struct ibv_cq_ex *cq = extended->cq;

	stable->opcode = ibv_wc_read_opcode(cq);
	stable->byte_len = ibv_wc_read_byte_len(cq);
	stable->wc_flags = ibv_wc_read_wc_flags(cq);
	if (stable->wc_flags & (IBV_WC_WITH_IMM | IBV_WC_WITH_INV))
		stable->imm_data = ibv_wc_read_imm_data(cq);
	if (!(stable->opcode & IBV_WC_RECV))
		return;
	stable->src_qp = ibv_wc_read_src_qp(cq);
	stable->dlid_path_bits = ibv_wc_read_dlid_path_bits(cq);
	if (extended->readers & ADDRESS_READERS) {
		stable->slid = ibv_wc_read_slid(cq);
		stable->sl = ibv_wc_read_sl(cq);
	}
}

static void read_completion(const struct extended_cq *extended, struct ibv_exp_wc *wc)
{
	struct ibv_cq_ex *cq = extended->cq;
	struct ibv_wc stable = { .wr_id = cq->wr_id,
				 .status = cq->status,
				 .qp_num = ibv_wc_read_qp_num(cq) };

	if (has_details(stable.status))
		read_details(extended, &stable);
	else
		stable.vendor_err = ibv_wc_read_vendor_err(cq);
	translate_completion(&stable, extended->readers & ADDRESS_READERS, wc);
	if (wc->status != IBV_WC_SUCCESS)
		return;
	if (extended->readers & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP) {
		wc->timestamp = ibv_wc_read_completion_ts(cq);
		wc->exp_wc_flags |= IBV_EXP_WC_WITH_TIMESTAMP;
	} else if (extended->readers & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK) {
		wc->timestamp = ibv_wc_read_completion_wallclock_ns(cq);
		wc->exp_wc_flags |= IBV_EXP_WC_WITH_TIMESTAMP;
	}
	if (stable.opcode == IBV_WC_TM_RECV) {
		struct ibv_wc_tm_info info;

		ibv_wc_read_tm_info(cq, &info);
		wc->tm_info.tag = info.tag;
		wc->tm_info.priv = info.priv;
	}
}

static int poll_extended(const struct extended_cq *extended, int wanted, void *array, uint32_t size)
{
	struct ibv_poll_cq_attr attr = { 0 };
	int result = ibv_start_poll(extended->cq, &attr);
	int count = 0;

	if (result)
		return result == ENOENT
			       ? 0
			       : -stable_failed(extended->cq->context, "ibv_start_poll", result);
	do {
		struct ibv_exp_wc wc;

		read_completion(extended, &wc);
		store(array, count++, size, &wc);
	} while (count < wanted && !ibv_next_poll(extended->cq));
	ibv_end_poll(extended->cq);
	return count;
}

int fallback_poll_cq(struct ibv_cq *cq, int num_entries, struct ibv_exp_wc *wc, uint32_t wc_size)
{
	const struct extended_cq *extended = NULL;

	if (unlikely(wc_size < sizeof(struct ibv_wc)))
		return -require(cq->context, false, "wc_size is below the size of struct ibv_wc");
	if (unlikely(num_entries <= 0))
		return 0;
	if (unlikely(exp_context_of(cq->context)->has_extended_cqs))
		extended = object_state_find(cq->context, cq, &extended_owner);
	return extended ? poll_extended(extended, num_entries, wc, wc_size)
			: poll_plain(cq, num_entries, wc, wc_size);
}
