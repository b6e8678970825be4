/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Getting memory from a peer or the host, and registering it with the peer. */
#include "verbs/peer_direct/range.h"

#include <unistd.h>

#include "base/system.h"
#include "verbs/context.h"

int soft_range_check_peer(struct ibv_context *ibv, const struct ibv_exp_peer_direct_attr *peer,
			  uint64_t caps, const char *needs)
{
	return soft_require(ibv,
			    peer && peer->comp_mask == IBV_EXP_PEER_DIRECT_VERSION &&
				    peer->version == 1,
			    "peer_direct_attrs needs comp_mask IBV_EXP_PEER_DIRECT_VERSION and version 1")
		       ?: soft_require(ibv,
				       !peer->buf_alloc == !peer->buf_release &&
					       !peer->register_va == !peer->unregister_va,
				       "the callbacks of peer_direct_attrs come in pairs")
		       ?: soft_require(ibv, (peer->caps & caps) == caps, "the peer's caps lack %s",
				       needs);
}

static int take_peer_memory(struct ibv_context *ibv, struct soft_range *range)
{
	const struct ibv_exp_peer_buf *buffer = range->buffer;

	if (soft_require(ibv,
			 buffer->addr && !((uintptr_t)buffer->addr % sizeof(uint64_t)) &&
				 buffer->length >= range->length,
			 "buf_alloc gave a buffer that is short or unaligned"))
		return EINVAL;
	range->memory = memset(buffer->addr, 0, range->length);
	return 0;
}

int soft_range_open(struct ibv_context *ibv, struct soft_range *range,
		    const struct ibv_exp_peer_direct_attr *peer, size_t length, uint32_t direction)
{
	/* Peers pin and map whole pages. */
	struct ibv_exp_peer_buf_alloc_attr wanted = { .length = soft_align(length, getpagesize()),
						      .dir = direction,
						      .peer_id = peer->peer_id,
						      .alignment = getpagesize() };
	bool is_doorbell = direction == SOFT_DOORBELL_PAGE;

	*range = (struct soft_range){ .peer = peer, .length = wanted.length };
	if (!is_doorbell && peer->buf_alloc)
		range->buffer = peer->buf_alloc(&wanted);
	if (range->buffer && take_peer_memory(ibv, range))
		return EINVAL;
	if (!range->buffer)
		range->memory = soft_sparse_alloc(range->length);
	if (!range->memory)
		return verbs_exp_refuse(ibv, ENOMEM, "no memory to share with the peer");
	/* A peer that registers nothing has our address space. */
	range->target_id = (uintptr_t)range->memory;
	if (peer->register_va)
		range->target_id =
			peer->register_va(range->memory, range->length, peer->peer_id,
					  is_doorbell ? IBV_EXP_PEER_IOMEMORY : range->buffer);
	return soft_require(ibv, range->target_id, "the peer's register_va has failed");
}

void soft_range_close(struct soft_range *range)
{
	if (range->target_id && range->peer->unregister_va)
		range->peer->unregister_va(range->target_id, range->peer->peer_id);
	if (range->buffer)
		range->peer->buf_release(range->buffer);
	else
		soft_sparse_free(range->memory, range->length);
}

int soft_ops_check_room(struct ibv_context *ibv, const struct peer_op_wr *list, uint32_t entries,
			uint32_t needed)
{
	uint32_t count = 0;

	for (; list && count < entries && count < needed; list = list->next)
		count++;
	if (count == needed)
		return 0;
	return verbs_exp_refuse(ibv, ENOSPC, "storage has room for %u operations, and needs %u",
				count, needed);
}

struct peer_op_wr *soft_op_on_word(struct peer_op_wr *op, enum ibv_exp_peer_op type,
				   const struct soft_range *range, const void *word, uint64_t data)
{
	size_t offset = (const uint8_t *)word - (const uint8_t *)range->memory;

	op->type = type;
	if (type == IBV_EXP_PEER_OP_STORE_QWORD)
		op->wr.qword_va = (typeof(op->wr.qword_va)){ data, range->target_id, offset };
	else
		op->wr.dword_va = (typeof(op->wr.dword_va)){ data, range->target_id, offset };
	return op->next;
}
