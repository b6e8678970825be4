/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Opens, imports and closes contexts. */
#include <fcntl.h>
#include <unistd.h>

#include "compat/legacy.h"
#include "src/core/devices.h"
#include "src/core/stable_ops.h"
#include "src/front/front.h"

static void close_keeping_errno(int fd)
{
	int saved_errno = errno;

	if (fd >= 0)
		close(fd);
	errno = saved_errno;
}

/* Gives the context back to its provider, and then frees the record. */
static void release_own(struct context_record *record)
{
	struct ibv_context *context = record->context;
	struct verbs_device *device = (struct verbs_device *)context->device;
	int provider_fds[] = { record->kernel_fd,
			       record->has_classic_ops ? context->async_fd : -1 };
	int saved_errno = errno;

	pthread_mutex_destroy(&context->mutex);
	if (record->kind == CONTEXT_LEGACY)
		legacy_free_context(context);
	else if (device->uninit_context)
		device->uninit_context(device, context);
	for (size_t i = 0; i < ARRAY_SIZE(provider_fds); i++)
		close_keeping_errno(provider_fds[i]);
	exp_context_destroy(record);
	errno = saved_errno;
}

static struct context_record *init_extended(struct verbs_device *device, int cmd_fd)
{
	struct context_record *record;
	struct ibv_context *context;
	int error;

	if (!HAS_MEMBER(device, uninit_context) || !device->init_context)
		FAIL_OBJECT(verbs_exp_refuse(
			NULL, EINVAL, "%s: the provider left verbs_device.sz or init_context unset",
			device->device.name));
	record = exp_context_create_extended(device);
	if (!record)
		return NULL;
	context = record->context;
	context->cmd_fd = cmd_fd;
	context->async_fd = -1;
	pthread_mutex_init(&context->mutex, NULL);
	error = device->init_context(device, context, cmd_fd);
	if (error) {
		exp_context_destroy(record);
		errno = error == -1 ? errno : abs(error);
		return NULL;
	}
	if (legacy_has_classic_ops(context))
		legacy_adopt_ops(record, context->ops);
	return record;
}

static struct context_record *init_legacy(struct ibv_device *device, int cmd_fd)
{
	struct ibv_context *context = legacy_alloc_context(device, cmd_fd);
	struct ibv_context_ops classic_ops;
	struct context_record *record;

	if (context == LEGACY_WANTS_EXTENSIONS)
		return init_extended((struct verbs_device *)device, cmd_fd);
	if (!context)
		return NULL;
	classic_ops = context->ops;
	record = exp_context_create_apart(CONTEXT_LEGACY, context);
	if (!record) {
		int async_fd = context->async_fd;

		legacy_free_context(context);
		close_keeping_errno(async_fd);
		return NULL;
	}
	pthread_mutex_init(&context->mutex, NULL);
	legacy_adopt_ops(record, classic_ops);
	return record;
}

static struct ibv_context *open_own(const struct own_device *own)
{
	struct context_record *record;
	int cmd_fd = -1;

	if (own->has_kernel) {
		char path[sizeof("/dev/infiniband/") + IBV_SYSFS_NAME_MAX];

		snprintf(path, sizeof(path), "/dev/infiniband/%s", own->device->dev_name);
		cmd_fd = open(path, O_RDWR | O_CLOEXEC);
		if (cmd_fd < 0)
			FAIL_OBJECT(verbs_exp_refuse(NULL, errno, "cannot open %s: %m", path));
	}
	record = own->legacy ? init_legacy(own->device, cmd_fd)
			     : init_extended((struct verbs_device *)own->device, cmd_fd);
	if (!record) {
		close_keeping_errno(cmd_fd);
		return NULL;
	}
	record->kernel_fd = cmd_fd;
	stable_slots_complete(record->context);
	if (exp_context_start(record)) {
		release_own(record);
		return NULL;
	}
	record_publish(record);
	return record->context;
}

/* The block is made now, so that the context's environment is that of this moment. */
static struct ibv_context *adopt_stock(struct ibv_context *context)
{
	int error;

	if (!context || exp_attach_stock(context))
		return context;
	error = errno;
	STOCK(ibv_close_device, "1.1")(context);
	errno = error;
	return NULL;
}

EXPORT struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	const struct own_device *own = own_device_of(device);

	return own ? open_own(own) : adopt_stock(STOCK(ibv_open_device, "1.1")(device));
}

EXPORT struct ibv_context *ibv_import_device(int cmd_fd)
{
	struct ibv_context *context;

	if (is_own_cmd_fd(cmd_fd))
		FAIL_OBJECT(refuse_unsupported(NULL, "ibv_import_device"));
	/* Stock lists devices here, and would take ours for its own. */
	listing_stock_only = true;
	context = STOCK(ibv_import_device, "1.10")(cmd_fd);
	listing_stock_only = false;
	return adopt_stock(context);
}

EXPORT int ibv_close_device(struct ibv_context *context)
{
	struct context_record *record = record_of(context);
	int result;

	if (record)
		exp_context_stop(record);
	if (record && record->kind != CONTEXT_STOCK) {
		record_withdraw(record);
		release_own(record);
		return 0;
	}
	/* Memory that we allocated for regions stays mapped until the device has let go of it. */
	result = STOCK(ibv_close_device, "1.1")(context);
	if (record)
		exp_context_destroy(record);
	return result;
}
