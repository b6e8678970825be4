/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Stands in for stock's <infiniband/verbs.h>, and adds the experimental verbs to it. */

/* No guard: exp/stock.h comes back through here, and through any other copy on the path. */
#ifdef VERBS_EXP_READING_STOCK
#pragma GCC system_header
#include_next <infiniband/verbs.h>
#else
#include <infiniband/verbs_exp.h>
#endif
