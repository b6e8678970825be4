/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Lists the open contexts of a software fabric. For the project's own tools; not installed. */
#ifndef SOFT_INSPECT_INSPECT_H
#define SOFT_INSPECT_INSPECT_H

#include <stdbool.h>
#include <stdint.h>

/* A QP, a DC target or an XRC shared queue. Counters run from its last reset, modulo 2^32. */
struct soft_queue_report {
	uint32_t number;
	uint32_t peer; /* the number that it is connected to, or 0 */
	char type[8];  /* RC, UC, UD, XRC, DCI, DCT, XRC_SRQ or RAW */
	char state[8]; /* RESET, INIT, RTR, RTS, SQD, SQE or ERR */
	uint32_t port;
	uint32_t sends_posted, sends_started, sends_completed;
	uint32_t retries, rnr_retries;		 /* of the request that it is stuck on */
	uint32_t receives_posted, receives_used; /* of its SRQ, if it has one */
	uint32_t send_cq_unpolled, recv_cq_unpolled;
	char reason[200]; /* for its error completions, or empty */
};

struct soft_context_report {
	uint32_t node;
	int32_t pid; /* in its own PID namespace */
	/* False if it is stopped, or had no CPU in time. All that follows is then zero. */
	bool answered;
	char program[32];
	char device[64];
	uint32_t pds, mrs, cqs, srqs, qkey_violations;
	uint32_t ports_down; /* bit 0 for port 1 */
	uint32_t queue_count;
};

/* Both pointers last for the call. Strings end in NUL, but may hold any other byte. */
typedef void soft_report_visitor(const struct soft_context_report *context,
				 const struct soft_queue_report *queues, void *argument);

/*
 * Asks every context of the fabric called @name, or with NULL of IBV_SOFT_FABRIC, and waits for up
 * to @timeout_ms in all. Then visits each. Returns 0, or refuses with an errno value.
 */
int verbs_exp_inspect_fabric(const char *name, unsigned int timeout_ms, soft_report_visitor *visit,
			     void *argument);

#endif
