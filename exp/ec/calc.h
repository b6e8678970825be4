/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A calculator: runs jobs in the order of their submission, and reports the queued ones. */
#ifndef EXP_EC_CALC_H
#define EXP_EC_CALC_H

#include "exp/ec/field.h"
#include "exp/ec/regions.h"

struct ec_calc {
	struct ibv_exp_ec_calc public;
	struct ibv_context *context;
	struct ec_code code;
	uint32_t max_inflight;
	bool polling;
	struct ec_calc *next; /* under the library lock */

	/* Held while a job runs, and taken before the other. It covers this group. */
	pthread_mutex_t engine;
	struct ec_tables encoding, recent;
	uint8_t *recent_matrix;
	uint8_t *spare;
	struct ec_job *own_job; /* of the synchronous call */
	struct ec_region_cache cache;

	pthread_mutex_t queue_lock;
	pthread_cond_t queued;
	/* Jobs that are yet to be reported. Those before @due have run. */
	struct ec_job *oldest, **end;
	struct ec_job *_Atomic due;
	uint32_t inflight;
	unsigned int users; /* a callback may free its calculator */
	atomic_bool has_worker;
	bool closing;
	pthread_t worker;
};

/* @attr has been checked. Refuses and returns NULL. */
struct ec_calc *ec_calc_create(struct ibv_pd *pd, const struct ibv_exp_ec_calc_init_attr *attr);
void ec_calc_destroy(struct ec_calc *calc);

/* These return 0 or refuse. The first two run the queued jobs, and the first then only checks. */
int ec_calc_settle(struct ec_calc *calc, const struct ec_request *request);
int ec_calc_run(struct ec_calc *calc, const struct ec_request *request);
int ec_calc_submit(struct ec_calc *calc, const struct ec_request *request,
		   struct ibv_exp_ec_comp *comp);

/* Runs and reports up to @most queued jobs, and returns how many. */
int ec_calc_poll(struct ec_calc *calc, int most);

#endif
