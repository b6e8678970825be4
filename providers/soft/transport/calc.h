/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The reduction that a request with IBV_EXP_SEND_WITH_CALC sends in place of its operands. */
#ifndef SOFT_TRANSPORT_CALC_H
#define SOFT_TRANSPORT_CALC_H

#include "transport/qp.h"

/* Writes one slot to @result. Returns false if an operand cannot be read. */
bool soft_calc(struct soft_qp *qp, const struct soft_wqe *wqe, void *result);

#endif
