/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Turning requests to encode, decode and update into jobs. */
#include "exp/ec/job.h"

#include "exp/check.h"

struct ec_job *ec_job_create(const struct ec_code *code)
{
	size_t blocks = ec_most_blocks(code);
	struct ec_job *job =
		allocate(sizeof(*job) + blocks * (sizeof(*job->sges) + sizeof(*job->blocks)) +
				 ec_most_coefficients(code),
			 "a calculation");

	if (!job)
		return NULL;
	job->sges = (struct ibv_sge *)(job + 1);
	job->blocks = (uint8_t **)(job->sges + blocks);
	job->matrix = (uint8_t *)(job->blocks + blocks);
	return job;
}

static int count_marks(const uint8_t *map, int length)
{
	int marks = 0;

	for (int i = 0; i < length; i++)
		marks += map[i] != 0;
	return marks;
}

static int check_counts(struct ibv_context *context, const struct ibv_exp_ec_mem *mem, int data,
			int code)
{
	if (mem->num_data_sge != data || mem->num_code_sge != code)
		return verbs_exp_refuse(
			context, EINVAL,
			"num_data_sge and num_code_sge are %d and %d, and must be %d and %d",
			mem->num_data_sge, mem->num_code_sge, data, code);
	return require(context, (mem->data_blocks || !data) && (mem->code_blocks || !code),
		       "data_blocks or code_blocks is NULL");
}

static int list_in_order(struct ibv_context *context, struct ec_job *job,
			 const struct ibv_exp_ec_mem *mem)
{
	int data = job->bases + job->inputs;

	if (check_counts(context, mem, data, job->outputs))
		return EINVAL;
	for (int i = 0; i < data; i++)
		job->sges[i] = mem->data_blocks[i];
	for (int i = 0; i < job->outputs; i++)
		job->sges[data + i] = mem->code_blocks[i];
	return 0;
}

static int describe_decode(struct ibv_context *context, struct ec_job *job,
			   const struct ec_code *code, const struct ec_request *request)
{
	const struct ibv_exp_ec_mem *mem = request->mem;
	int survivors = 0, lost = 0;

	if (require(context, request->erasures && request->decode_matrix,
		    "decoding needs erasures and a decode_matrix") ||
	    check_counts(context, mem, code->k, code->m))
		return EINVAL;
	job->outputs = count_marks(request->erasures, code->k + code->m);
	if (job->outputs > code->m)
		return verbs_exp_refuse(context, EINVAL,
					"erasures marks %d blocks, and m is only %d", job->outputs,
					code->m);
	for (int i = 0; i < code->k + code->m; i++) {
		const struct ibv_sge *sge =
			i < code->k ? &mem->data_blocks[i] : &mem->code_blocks[i - code->k];

		if (request->erasures[i])
			job->sges[code->k + lost++] = *sge;
		else if (survivors < code->k)
			job->sges[survivors++] = *sge;
	}
	memcpy(job->matrix, request->decode_matrix, (size_t)code->k * lost);
	return 0;
}

static int describe_update(struct ibv_context *context, struct ec_job *job,
			   const struct ec_code *code, const struct ec_request *request)
{
	const uint8_t *rows = request->data_updates, *columns = request->code_updates;
	const uint8_t *matrix = code->matrix;
	uint8_t *coefficient = job->matrix;
	int k = code->k, m = code->m, changed = 0;

	if (require(context, rows && columns, "updating needs data_updates and code_updates"))
		return EINVAL;
	for (int row = 0; row < k; row++) {
		if (!rows[row])
			continue;
		changed++;
		for (int column = 0; column < m; column++)
			if (columns[column])
				*coefficient++ = matrix[row * m + column];
	}
	job->outputs = job->bases = count_marks(columns, m);
	job->inputs = 2 * changed;
	return list_in_order(context, job, request->mem);
}

int ec_job_describe(struct ibv_context *context, struct ec_job *job, const struct ec_code *code,
		    const struct ec_request *request)
{
	if (require(context, request->mem && request->mem->block_size > 0,
		    "ec_mem needs a positive block_size"))
		return EINVAL;
	job->length = request->mem->block_size;
	job->bases = 0;
	job->inputs = code->k;
	job->outputs = code->m;
	job->encodes = request->kind == EC_ENCODE;
	if (job->encodes)
		return list_in_order(context, job, request->mem);
	return (request->kind == EC_DECODE ? describe_decode : describe_update)(context, job, code,
										request);
}
