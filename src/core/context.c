/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Allocates, publishes and frees context records. */
#include <sys/stat.h>

#include "src/core/context.h"
#include "src/core/report.h"
#include "src/core/stable_ops.h"

/* Keeps the low bits of a block's address clear, and a provider's context on a line of its own. */
#define ALIGNMENT 64

__thread struct context_record *unpublished_record;

static struct context_record *own_records;

/* The address @gap bytes past the record is aligned, and @tail bytes follow that address. */
static struct context_record *record_create(size_t prefix, size_t gap, size_t tail)
{
	size_t head = roundup(prefix + sizeof(struct context_record) + gap, ALIGNMENT);
	struct context_record *record;
	void *memory;

	if (tail > SIZE_MAX / 2 || posix_memalign(&memory, ALIGNMENT, head + tail))
		FAIL_OBJECT(verbs_exp_refuse(NULL, ENOMEM, "no memory for a context"));
	memset(memory, 0, head + tail);
	record = record_ending_at((uintptr_t)memory + head - gap);
	record->allocation = memory;
	record->block.sz = sizeof(record->block);
	record->block.venv = (struct verbs_environment *)&record->environment;
	object_table_init(&record->objects);
	if (environment_init(&record->environment) || log_level_init(record)) {
		record_destroy(record);
		return NULL;
	}
	return record;
}

struct context_record *record_create_extended(size_t prefix, struct verbs_device *device)
{
	struct context_record *record = record_create(
		prefix, offsetof(struct verbs_context, context),
		sizeof(struct ibv_context) + MIN(device->size_of_context, SIZE_MAX / 2));
	struct verbs_context *extended;

	if (!record)
		return NULL;
	extended = (struct verbs_context *)(record + 1);
	extended->sz = sizeof(*extended);
	extended->has_comp_mask = VERBS_CONTEXT_EXP;
	extended->context.abi_compat = __VERBS_ABI_IS_EXTENDED;
	extended->context.device = &device->device;
	record->context = &extended->context;
	record->kind = CONTEXT_EXTENDED;
	stable_ops_reset(record);
	stable_slots_install(record->context);
	return record;
}

struct context_record *record_create_apart(size_t prefix, enum context_kind kind,
					   struct ibv_context *context)
{
	struct context_record *record = record_create(prefix, 0, 0);

	if (!record)
		return NULL;
	record->context = context;
	record->kind = kind;
	if (kind == CONTEXT_LEGACY) {
		context->abi_compat = record + 1;
		stable_ops_reset(record);
	}
	return record;
}

void record_publish(struct context_record *record)
{
	if (record->kind == CONTEXT_STOCK) {
		__atomic_store_n(&verbs_get_ctx(record->context)->has_comp_mask,
				 (uintptr_t)(record + 1), __ATOMIC_RELEASE);
		return;
	}
	LINK_FIRST(&own_records, record);
}

void record_withdraw(struct context_record *record)
{
	UNLINK(&own_records, record);
}

void record_destroy(struct context_record *record)
{
	int saved_errno = errno;

	object_table_destroy(&record->objects);
	environment_destroy(&record->environment);
	free(record->allocation);
	errno = saved_errno;
}

bool is_own_cmd_fd(int fd)
{
	struct stat given, own;
	bool found = false;

	if (fstat(fd, &given))
		return false;
	library_lock();
	for (struct context_record *record = own_records; record && !found; record = record->next)
		found = !fstat(record->context->cmd_fd, &own) && own.st_dev == given.st_dev &&
			own.st_ino == given.st_ino;
	library_unlock();
	return found;
}
