/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Peer-direct: another device starts sends and waits for completions through words of plain memory.
 *
 * A QP's trigger holds its send queue back until the peer has stored a doorbell. A CQ's peeks are
 * flags that we raise for the peer, and that it must answer before polling goes on.
 */
#ifndef SOFT_VERBS_PEER_DIRECT_DIRECT_H
#define SOFT_VERBS_PEER_DIRECT_DIRECT_H

#include "transport/cq.h"

/* These take the lock. On failure they refuse, destroy the new object and return NULL. */
struct ibv_qp *soft_trigger_attach(struct ibv_qp *ibv, const struct ibv_exp_peer_direct_attr *peer);
struct ibv_cq *soft_peeks_attach(struct ibv_cq *ibv, const struct ibv_exp_peer_direct_attr *peer);

/* The rest expect it. These three take NULL. */
struct soft_trigger;
void soft_trigger_reset(struct soft_trigger *trigger);
void soft_trigger_destroy(struct soft_trigger *trigger);
void soft_peeks_destroy(struct soft_cq_observer *observer);

#endif
