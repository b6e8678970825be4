/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * One end of a connection: a context, a buffer, two CQs and a QP, in this process or another.
 *
 * The fixture's functions work on both kinds. A remote end's process sleeps between them and
 * makes no verbs call, and its verbs objects may be touched only inside end_run().
 */
#ifndef TESTS_SUPPORT_END_H
#define TESTS_SUPPORT_END_H

#include <infiniband/verbs.h>
#include <sys/types.h>

#include "harness.h"

enum transport {
	RC,
	XRC,
	DC,
	UC,
	UD,
	TRANSPORTS
};
/* The transports before this one acknowledge, read and do atomics. */
enum {
	RELIABLE_TRANSPORTS = UC
};

/* How bytes get from the client to the server. All but the first put it in a second process. */
enum way {
	ONE_PROCESS,
	RINGS,
	PROCESS_VM,
	DIRECT,
	WAYS
};
enum memory {
	ORDINARY,
	ALLOCATED,
	ON_DEVICE,
	ON_DEMAND
};
/* The calls that post: ibv_post_send, ibv_exp_post_send or ibv_wr_*. DC has only the second. */
enum api {
	STABLE_API,
	EXP_API,
	BUILDER_API,
	APIS
};

enum {
	REMOTE_RIGHTS = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC,
	ALL_RIGHTS = IBV_ACCESS_LOCAL_WRITE | REMOTE_RIGHTS,
	QKEY = 0x1234abcd,
	GRH_BYTES = 40,
	DEFAULT_DEPTH = 32,
	MAX_SGES = 16,
	MAX_OWNED = 256,
};
#define DC_KEY 0x0123456789abcdefULL

/* A member left zero gets a default that suits most tests. */
struct config {
	const char *device;
	uint8_t port;
	enum way way;
	enum transport transport;
	enum api api;
	enum memory memory;
	size_t size;
	unsigned int extra_rights;
	uint32_t depth;
	int cq_depth;
	uint32_t inline_send, inline_receive;
	bool srq, channel, signal_all, global_route;
	uint32_t create_flags, max_atomic_arg, inline_klms;
};
#define CONFIG(...) (&(const struct config){ __VA_ARGS__ })

/* What one end tells the other. */
struct address {
	uint16_t lid;
	union ibv_gid gid;
	uint32_t qpn, srqn, psn, rkey;
	uint64_t base;
};

struct end {
	struct config config;
	struct address self, target;
	uint32_t lkey;
	struct ibv_qp_cap cap;
	struct ibv_port_attr port;
	struct ibv_device_attr_ex device;
	/* What the buffer should hold. Both start with the same random bytes. */
	uint8_t *model;

	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *send_cq, *recv_cq;
	struct ibv_xrcd *xrcd;
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	struct ibv_exp_dct *dct;
	struct ibv_ah *ah;
	struct ibv_exp_dm *dm;
	struct ibv_mr *mr;
	uint8_t *buffer;

	struct owned {
		int (*destroy)(void *object);
		void *object;
	} owned[MAX_OWNED];
	int owned_count;
	pid_t pid;
	int socket;
};

/* Opens a device by name, and makes a first object so that it joins. The caller closes it. */
struct ibv_context *open_device(const char *name);

/* A context, PD, buffer and CQs with no QP yet. It is closed when the test ends. */
struct end *end_open(const struct config *config, bool remote);
void end_close(struct end *end);
void end_kill(struct end *end);
/* Returns once every thread of the remote end has stopped. */
void end_stop(struct end *end);
void end_resume(struct end *end);
void close_all_ends(void);

/* Calls @step in the process of @end, on a copy of @argument that is then copied back. */
typedef void end_step(struct end *end, void *argument);
void end_run(struct end *end, end_step *step, void *argument, size_t size);
/* The two halves of end_run(), between which a remote end works alongside the test. */
void end_start(struct end *end, end_step *step, void *argument, size_t size);
void end_finish(struct end *end, void *argument, size_t size);
bool end_finished(struct end *end);

/* Evaluates to @object, which must exist, and destroys it when @end closes, newest first. */
#define own(end, object) ((__typeof__(object))end_own(end, made(object), DESTRUCTOR(object)))
/* Destroys an owned object now. After a failure, which it returns, the object stays owned. */
int destroy(struct end *end, void *object);

#define OWNED_KINDS(X)                                                                             \
	X(ibv_pd, ibv_dealloc_pd)                                                                  \
	X(ibv_td, ibv_dealloc_td)                                                                  \
	X(ibv_mr, ibv_dereg_mr)                                                                    \
	X(ibv_mw, ibv_dealloc_mw)                                                                  \
	X(ibv_dm, ibv_free_dm)                                                                     \
	X(ibv_cq, ibv_destroy_cq)                                                                  \
	X(ibv_qp, ibv_destroy_qp)                                                                  \
	X(ibv_ah, ibv_destroy_ah)                                                                  \
	X(ibv_srq, ibv_destroy_srq)                                                                \
	X(ibv_xrcd, ibv_close_xrcd)                                                                \
	X(ibv_comp_channel, ibv_destroy_comp_channel)                                              \
	X(ibv_exp_dm, ibv_exp_free_dm)                                                             \
	X(ibv_exp_dct, ibv_exp_destroy_dct)                                                        \
	X(ibv_exp_res_domain, destroy_res_domain)                                                  \
	X(ibv_exp_mkey_list_container, ibv_exp_dealloc_mkey_list_memory)
#define DECLARE_DESTRUCTOR(type, verb) int destroy_##type(void *object);
OWNED_KINDS(DECLARE_DESTRUCTOR)
#define SELECT_DESTRUCTOR(type, verb) , struct type * : destroy_##type
#define DESTRUCTOR(object) _Generic((object)OWNED_KINDS(SELECT_DESTRUCTOR))
void *end_own(struct end *end, void *object, int (*destructor)(void *object))
	__attribute__((returns_nonnull));

/* Copies the model to the buffer, the buffer to the model, or demands that they are equal. */
void end_store(struct end *end);
void end_load(struct end *end);
#define expect_memory(end) (HERE, check_memory(end))
void check_memory(struct end *end);

/* Notes in the model of @to that bytes of @from should have arrived. */
void model_copy(struct end *to, size_t to_offset, const struct end *from, size_t from_offset,
		size_t length);
uint64_t model_word(const struct end *end, size_t offset);
void model_set_word(struct end *end, size_t offset, uint64_t value);

/* A further region over part of the buffer, in the end's PD or in another. */
struct region {
	size_t offset, length;
	unsigned int rights;
	bool other_pd;
	struct ibv_mr *mr;
	uint32_t lkey, rkey;
};
struct region end_register(struct end *end, struct region region);
void end_deregister(struct end *end, struct ibv_mr *mr);

/* Every group of attributes that ibv_exp_query_device() offers. For a local end. */
struct ibv_exp_device_attr exp_attributes(struct end *end);

#endif
