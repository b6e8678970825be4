/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Reducing the operands of a calculating request. */
#include "transport/calc.h"

#include <endian.h>

#include "memory/transfer.h"

struct operand {
	union {
		uint64_t bits;
		double real;
	};
	uint64_t index;
};

static void reduce(const struct soft_wqe *wqe, struct operand *sum, const struct operand *next)
{
	switch (wqe->calc.op) {
	case IBV_EXP_CALC_OP_ADD:
		if (wqe->calc.type == IBV_EXP_CALC_DATA_TYPE_FLOAT)
			sum->real += next->real;
		else
			sum->bits += next->bits;
		break;
	case IBV_EXP_CALC_OP_MAXLOC:
		if (next->bits > sum->bits || (next->bits == sum->bits && next->index < sum->index))
			*sum = *next;
		break;
	case IBV_EXP_CALC_OP_BAND:
		sum->bits &= next->bits;
		break;
	case IBV_EXP_CALC_OP_BXOR:
		sum->bits ^= next->bits;
		break;
	default:
		sum->bits |= next->bits;
	}
}

static void swap_order(struct operand *operand)
{
	operand->bits = be64toh(operand->bits);
	operand->index = be64toh(operand->index);
}

bool soft_calc(struct soft_qp *qp, const struct soft_wqe *wqe, void *result)
{
	struct soft_context *context = qp->endpoint.context;
	struct soft_sgl sgl = soft_wqe_sgl(qp, wqe);
	struct operand sum = { 0 }, next = { 0 };

	for (uint32_t offset = 0; offset < wqe->calc.length; offset += SOFT_CALC_SLOT) {
		if (wqe->flags & SOFT_INLINED)
			memcpy(&next, (uint8_t *)soft_wqe_data(wqe) + offset, sizeof(next));
		else if (!soft_sgl_transfer_any(&context->keys, sgl, offset, &next, sizeof(next),
						SOFT_LOAD, context->reason))
			return false;
		swap_order(&next);
		if (offset)
			reduce(wqe, &sum, &next);
		else
			sum = next;
	}
	swap_order(&sum);
	memcpy(result, &sum, sizeof(sum));
	return true;
}
