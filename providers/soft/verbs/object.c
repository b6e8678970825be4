/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What all objects have in common: limits, users, and their end at close. */
#include <inttypes.h>
#include <stdlib.h>

#include "verbs/context.h"

void *soft_object_create(struct ibv_context *ibv, enum soft_kind kind, size_t size,
			 void (*release)(struct soft_verbs_context *context, void *object))
{
	static const char *const limit_names[SOFT_KINDS] = {
		[SOFT_PD] = "max_pd",
		[SOFT_MR] = "max_mr",
		[SOFT_MW] = "max_mw",
		[SOFT_CQ] = "max_cq",
		[SOFT_QP] = "max_qp",
		[SOFT_SRQ] = "max_srq",
		[SOFT_DCT] = "max_dct",
		[SOFT_AH] = "max_ah",
		[SOFT_FLOW] = "its limit on flow rules",
		[SOFT_TABLE] = "max_rwq_indirection_tables",
		[SOFT_WQ] = "max_wq_type_rq",
		[SOFT_DOMAIN] = "max_ctx_res_domain",
		[SOFT_OTHER] = "its limit",
	};
	struct soft_verbs_context *context = to_verbs_context(ibv);
	struct soft_object *object;

	if (soft_device_is_dead(&context->transport)) {
		verbs_exp_refuse(ibv, EIO,
				 "the device has had a fatal error, as IBV_SOFT_FAULTS asks");
		return NULL;
	}
	if (context->counts[kind] >= context->limits.objects[kind]) {
		verbs_exp_refuse(ibv, ENOMEM, "the context has reached %s, %u", limit_names[kind],
				 context->limits.objects[kind]);
		return NULL;
	}
	if (soft_context_join(&context->transport))
		return NULL;
	object = calloc(1, size);
	if (!object) {
		verbs_exp_refuse(ibv, ENOMEM, "no memory for the object");
		return NULL;
	}
	object->kind = kind;
	object->release = release;
	soft_list_append(&context->objects, &object->member);
	context->counts[kind]++;
	return object;
}

void *soft_object_destroy(struct ibv_context *ibv, struct soft_object *object)
{
	SOFT_UNCANCELLABLE;
	struct soft_verbs_context *context = to_verbs_context(ibv);
	int saved_errno = errno;

	soft_list_remove(&object->member);
	context->counts[object->kind]--;
	if (object->release)
		object->release(context, object);
	free(object);
	errno = saved_errno;
	return NULL;
}

int soft_object_check_unused(struct ibv_context *ibv, const struct soft_object *object,
			     const char *name)
{
	if (!object->users)
		return 0;
	return verbs_exp_refuse(ibv, EBUSY, "the %s is still in use, %u times over", name,
				object->users);
}

int soft_object_destroy_unused(struct ibv_context *ibv, struct soft_object *object,
			       const char *name)
{
	SOFT_LOCKED(to_transport(ibv));
	int error = soft_object_check_unused(ibv, object, name);

	if (!error)
		soft_object_destroy(ibv, object);
	return error;
}

int soft_check_limit(struct ibv_context *ibv, const char *field, uint64_t value, uint64_t limit)
{
	return soft_require(ibv, value <= limit, "%s is %" PRIu64 ", above the limit of %" PRIu64,
			    field, value, limit);
}

int soft_check_port(struct ibv_context *ibv, uint32_t port)
{
	return soft_require(ibv, port >= 1 && port <= SOFT_PORTS, "the device has no port %u",
			    port);
}
