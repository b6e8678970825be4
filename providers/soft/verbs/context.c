/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Opening and closing a context. */
#include "verbs/context.h"

#include "transport/progress.h"
#include "verbs/fault_plan.h"
#include "verbs/fork.h"
#include "verbs/ops.h"
#include "verbs/settings.h"

#define COMPLETION_VECTORS 16

const struct soft_limits soft_device_limits = {
	.objects = { [SOFT_PD] = SOFT_MAX_PD,
		     [SOFT_MR] = SOFT_MAX_MR,
		     [SOFT_MW] = SOFT_MAX_MW,
		     [SOFT_CQ] = SOFT_MAX_CQ,
		     [SOFT_QP] = SOFT_MAX_QP,
		     [SOFT_SRQ] = SOFT_MAX_SRQ,
		     [SOFT_DCT] = SOFT_MAX_DCT,
		     [SOFT_AH] = SOFT_MAX_AH,
		     [SOFT_FLOW] = SOFT_MAX_FLOWS,
		     [SOFT_TABLE] = SOFT_MAX_TABLES,
		     [SOFT_WQ] = SOFT_MAX_WQ,
		     [SOFT_DOMAIN] = SOFT_MAX_DOMAINS,
		     [SOFT_OTHER] = UINT32_MAX },
	.wr = SOFT_MAX_WR,
	.srq_wr = SOFT_MAX_WR,
	.sge = SOFT_MAX_SGE,
	.srq_sge = SOFT_MAX_SGE,
	.cqe = SOFT_MAX_CQE,
	.inline_data = SOFT_MAX_INLINE,
	.rd_atomic = SOFT_MAX_RD_ATOMIC,
	.message = SOFT_MAX_MESSAGE,
	.mr_size = SOFT_MAX_MR_SIZE,
};

static int read_settings(struct soft_device *device, struct ibv_context *ibv)
{
	struct soft_context *transport = to_transport(ibv);
	uint64_t fabric_id, value[SOFT_SETTINGS];
	int error = soft_read_fabric(ibv, &fabric_id);

	/* A bad value is refused now, even if it would be read only later. */
	for (int setting = 0; setting < SOFT_SETTINGS && !error; setting++)
		if (soft_settings[setting].type != VERBS_EXP_SETTING_TEXT)
			error = soft_read_setting(ibv, setting, &value[setting]);
	if (error)
		return error;
	transport->addresses.identity =
		soft_identity_of(fabric_id, device->verbs.device.name, device->ethernet);
	transport->use_direct = value[SOFT_SETTING_DIRECT];
	transport->use_process_vm = value[SOFT_SETTING_PROCESS_VM];
	return 0;
}

static int change_faults(struct ibv_context *ibv, const char *text, bool apply)
{
	struct soft_verbs_context *context = to_verbs_context(ibv);
	struct soft_limits limits = soft_device_limits;
	struct soft_fault_plan plan;
	SOFT_LOCKED(&context->transport);
	int error = soft_fault_plan_parse(ibv, text, &plan, &limits);

	/* A fault that is timed needs the engine. */
	if (!error && plan.count)
		error = soft_context_join(&context->transport);
	if (error || !apply)
		return error;
	context->limits = limits;
	context->transport.max_message = limits.message;
	if (context->transport.joined) {
		soft_progress_settle(&context->transport);
		soft_faults_arm(&context->faults, &plan);
	}
	return 0;
}

static int change_setting(struct ibv_context *ibv, const char *name, const char *value, bool apply)
{
	if (strcmp(name, soft_settings[SOFT_SETTING_FAULTS].name) != 0)
		return 0;
	return change_faults(ibv, value, apply);
}

int soft_init_context(struct soft_device *device, struct ibv_context *ibv)
{
	SOFT_UNCANCELLABLE;
	struct soft_verbs_context *context = to_verbs_context(ibv);
	char faults[VERBS_MAX_ENV_VAL];
	int error = read_settings(device, ibv)
			    ?: verbs_exp_read_text(ibv, &soft_settings[SOFT_SETTING_FAULTS], faults,
						   sizeof(faults));

	if (error)
		return error;
	soft_faults_init(&context->faults, &context->transport);
	soft_list_init(&context->objects);
	soft_list_init(&context->xrc_domains);

	soft_fork_block();
	error = soft_context_open(&context->transport, ibv);
	if (!error)
		soft_fork_track(context);
	soft_fork_unblock();
	if (error)
		return error;
	error = change_faults(ibv, faults, true);
	if (error) {
		soft_uninit_context(&device->verbs, ibv);
		return error;
	}

	verbs_exp_watch_settings(ibv, change_setting);
	/* Programs duplicate this descriptor, and expect it to be one. */
	ibv->cmd_fd = ibv->async_fd;
	ibv->num_comp_vectors = COMPLETION_VECTORS;
#define SET_OPS(file) soft_set_##file##_ops(ibv);
	SOFT_FOR_EACH_OPS_FILE(SET_OPS)
	return 0;
}

/* Objects that use others go before them. Reregistration and binding can defy the order of age. */
static void destroy_objects(struct ibv_context *ibv)
{
	static const enum soft_kind order[] = { SOFT_FLOW,  SOFT_QP, SOFT_TABLE, SOFT_WQ, SOFT_DCT,
						SOFT_SRQ,   SOFT_CQ, SOFT_MW,	 SOFT_MR, SOFT_AH,
						SOFT_OTHER, SOFT_PD, SOFT_DOMAIN };
	struct soft_verbs_context *context = to_verbs_context(ibv);
	SOFT_LOCKED(&context->transport);

	_Static_assert(ARRAY_SIZE(order) == SOFT_KINDS, "every kind has its turn");
	for (size_t turn = 0; turn < ARRAY_SIZE(order); turn++) {
		for (struct soft_list *member = context->objects.previous;
		     context->counts[order[turn]];) {
			struct soft_object *object =
				container_of(member, struct soft_object, member);

			member = member->previous;
			if (object->kind == order[turn])
				soft_object_destroy(ibv, object);
		}
	}
}

void soft_uninit_context(struct verbs_device *device, struct ibv_context *ibv)
{
	SOFT_UNCANCELLABLE;
	struct soft_verbs_context *context = to_verbs_context(ibv);

	(void)device;
	destroy_objects(ibv);
	soft_fork_block();
	soft_list_remove(&context->member);
	soft_context_close(&context->transport);
	soft_fork_unblock();
	soft_arena_destroy(&context->arena);
}
