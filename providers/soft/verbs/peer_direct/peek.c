/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Completions that a peer waits for. */
#include <stdlib.h>

#include "verbs/objects.h"
#include "verbs/ops.h"
#include "verbs/peer_direct/direct.h"
#include "verbs/peer_direct/range.h"

#define PEEK_OPS 2
#define NEEDED_CAPS (IBV_EXP_PEER_OP_STORE_DWORD_CAP | IBV_EXP_PEER_OP_POLL_AND_DWORD_CAP)
#define OTHER_POLLS (IBV_EXP_PEER_OP_POLL_NOR_DWORD_CAP | IBV_EXP_PEER_OP_POLL_GEQ_DWORD_CAP)

/* A peek as the peer sees it: it waits until we set the first, and then clears the second. */
struct flags {
	_Atomic uint32_t produced, busy;
};

struct peek {
	struct soft_list member;
	uint32_t entry; /* counted from the CQ's creation */
	uint32_t uses;
};

struct soft_peeks {
	struct soft_cq_observer observer;
	struct soft_cq *cq;
	struct soft_range range; /* the flags of each peek */
	/* By whether its entry is to come, in the CQ, or polled. The first two are in order. */
	struct soft_list coming, present, past;
	struct soft_list spare;
	uint32_t used, capacity;
	struct peek peeks[];
};

static struct soft_peeks *to_peeks(struct soft_cq_observer *observer)
{
	return observer ? container_of(observer, struct soft_peeks, observer) : NULL;
}

static struct flags *flags_of(const struct soft_peeks *peeks, const struct peek *peek)
{
	return (struct flags *)peeks->range.memory + (peek - peeks->peeks);
}

static bool is_busy(const struct soft_peeks *peeks, const struct peek *peek)
{
	return load_acquire(&flags_of(peeks, peek)->busy);
}

/* Entries that a QP's reset or end has removed count as polled, as they do on hardware. */
static uint32_t oldest_entry(const struct soft_cq *cq)
{
	return soft_cq_produced(cq) - soft_cq_count(cq);
}

/* Peeks come mostly in order, so the search starts at the end. */
static void insert(struct soft_list *list, struct peek *peek)
{
	struct soft_list *next = list;

	soft_list_remove(&peek->member);
	while (next->previous != list &&
	       soft_before(peek->entry, container_of(next->previous, struct peek, member)->entry))
		next = next->previous;
	soft_list_append(next, &peek->member);
}

static void announce(struct soft_cq_observer *observer)
{
	struct soft_peeks *peeks = to_peeks(observer);

	soft_list_for_each(peek, &peeks->coming, struct peek, member) {
		if (!soft_before(peek->entry, soft_cq_produced(peeks->cq)))
			return;
		insert(&peeks->present, peek);
		/* The peer may read the message as soon as it sees this. */
		store_release(&flags_of(peeks, peek)->produced, 1);
	}
}

static bool holds_oldest(struct soft_cq_observer *observer)
{
	struct soft_peeks *peeks = to_peeks(observer);
	uint32_t oldest = oldest_entry(peeks->cq);

	soft_list_for_each(peek, &peeks->present, struct peek, member) {
		bool busy = is_busy(peeks, peek);

		if (soft_before(oldest, peek->entry))
			break;
		if (busy && peek->entry == oldest) {
			errno = EBUSY;
			return true;
		}
		soft_list_move(busy ? &peeks->past : &peeks->spare, &peek->member);
	}
	return false;
}

static void reclaim(struct soft_peeks *peeks, struct soft_list *list)
{
	soft_list_for_each(peek, list, struct peek, member)
		if (!is_busy(peeks, peek))
			soft_list_move(&peeks->spare, &peek->member);
}

static struct peek *take_peek(struct soft_peeks *peeks)
{
	if (soft_list_empty(&peeks->spare) && peeks->used < peeks->capacity)
		soft_list_append(&peeks->spare, &peeks->peeks[peeks->used++].member);
	if (soft_list_empty(&peeks->spare)) {
		reclaim(peeks, &peeks->past);
		reclaim(peeks, &peeks->present);
	}
	return soft_list_empty(&peeks->spare) ? NULL
					      : soft_list_first(&peeks->spare, struct peek, member);
}

static int check_has_peer(struct ibv_cq *ibv)
{
	return soft_require(ibv->context, to_cq(ibv)->cq.observer,
			    "the CQ was created without peer_direct_attrs");
}

/* A peek_id holds the peek's place, and how often that has been used. */
static int peer_peek_cq(struct ibv_cq *ibv, struct ibv_exp_peer_peek *request)
{
	struct soft_cq *cq = &to_cq(ibv)->cq;
	struct soft_peeks *peeks = to_peeks(cq->observer);
	SOFT_LOCKED(cq->context);
	bool relative = request->whence == IBV_EXP_PEER_PEEK_RELATIVE;
	uint32_t entry = request->offset + (relative ? oldest_entry(cq) - 1 : 0);
	int error = check_has_peer(ibv)
			    ?: soft_require(ibv->context, request->whence <= IBV_EXP_PEER_PEEK_RELATIVE,
					    "whence is neither ABSOLUTE nor RELATIVE")
			    ?: soft_ops_check_room(ibv->context, request->storage, request->entries,
						   PEEK_OPS);
	struct peer_op_wr *op;
	struct flags *flags;
	struct peek *peek;

	if (error)
		return error;
	if (relative ? request->offset > cq->mask + 1
		     : soft_before(oldest_entry(cq) + cq->mask, entry))
		return verbs_exp_refuse(ibv->context, E2BIG,
					"offset is further ahead than the CQ's %u entries",
					cq->mask + 1);
	peek = take_peek(peeks);
	if (!peek)
		return verbs_exp_refuse(ibv->context, ENOMEM,
					"the CQ has %u peeks that are neither executed nor aborted",
					peeks->capacity);
	flags = flags_of(peeks, peek);
	store_relaxed(&flags->produced, 0);
	store_relaxed(&flags->busy, 1);
	peek->entry = entry;
	insert(&peeks->coming, peek);
	announce(&peeks->observer);

	op = soft_op_on_word(request->storage, IBV_EXP_PEER_OP_POLL_AND_DWORD, &peeks->range,
			     &flags->produced, 1);
	soft_op_on_word(op, IBV_EXP_PEER_OP_STORE_DWORD, &peeks->range, &flags->busy, 0);
	request->entries = PEEK_OPS;
	request->peek_id = (uint64_t)++peek->uses << 32 | (peek - peeks->peeks);
	return 0;
}

static int peer_abort_peek_cq(struct ibv_cq *ibv, struct ibv_exp_peer_abort_peek *request)
{
	struct soft_peeks *peeks = to_peeks(to_cq(ibv)->cq.observer);
	uint32_t place = request->peek_id;
	SOFT_LOCKED(to_cq(ibv)->cq.context);

	if (check_has_peer(ibv) ||
	    soft_require(ibv->context,
			 place < peeks->used &&
				 peeks->peeks[place].uses == request->peek_id >> 32 &&
				 is_busy(peeks, &peeks->peeks[place]),
			 "peek_id names no peek of this CQ that is yet to be executed"))
		return EINVAL;
	store_relaxed(&flags_of(peeks, &peeks->peeks[place])->busy, 0);
	soft_list_move(&peeks->spare, &peeks->peeks[place].member);
	return 0;
}

void soft_peeks_destroy(struct soft_cq_observer *observer)
{
	struct soft_peeks *peeks = to_peeks(observer);

	if (peeks)
		soft_range_close(&peeks->range);
	free(peeks);
}

static int create_peeks(struct ibv_context *ibv, struct soft_cq *cq,
			const struct ibv_exp_peer_direct_attr *peer)
{
	uint32_t capacity = cq->mask + 1;
	struct soft_peeks *peeks;

	/* We need no other poll, but hardware does. */
	if (soft_range_check_peer(ibv, peer, NEEDED_CAPS, "STORE_DWORD or POLL_AND_DWORD") ||
	    soft_require(ibv, peer->caps & OTHER_POLLS,
			 "the peer's caps lack both POLL_NOR_DWORD and POLL_GEQ_DWORD"))
		return EINVAL;
	peeks = calloc(1, sizeof(*peeks) + capacity * sizeof(struct peek));
	if (!peeks)
		return verbs_exp_refuse(ibv, ENOMEM, "no memory for the CQ's peeks");
	peeks->cq = cq;
	peeks->capacity = capacity;
	soft_list_init(&peeks->coming);
	soft_list_init(&peeks->present);
	soft_list_init(&peeks->past);
	soft_list_init(&peeks->spare);
	peeks->observer = (struct soft_cq_observer){ announce, holds_oldest };
	cq->observer = &peeks->observer;
	cq->plain_count = 0;
	return soft_range_open(ibv, &peeks->range, peer, capacity * sizeof(struct flags),
			       IBV_EXP_PEER_DIRECTION_FROM_HCA | IBV_EXP_PEER_DIRECTION_FROM_PEER |
				       IBV_EXP_PEER_DIRECTION_FROM_CPU |
				       IBV_EXP_PEER_DIRECTION_TO_PEER |
				       IBV_EXP_PEER_DIRECTION_TO_CPU);
}

struct ibv_cq *soft_peeks_attach(struct ibv_cq *ibv, const struct ibv_exp_peer_direct_attr *peer)
{
	struct soft_verbs_cq *cq = to_cq(ibv);
	struct soft_context *context = cq->cq.context;
	SOFT_LOCKED(context);

	if (create_peeks(context->ibv, &cq->cq, peer))
		return soft_object_destroy(context->ibv, &cq->object);
	return ibv;
}

void soft_set_peek_ops(struct ibv_context *context)
{
	SOFT_SET_EXP_OPS(context, .drv_exp_peer_peek_cq = peer_peek_cq,
			 .drv_exp_peer_abort_peek_cq = peer_abort_peek_cq);
}
