/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Tag matching. A shared queue has a list of tagged buffers, and the RC QPs that use it match the
 * header of each message against that list. Their send queues belong to the device, which uses them
 * to read the data of a rendezvous and to say that it is finished.
 */
#ifndef SOFT_TRANSPORT_TAGS_TAGS_H
#define SOFT_TRANSPORT_TAGS_TAGS_H

#include <infiniband/tm_types.h>

#include "transport/request.h"

/* A read, the message that follows it, and the completion. */
#define SOFT_RENDEZVOUS_REQUESTS 3

struct soft_rendezvous {
	struct ibv_tmh tmh;
	struct ibv_rvh rvh;
};

struct soft_tag {
	struct soft_list member; /* of one of the SRQ's lists, or of its receiver's */
	uint64_t tag, mask;
	uint64_t wr_id;
	struct ibv_sge sge;
	uint32_t handle; /* its index, below a count of its uses */
	bool listed;	 /* it has been neither matched nor deleted */
};

struct soft_tags {
	struct soft_list active; /* oldest first */
	/* Added while software had yet to see an unexpected message, which might be theirs. */
	struct soft_list suspended;
	struct soft_list spare;
	uint32_t unexpected, handled; /* messages that were completed, and that software has seen */
	uint32_t arriving;	      /* unexpected messages that are not yet whole */
	/* Counters of operations. Each is at least the next. */
	uint32_t posted, reported, freed;
	uint32_t max_ops, max_tags;
	struct soft_tag entries[];
};

/* A QP's side of it. */
struct soft_tag_receiver {
	struct soft_tags *tags;
	struct soft_list fetching; /* the tags of its rendezvous, oldest first */
	/* The message at hand. It has a tag if it was matched, and an SRQ buffer if not. */
	struct soft_tag *tag;
	struct ibv_tmh header;
	uint32_t filled;
	bool unexpected;
};

/* Returns NULL if memory is short. free() destroys it, once it has no receivers. */
struct soft_tags *soft_tags_create(uint32_t max_tags, uint32_t max_ops);

/* The oldest active entry that agrees with @value, taken off the list; or NULL. */
struct soft_tag *soft_tags_match(struct soft_tags *tags, uint64_t value);
void soft_tags_recycle(struct soft_tags *tags, struct soft_tag *tag);

/* Carries out one operation on the tags of @srq. Returns 0, or refuses with an errno value. */
int soft_tags_operate(struct soft_tags *tags, struct soft_endpoint *srq, struct ibv_ops_wr *wr);
/* Whether software has fallen so far behind that it should report its count. */
bool soft_tags_need_report(const struct soft_tags *tags);

enum soft_verdict soft_tags_receive(struct soft_request *request);

/* One of the requests of a rendezvous has failed, or its last has been reached. */
void soft_rendezvous_end(struct soft_qp *qp, const struct soft_wqe *wqe, enum ibv_wc_status status);
/* The QP has failed, and its send queue has been flushed. */
void soft_tags_flush(struct soft_qp *qp);
/* Call before a reset or destruction removes the QP's completions. Its matched tags get none. */
void soft_tags_forget(struct soft_endpoint *endpoint);

uint64_t soft_tags_detail_exp(const struct soft_cqe *cqe, struct ibv_exp_wc *wc, uint32_t size);

#endif
