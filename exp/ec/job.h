/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* One calculation, checked and in one form: blocks, and a matrix that maps some to the others. */
#ifndef EXP_EC_JOB_H
#define EXP_EC_JOB_H

#include "exp/ec/ec.h"

struct ec_code {
	int k, m;
	uint8_t *matrix;
};

/* What the caller passed. Encoding has no maps, decoding has erasures, and updating the others. */
struct ec_request {
	enum {
		EC_ENCODE,
		EC_DECODE,
		EC_UPDATE
	} kind;
	const struct ibv_exp_ec_mem *mem;
	const uint8_t *erasures, *decode_matrix;
	const uint8_t *data_updates, *code_updates;
};

struct ec_job {
	struct ec_job *next;
	struct ibv_exp_ec_comp *comp;
	enum ibv_exp_ec_status status;

	/* Its blocks, in this order. An update adds to the outputs' bases; other jobs have none. */
	int bases, inputs, outputs;
	int length;
	struct ibv_sge *sges;
	uint8_t **blocks; /* where they are, once that has been looked up */
	uint8_t *matrix;
	bool encodes; /* the matrix is the code's own, and is not filled in */
};

static inline int ec_job_blocks(const struct ec_job *job)
{
	return job->bases + job->inputs + job->outputs;
}

/* An update of everything has the most of both. */
static inline size_t ec_most_blocks(const struct ec_code *code)
{
	return 2 * (size_t)(code->k + code->m);
}

static inline size_t ec_most_coefficients(const struct ec_code *code)
{
	return (size_t)code->k * code->m;
}

/* With room for any request on @code, in one allocation. Refuses and returns NULL. */
struct ec_job *ec_job_create(const struct ec_code *code);

/* Copies all that the job needs from @request. Returns 0, or refuses with EINVAL. */
int ec_job_describe(struct ibv_context *context, struct ec_job *job, const struct ec_code *code,
		    const struct ec_request *request);

#endif
