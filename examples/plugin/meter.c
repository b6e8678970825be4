/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A preview plug-in: counts each watched QP's traffic, and can cap the size of messages. */
#include <inttypes.h>
#include <stdatomic.h>
#include <rdma/ib_user_ioctl_verbs.h>

#include <infiniband/driver_exp.h>

#include "meter.h"

struct counters {
	_Atomic uint64_t requests;
	_Atomic uint64_t bytes;
};

static const struct verbs_exp_plugin meter;

static const struct verbs_exp_setting max_message = {
	.name = "METER_MAX_MESSAGE",
	.type = VERBS_EXP_SETTING_SIZE,
	.default_value = "2G",
	.takes_effect = "at open",
	.help = "Refuse a list of requests if one is longer than this",
	.min = 1,
};

static int attach(struct ibv_context *context, void **state)
{
	uint64_t *limit = malloc(sizeof(*limit));
	int error = limit ? verbs_exp_read_number(context, &max_message, limit) : ENOMEM;

	if (error)
		free(limit);
	else
		*state = limit;
	return error;
}

static void detach(struct ibv_context *context, void *state)
{
	(void)context;
	free(state);
}

static void release_counters(void *state, void *counters)
{
	(void)state;
	free(counters);
}

static uint64_t length_of(const struct ibv_exp_send_wr *wr)
{
	uint64_t length = 0;

	for (int i = 0; i < wr->num_sge; i++)
		length += wr->sg_list[i].length;
	return length;
}

static int post_send(struct ibv_qp *qp, struct ibv_exp_send_wr *wr, struct ibv_exp_send_wr **bad_wr)
{
	struct counters *counters = verbs_exp_object_state(qp->context, &meter, qp);
	const uint64_t *limit = verbs_exp_plugin_state(qp->context, &meter);
	int error;

	for (const struct ibv_exp_send_wr *each = wr; each; each = each->next) {
		if (length_of(each) > *limit) {
			*bad_wr = wr;
			return verbs_exp_refuse(qp->context, EMSGSIZE,
						"request %" PRIu64 " exceeds %s", each->wr_id,
						max_message.name);
		}
	}
	error = verbs_exp_plugin_next(qp->context, &meter)->drv_exp_post_send(qp, wr, bad_wr);
	for (; counters && wr && !(error && wr == *bad_wr); wr = wr->next) {
		counters->requests++;
		counters->bytes += length_of(wr);
	}
	return error;
}

static int watch(struct ibv_qp *qp)
{
	struct counters *counters = calloc(1, sizeof(*counters));
	int error =
		counters ? verbs_exp_set_object_state(qp->context, &meter, qp, counters) : ENOMEM;

	if (error)
		free(counters);
	return error;
}

static int read_counters(struct ibv_qp *qp, struct meter_reading *reading)
{
	struct counters *counters = verbs_exp_object_state(qp->context, &meter, qp);

	if (!counters)
		return verbs_exp_refuse(qp->context, EINVAL, "QP %u is not watched", qp->qp_num);
	*reading = (struct meter_reading){ counters->requests, counters->bytes };
	return 0;
}

static const struct verbs_exp_match matches[] = { { .name = "soft_*" },
						  { .driver_id = RDMA_DRIVER_RXE },
						  { 0 } };
static const struct verbs_exp_drv_ops ops = { .sz = sizeof(ops), .drv_exp_post_send = post_send };
static const struct meter_verbs verbs = { .watch = watch, .read = read_counters };
static const struct verbs_exp_vendor_intf interfaces[] = {
	{ .vendor_guid = METER_VENDOR_GUID, .intf = METER_INTF, .table = &verbs },
	{ 0 },
};

static const struct verbs_exp_plugin meter = {
	.sz = sizeof(meter),
	.name = "meter",
	.matches = matches,
	.ops = &ops,
	.attach = attach,
	.detach = detach,
	.release_object = release_counters,
	.settings = &max_message,
	.setting_count = 1,
	.interfaces = interfaces,
};

__attribute__((constructor)) static void register_meter(void)
{
	verbs_exp_register_plugin(&meter);
}
