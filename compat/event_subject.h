/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Which member of an asynchronous event's element is valid. */
#ifndef COMPAT_EVENT_SUBJECT_H
#define COMPAT_EVENT_SUBJECT_H

#include <infiniband/verbs.h>

enum event_subject {
	EVENT_OF_PORT, /* or of the whole device */
	EVENT_OF_CQ,
	EVENT_OF_QP,
	EVENT_OF_SRQ,
	EVENT_OF_NEWER_OBJECT,
};

static inline enum event_subject event_subject(enum ibv_event_type type)
{
	switch (type) {
	case IBV_EVENT_CQ_ERR:
		return EVENT_OF_CQ;
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
	case IBV_EVENT_COMM_EST:
	case IBV_EVENT_SQ_DRAINED:
	case IBV_EVENT_PATH_MIG:
	case IBV_EVENT_PATH_MIG_ERR:
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		return EVENT_OF_QP;
	case IBV_EVENT_SRQ_ERR:
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		return EVENT_OF_SRQ;
	case IBV_EVENT_WQ_FATAL:
	case IBV_EXP_EVENT_DCT_KEY_VIOLATION:
	case IBV_EXP_EVENT_DCT_ACCESS_ERR:
	case IBV_EXP_EVENT_DCT_REQ_ERR:
		return EVENT_OF_NEWER_OBJECT;
	default:
		return EVENT_OF_PORT;
	}
}

#endif
