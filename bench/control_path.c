/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Times the set-up verbs, each together with the call that undoes it. */
#include "host.h"
#include "runners.h"

struct fixture {
	struct host host;
	struct ibv_cq *cq;
	struct ibv_qp *partner;
	void *buffer;
	size_t length;
};

static void open_and_close(void *state, uint64_t count)
{
	struct ibv_device *device = state;

	while (count--) {
		struct ibv_context *context = CREATE(ibv_open_device(device));

		TRY(ibv_close_device(context));
	}
}

static void open_and_use(void *state, uint64_t count)
{
	struct ibv_device *device = state;

	while (count--) {
		struct ibv_context *context = CREATE(ibv_open_device(device));

		TRY(ibv_dealloc_pd(CREATE(ibv_alloc_pd(context))));
		TRY(ibv_close_device(context));
	}
}

static void connect_and_destroy(void *state, uint64_t count)
{
	const struct fixture *fixture = state;

	while (count--) {
		struct ibv_qp *qp = host_create_rc(&fixture->host, fixture->cq, SMALL_QP_DEPTH);

		host_connect(&fixture->host, qp, &fixture->host.address, fixture->partner->qp_num);
		TRY(ibv_destroy_qp(qp));
	}
}

static void register_and_deregister(void *state, uint64_t count)
{
	const struct fixture *fixture = state;

	while (count--) {
		struct ibv_mr *mr = CREATE(ibv_reg_mr(fixture->host.pd, fixture->buffer,
						      fixture->length, FULL_ACCESS));

		TRY(ibv_dereg_mr(mr));
	}
}

double run_control_path(const struct run *run, unsigned rank)
{
	struct fixture fixture = {
		.host = host_open(run->work, rank),
		.buffer = map_buffer(run->work->size),
		.length = run->work->size,
	};
	double time;

	if (run->work->op <= OP_FIRST_USE) {
		/* The list keeps the device alive, while no context keeps it warm. */
		struct ibv_device **list = CREATE(ibv_get_device_list(NULL));
		struct ibv_device *device = fixture.host.context->device;

		host_close(&fixture.host);
		time = team_time(run->work->op == OP_OPEN ? open_and_close : open_and_use, device,
				 1);
		ibv_free_device_list(list);
		return time;
	}
	fixture.cq = CREATE(ibv_create_cq(fixture.host.context, SMALL_QP_DEPTH, NULL, NULL, 0));
	fixture.partner = host_create_rc(&fixture.host, fixture.cq, SMALL_QP_DEPTH);
	time = team_time(run->work->op == OP_CONNECT ? connect_and_destroy
						     : register_and_deregister,
			 &fixture, 1);
	host_close(&fixture.host);
	return time;
}
