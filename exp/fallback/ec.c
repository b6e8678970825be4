/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Fallbacks for erasure coding, which exp/ec/ computes on the CPU. */
#include "exp/check.h"
#include "exp/ec/calc.h"
#include "exp/fallback/fallback.h"

#define ENCODE(mem) (&(struct ec_request){ .kind = EC_ENCODE, .mem = (mem) })
#define DECODE(mem, lost, matrix)                                                                  \
	(&(struct ec_request){                                                                     \
		.kind = EC_DECODE, .mem = (mem), .erasures = (lost), .decode_matrix = (matrix) })
#define UPDATE(mem, data, code)                                                                    \
	(&(struct ec_request){                                                                     \
		.kind = EC_UPDATE, .mem = (mem), .data_updates = (data), .code_updates = (code) })

static struct ec_calc *to_calc(struct ibv_exp_ec_calc *calc)
{
	return container_of(calc, struct ec_calc, public);
}

/* Callers rely on every member being read, whatever comp_mask says. */
static int check_code(struct ibv_context *context, const struct ibv_exp_ec_calc_init_attr *attr)
{
	int w = attr->w;

	if (require(context, w == 1 || w == 2 || w == 4 || w == 8, "w must be 1, 2, 4 or 8") ||
	    require(context,
		    attr->k > 0 && attr->m > 0 && attr->k <= EC_MAX_BLOCKS &&
			    attr->m <= EC_MAX_BLOCKS,
		    "k and m must be from 1 to 255") ||
	    require(context, attr->k + attr->m <= 1 << w, "k + m must be at most 2^w") ||
	    require(context, attr->max_data_sge == attr->k && attr->max_code_sge == attr->m,
		    "max_data_sge must be k, and max_code_sge must be m") ||
	    require(context, attr->encode_matrix, "encode_matrix is NULL"))
		return EINVAL;
	if (attr->max_inflight_calcs > EC_MAX_INFLIGHT)
		return verbs_exp_refuse(context, EINVAL,
					"max_inflight_calcs is above the limit of %d",
					EC_MAX_INFLIGHT);
	if (!(ec_fields() >> (w - 1) & 1))
		return verbs_exp_refuse(context, EOPNOTSUPP,
					"w must be 8, as ISA-L has no vector kernels for this CPU");
	return 0;
}

struct ibv_exp_ec_calc *fallback_alloc_ec_calc(struct ibv_pd *pd,
					       struct ibv_exp_ec_calc_init_attr *attr)
{
	struct ec_calc *calc = check_code(pd->context, attr) ? NULL : ec_calc_create(pd, attr);

	return calc ? &calc->public : NULL;
}

void fallback_dealloc_ec_calc(struct ibv_exp_ec_calc *calc)
{
	ec_calc_destroy(to_calc(calc));
}

int fallback_ec_encode_sync(struct ibv_exp_ec_calc *calc, struct ibv_exp_ec_mem *mem)
{
	return ec_calc_run(to_calc(calc), ENCODE(mem));
}

int fallback_ec_encode_async(struct ibv_exp_ec_calc *calc, struct ibv_exp_ec_mem *mem,
			     struct ibv_exp_ec_comp *comp)
{
	return ec_calc_submit(to_calc(calc), ENCODE(mem), comp);
}

int fallback_ec_decode_sync(struct ibv_exp_ec_calc *calc, struct ibv_exp_ec_mem *mem,
			    uint8_t *erasures, uint8_t *matrix)
{
	return ec_calc_run(to_calc(calc), DECODE(mem, erasures, matrix));
}

int fallback_ec_decode_async(struct ibv_exp_ec_calc *calc, struct ibv_exp_ec_mem *mem,
			     uint8_t *erasures, uint8_t *matrix, struct ibv_exp_ec_comp *comp)
{
	return ec_calc_submit(to_calc(calc), DECODE(mem, erasures, matrix), comp);
}

int fallback_ec_update_sync(struct ibv_exp_ec_calc *calc, struct ibv_exp_ec_mem *mem,
			    uint8_t *data_updates, uint8_t *code_updates)
{
	return ec_calc_run(to_calc(calc), UPDATE(mem, data_updates, code_updates));
}

int fallback_ec_update_async(struct ibv_exp_ec_calc *calc, struct ibv_exp_ec_mem *mem,
			     uint8_t *data_updates, uint8_t *code_updates,
			     struct ibv_exp_ec_comp *comp)
{
	return ec_calc_submit(to_calc(calc), UPDATE(mem, data_updates, code_updates), comp);
}

int fallback_ec_poll(struct ibv_exp_ec_calc *calc, int count)
{
	if (require(calc->pd->context, to_calc(calc)->polling,
		    "the calculator was made without polling"))
		return -EINVAL;
	return ec_calc_poll(to_calc(calc), count);
}

static int check_stripes(struct ibv_context *context, const struct ibv_exp_ec_stripe *stripes,
			 int count)
{
	bool whole = stripes;

	for (int i = 0; whole && i < count; i++)
		whole = stripes[i].qp && stripes[i].wr;
	return require(context, whole, "every block needs a stripe with a qp and a wr");
}

static int post_stripes(const struct ibv_exp_ec_stripe *stripes, int count)
{
	for (int i = 0; i < count; i++) {
		struct ibv_send_wr *bad;
		int result = ibv_post_send(stripes[i].qp, stripes[i].wr, &bad);

		if (result)
			return stable_failed(stripes[i].qp->context, "ibv_post_send", result);
	}
	return 0;
}

/* The data travels while the code is computed. */
int fallback_ec_encode_send(struct ibv_exp_ec_calc *public, struct ibv_exp_ec_mem *mem,
			    struct ibv_exp_ec_stripe *data_stripes,
			    struct ibv_exp_ec_stripe *code_stripes)
{
	struct ec_calc *calc = to_calc(public);

	return require(calc->context, !calc->polling, "a polling calculator cannot encode and send")
		       ?: check_stripes(calc->context, data_stripes, calc->code.k)
		       ?: check_stripes(calc->context, code_stripes, calc->code.m)
		       ?: ec_calc_settle(calc, ENCODE(mem))
		       ?: post_stripes(data_stripes, calc->code.k)
		       ?: ec_calc_run(calc, ENCODE(mem))
		       ?: post_stripes(code_stripes, calc->code.m);
}
