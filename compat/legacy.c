/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Turns a classic provider's tables into a context of ours. */
#include <infiniband/driver.h>

#include "compat/classic.h"
#include "compat/legacy.h"
#include "src/core/devices.h"

EXPORT void ibv_register_driver(const char *name, ibv_driver_init_func init_func)
{
	driver_register_legacy(name, init_func);
}

struct ibv_context *legacy_alloc_context(struct ibv_device *device, int cmd_fd)
{
	struct ibv_context *context;

	errno = 0;
	context = device->ops.alloc_context(device, cmd_fd);
	if (!context)
		FAIL_OBJECT(verbs_exp_refuse(NULL, errno ?: ENODEV, "%s: alloc_context failed",
					     device->name));
	if (context != LEGACY_WANTS_EXTENSIONS) {
		context->device = device;
		context->cmd_fd = cmd_fd;
		context->abi_compat = NULL;
		/* A provider with no events leaves this 0, and we must not close stdin. */
		if (context->async_fd <= 0)
			context->async_fd = -1;
	}
	return context;
}

void legacy_free_context(struct ibv_context *context)
{
	struct ibv_device_ops ops = context->device->ops;
	int saved_errno = errno;

	if (ops.free_context)
		ops.free_context(context);
	errno = saved_errno;
}

bool legacy_has_classic_ops(const struct ibv_context *context)
{
	return context->ops._compat_alloc_pd != NULL;
}

static int adapt_query_device(struct ibv_context *context, struct ibv_device_attr_ex *attr)
{
	return classic_ops_of(context).query_device(context, &attr->orig_attr);
}

static struct ibv_mr *adapt_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				   unsigned int access)
{
	if (iova != (uintptr_t)addr)
		FAIL_OBJECT(verbs_exp_refuse(pd->context, EOPNOTSUPP,
					     "a legacy provider needs iova to equal addr"));
	return classic_ops_of(pd->context)
		.reg_mr(pd, addr, length, (int)(access & ~IBV_ACCESS_OPTIONAL_RANGE));
}

static int adapt_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr,
			  size_t length, unsigned int access)
{
	return classic_ops_of(mr->context)
		.rereg_mr(mr, flags, pd, addr, length, (int)(access & ~IBV_ACCESS_OPTIONAL_RANGE));
}

void legacy_adopt_ops(struct context_record *record, struct ibv_context_ops ops)
{
	struct ibv_context *context = record->context;
	struct verbs_stable_ops stable = { .sz = sizeof(stable) };
	struct classic_context_ops classic;

	record->classic_ops = ops;
	record->has_classic_ops = true;
	classic = classic_ops_of(context);

#define TAKE(op, prefix) stable.op = classic.op;
#define ADAPT(op, prefix) stable.op = classic.op ? adapt_##op : NULL;
	FOR_EACH_CLASSIC_OP(TAKE, ADAPT)
	verbs_exp_set_ops(context, &stable);
	verbs_exp_set_ops(context, &classic_event_ops);
	verbs_exp_set_ops(context, &classic_sysfs_ops);
}
