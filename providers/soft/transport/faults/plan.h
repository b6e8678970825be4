/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A plan of faults: what IBV_SOFT_FAULTS asks for, parsed. */
#ifndef SOFT_TRANSPORT_FAULTS_PLAN_H
#define SOFT_TRANSPORT_FAULTS_PLAN_H

#include "base/util.h"

#define SOFT_MAX_FAULT_RULES 32

enum soft_fault {
	SOFT_FAULT_SEND,
	SOFT_FAULT_RECV,
	SOFT_FAULT_DROP,
	SOFT_FAULT_DELAY,
	SOFT_FAULT_RNR,
	/* The rest raise events, and can be timed. */
	SOFT_FAULT_PORT_DOWN,
	SOFT_FAULT_QP_FATAL,
	SOFT_FAULT_DEVICE_FATAL,
};

struct soft_fault_rule {
	enum soft_fault fault;
	/* It strikes occasions @first to @last, each with a chance; or, if @timed, @after ns. */
	uint64_t first, last;
	double chance;
	bool timed;
	uint64_t after;

	enum ibv_wc_status status;
	uint64_t duration;
	uint8_t port;
};

struct soft_fault_plan {
	uint64_t seed;
	size_t count;
	struct soft_fault_rule rules[SOFT_MAX_FAULT_RULES];
};

/* Whether rule @index strikes @occasion. That depends on the plan, and on nothing else. */
bool soft_fault_rule_strikes(const struct soft_fault_plan *plan, size_t index, uint64_t occasion);

/* The first rule for @fault that does, or NULL. */
const struct soft_fault_rule *soft_fault_plan_find(const struct soft_fault_plan *plan,
						   enum soft_fault fault, uint64_t occasion);

#endif
