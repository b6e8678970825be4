/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The list of tagged buffers, and the operations on it. */
#include <stdlib.h>

#include "transport/tags/tags.h"

#define INDEX_BITS 16
/* As on mlx5, only the low 16 bits of the counts are compared, and programs keep no more. */
#define LONGEST_LAG 0x3fff

_Static_assert(SOFT_MAX_TAGS <= 1 << INDEX_BITS, "a handle holds an index");

struct soft_tags *soft_tags_create(uint32_t max_tags, uint32_t max_ops)
{
	struct soft_tags *tags = calloc(1, sizeof(*tags) + max_tags * sizeof(*tags->entries));

	if (!tags)
		return NULL;
	soft_list_init(&tags->active);
	soft_list_init(&tags->suspended);
	soft_list_init(&tags->spare);
	tags->max_ops = max_ops;
	tags->max_tags = max_tags;
	for (uint32_t i = 0; i < max_tags; i++) {
		tags->entries[i].handle = i;
		soft_list_append(&tags->spare, &tags->entries[i].member);
	}
	return tags;
}

struct soft_tag *soft_tags_match(struct soft_tags *tags, uint64_t value)
{
	soft_list_for_each(tag, &tags->active, struct soft_tag, member) {
		if ((value ^ tag->tag) & tag->mask)
			continue;
		tag->listed = false;
		soft_list_remove(&tag->member);
		return tag;
	}
	return NULL;
}

/* A new handle keeps a late deletion from hitting the entry's next use. */
void soft_tags_recycle(struct soft_tags *tags, struct soft_tag *tag)
{
	tag->listed = false;
	tag->handle += 1U << INDEX_BITS;
	soft_list_move(&tags->spare, &tag->member);
}

static uint16_t lag(const struct soft_tags *tags)
{
	return tags->unexpected - tags->handled;
}

bool soft_tags_need_report(const struct soft_tags *tags)
{
	return lag(tags) > LONGEST_LAG;
}

static int add(struct soft_tags *tags, struct ibv_context *ibv, struct ibv_ops_wr *wr)
{
	struct soft_tag *tag;

	if (wr->tm.add.num_sge < 0 || wr->tm.add.num_sge > 1)
		return verbs_exp_refuse(ibv, EINVAL, "a tag has %d SGEs, and may have one at most",
					wr->tm.add.num_sge);
	if (soft_list_empty(&tags->spare))
		return verbs_exp_refuse(ibv, ENOMEM, "all of the SRQ's %u tags are in use",
					tags->max_tags);
	tag = soft_list_first(&tags->spare, struct soft_tag, member);
	tag->tag = wr->tm.add.tag;
	tag->mask = wr->tm.add.mask;
	tag->wr_id = wr->tm.add.recv_wr_id;
	tag->sge = wr->tm.add.num_sge ? *wr->tm.add.sg_list : (struct ibv_sge){ 0 };
	tag->listed = true;
	soft_list_move(&tags->suspended, &tag->member);
	wr->tm.handle = tag->handle;
	return 0;
}

static int delete_tag(struct soft_tags *tags, struct ibv_context *ibv, uint32_t handle,
		      enum ibv_wc_status *status)
{
	uint32_t index = handle % (1U << INDEX_BITS);

	if (index >= tags->max_tags)
		return verbs_exp_refuse(ibv, EINVAL, "%#x is no handle of this SRQ", handle);
	if (tags->entries[index].listed && tags->entries[index].handle == handle)
		soft_tags_recycle(tags, &tags->entries[index]);
	else
		*status = IBV_WC_TM_ERR;
	return 0;
}

static void report(struct soft_tags *tags, struct soft_endpoint *srq, struct ibv_wc wc)
{
	struct soft_cqe *cqe = soft_cq_reserve(srq->cq, srq);

	if (!cqe)
		return;
	*cqe = (struct soft_cqe){ .wc = wc,
				  .freed = &tags->freed,
				  .slots = tags->posted - tags->reported,
				  .endpoint = srq };
	tags->reported = tags->posted;
	soft_cq_commit(srq->cq, cqe, false);
}

int soft_tags_operate(struct soft_tags *tags, struct soft_endpoint *srq, struct ibv_ops_wr *wr)
{
	struct ibv_wc wc = { .wr_id = wr->wr_id, .opcode = IBV_WC_TM_SYNC };
	struct ibv_context *ibv = srq->context->ibv;
	int error = 0;

	if (tags->posted - tags->freed == tags->max_ops)
		return verbs_exp_refuse(
			ibv, ENOMEM,
			"max_ops is reached: %u operations keep their slots until a completion is polled",
			tags->max_ops);
	if (wr->opcode == IBV_WR_TAG_ADD) {
		wc.opcode = IBV_WC_TM_ADD;
		error = add(tags, ibv, wr);
	} else if (wr->opcode == IBV_WR_TAG_DEL) {
		wc.opcode = IBV_WC_TM_DEL;
		error = delete_tag(tags, ibv, wr->tm.handle, &wc.status);
	} else if (wr->opcode != IBV_WR_TAG_SYNC) {
		error = verbs_exp_refuse(ibv, EINVAL, "the tag operation's opcode is unknown");
	}
	if (error)
		return error;
	tags->posted++;
	if (wr->flags & IBV_OPS_TM_SYNC)
		tags->handled = wr->tm.unexpected_cnt;
	if (lag(tags) || tags->arriving)
		wc.wc_flags = IBV_WC_TM_SYNC_REQ;
	else
		soft_list_splice(&tags->active, &tags->suspended);
	if (wr->flags & IBV_OPS_SIGNALED)
		report(tags, srq, wc);
	return 0;
}

uint64_t soft_tags_detail_exp(const struct soft_cqe *cqe, struct ibv_exp_wc *wc, uint32_t size)
{
	unsigned int stable = cqe->wc.wc_flags;
	uint64_t flags = (stable & (IBV_WC_WITH_IMM | IBV_WC_WITH_INV)) |
			 (stable & IBV_WC_TM_SYNC_REQ ? IBV_EXP_WC_TM_SYNC_REQ : 0) |
			 (stable & IBV_WC_TM_MATCH ? IBV_EXP_WC_TM_MATCH : 0) |
			 (stable & IBV_WC_TM_DATA_VALID ? IBV_EXP_WC_TM_DATA_VALID : 0);

	if (cqe->wc.opcode >= IBV_WC_TM_ADD)
		wc->exp_opcode = IBV_EXP_WC_TM_ADD + (cqe->wc.opcode - IBV_WC_TM_ADD);
	if (cqe->wc.opcode == IBV_WC_TM_RECV && size >= sizeof(*wc)) {
		wc->tm_info.tag = cqe->details.tagged.tag;
		wc->tm_info.priv = cqe->details.tagged.priv;
	}
	if (cqe->wc.status != IBV_WC_TM_ERR && cqe->wc.status != IBV_WC_TM_RNDV_INCOMPLETE)
		return flags;
	wc->status = IBV_WC_SUCCESS;
	return flags | (cqe->wc.status == IBV_WC_TM_ERR ? IBV_EXP_WC_TM_DEL_FAILED
							: IBV_EXP_WC_TM_RNDV_INCOMPLETE);
}
