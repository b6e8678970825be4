/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Giving ends their QPs and connecting them, on any transport. */
#ifndef TESTS_SUPPORT_CONNECTION_H
#define TESTS_SUPPORT_CONNECTION_H

#include "end.h"

/* The pair that most tests use. On XRC and DC only the client can post sends. */
extern struct end *client, *server;

enum role {
	INITIATOR,
	TARGET
};

/* The attributes of a connection that tests vary. */
struct link {
	uint8_t timeout, retry_cnt, rnr_retry, min_rnr_timer, rd_atomic;
	unsigned int rights;
};
/* Waits long for a loaded peer, and for ever for a receive. */
extern const struct link patient_link;
/* Gives up on a silent peer within a few tens of milliseconds. */
extern const struct link hasty_link;

/* Opens the client and the server and leaves their QPs in RESET. */
void pair_create(const struct config *config);
/* Brings both to RTS from any state. */
void pair_connect(const struct link *link);
/* Both of the above, from designated initialisers of a struct config. */
#define pair_open(...) (HERE, pair_create(CONFIG(__VA_ARGS__)), pair_connect(&patient_link))

/* Gives the end a new QP, or the DCT that stands for one, on its current CQs and PD. */
void end_create_qp(struct end *end, enum role role);
/* A local end whose QP is in RESET. */
struct end *end_with_qp(const struct config *config);
void connect_ends(struct end *one, struct end *other, const struct link *link);
/* Resets the QP and takes it as far as @state, towards end->target. */
void end_bring_up(struct end *end, const struct link *link, enum ibv_qp_state state);

/* A modification that carries nothing but the state. */
void end_move(struct end *end, enum ibv_qp_state state);
enum ibv_qp_state end_state(struct end *end);
/* A responder may change state a little after its requester has heard of the error. */
#define expect_state(end, state) (HERE, await_state(end, state))
void await_state(struct end *end, enum ibv_qp_state state);

/* The pieces of the above, for tests that make the calls themselves on a local end. */
struct ibv_qp_init_attr_ex qp_init_attributes(const struct end *end, enum role role);
struct ibv_exp_qp_init_attr exp_qp_init_attributes(const struct end *end);
struct ibv_exp_dct_init_attr dct_init_attributes(const struct end *end);
struct ibv_ah_attr path_to_target(const struct end *end);
struct ibv_qp_attr qp_attributes(const struct end *end, const struct link *link,
				 enum ibv_qp_state state);
/* The mask that the step up to INIT, RTR or RTS requires. */
int required_mask(enum ibv_qp_type type, enum ibv_qp_state state);
void end_adopt_qp(struct end *end, struct ibv_qp *qp);

#endif
