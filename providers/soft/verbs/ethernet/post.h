/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Building the requests of a raw packet QP. */
#ifndef SOFT_VERBS_ETHERNET_POST_H
#define SOFT_VERBS_ETHERNET_POST_H

#include "verbs/post.h"

/* Turns a request that was started as a send into a frame. */
static inline void soft_wqe_make_frame(struct soft_wqe *wqe, bool checksums)
{
	wqe->opcode = SOFT_FRAME;
	wqe->frame = (typeof(wqe->frame)){ .checksums = checksums };
}

/* Makes that frame a TSO. These return 0 or refuse with an errno value. */
int soft_wqe_make_tso(const struct soft_verbs_qp *qp, struct soft_wqe *wqe, const void *header,
		      uint32_t header_size, uint32_t mss);
/* Checks a frame or a TSO once it has its buffers. */
int soft_wqe_check_frame(const struct soft_verbs_qp *qp, const struct soft_wqe *wqe);

/* ibv_post_send and ibv_exp_post_send. They take the lock. */
int soft_post_frames(struct soft_verbs_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
int soft_post_exp_frames(struct soft_verbs_qp *qp, struct ibv_exp_send_wr *wr,
			 struct ibv_exp_send_wr **bad_wr);

#endif
