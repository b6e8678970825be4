/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Finding the flow rules that a frame matches. Rules that share a mask share one probe of a hash
 * table, so a lookup costs a probe for each distinct mask, however many rules there are.
 */
#ifndef SOFT_TRANSPORT_ETHERNET_RULES_H
#define SOFT_TRANSPORT_ETHERNET_RULES_H

#include "base/list.h"
#include "transport/ethernet/packet.h"

/* The order in which rules get a frame. Those of a normal rule are its priority. */
enum {
	SOFT_RANK_SNIFFER = -1,
	SOFT_RANK_MULTICAST_DEFAULT = UINT16_MAX + 1,
	SOFT_RANK_DEFAULT,
};

struct soft_rule {
	union soft_fields value; /* zero outside the mask */
	int32_t rank;
	uint8_t port;
	bool passes_on; /* rules of later ranks still get the frame */
	bool drops;
	uint32_t flow_tag;
	struct soft_wire *wire;

	struct soft_mask *mask;
	uint64_t hash;
	struct soft_rule *next, **previous; /* in its bucket */
	struct soft_rule *next_match;
};

struct soft_rules {
	struct soft_list masks;
	struct soft_rule **buckets;
	size_t count, bucket_count;
};

void soft_rules_init(struct soft_rules *rules);
/* They have all been removed. */
void soft_rules_destroy(struct soft_rules *rules);

/* Returns false, having changed nothing, if memory is short. */
bool soft_rules_add(struct soft_rules *rules, struct soft_rule *rule,
		    const union soft_fields *mask);
void soft_rules_remove(struct soft_rules *rules, struct soft_rule *rule);

/*
 * The rules that deliver a frame, linked by next_match until the next call. On each port these are
 * the matches up to the first rank that keeps the frame, and of that rank none if one drops it.
 */
struct soft_rule *soft_rules_match(struct soft_rules *rules, const union soft_fields *fields);

#endif
