/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Device memory. It lives in the arena, so peers reach it directly. */
#include <inttypes.h>

#include "memory/copy.h"
#include "verbs/objects.h"
#include "verbs/ops.h"
#include "verbs/settings.h"

/* The stable copies take whole words, as hardware does. */
#define WORD 4
#define MAX_LOG_ALIGNMENT 12

static int check_range(const struct soft_dm *dm, uint64_t offset, size_t length, int error)
{
	if (soft_within(offset, length, 0, dm->length))
		return 0;
	return verbs_exp_refuse(dm->ibv.context, error,
				"%zu bytes at offset %" PRIu64
				" end past the %zu of the device memory",
				length, offset, dm->length);
}

static int check_words(const struct soft_dm *dm, uint64_t offset, size_t length)
{
	return check_range(dm, offset, length, EFAULT)
		       ?: soft_require(dm->ibv.context, (offset | length) % WORD == 0,
				       "the offset and length must be multiples of %d", WORD);
}

static int memcpy_to_dm(struct ibv_dm *dm, uint64_t offset, const void *host, size_t length)
{
	int error = check_words(to_dm(dm), offset, length);

	if (!error)
		soft_copy_ascending((uint8_t *)to_dm(dm)->block->addr + offset, host, length);
	return error;
}

static int memcpy_from_dm(void *host, struct ibv_dm *dm, uint64_t offset, size_t length)
{
	int error = check_words(to_dm(dm), offset, length);

	if (!error)
		soft_copy_ascending(host, (uint8_t *)to_dm(dm)->block->addr + offset, length);
	return error;
}

static int exp_memcpy_dm(struct ibv_exp_dm *exp, struct ibv_exp_memcpy_dm_attr *attr)
{
	struct soft_dm *dm = to_exp_dm(exp);
	uint8_t *device;

	if (check_range(dm, attr->dm_offset, attr->length, EINVAL))
		return EINVAL;
	device = (uint8_t *)dm->block->addr + attr->dm_offset;
	if (attr->memcpy_dir == IBV_EXP_DM_CPY_TO_DEVICE)
		soft_copy_ascending(device, attr->host_addr, attr->length);
	else
		soft_copy_ascending(attr->host_addr, device, attr->length);
	return 0;
}

static void release_dm(struct soft_verbs_context *context, void *object)
{
	struct soft_dm *dm = object;

	if (dm->block)
		soft_arena_free(&context->arena, &context->transport.node, dm->block);
	context->dm_used -= dm->length;
}

static struct soft_dm *create_dm(struct ibv_context *ibv, size_t length)
{
	struct soft_verbs_context *context = to_verbs_context(ibv);
	SOFT_LOCKED(&context->transport);
	struct soft_dm *dm;
	uint64_t size;

	if (soft_read_setting(ibv, SOFT_SETTING_DM_SIZE, &size) ||
	    soft_require(ibv, length, "device memory cannot have length 0") ||
	    soft_check_limit(ibv, "length", length, size))
		return NULL;
	if (context->dm_used + length > size) {
		verbs_exp_refuse(ibv, ENOMEM,
				 "%" PRIu64 " of the %" PRIu64
				 " bytes of device memory are in use; see IBV_SOFT_DM_SIZE",
				 context->dm_used, size);
		return NULL;
	}
	dm = soft_object_create(ibv, SOFT_OTHER, sizeof(*dm), release_dm);
	if (!dm)
		return NULL;
	dm->block = soft_arena_alloc(&context->arena, &context->transport.node, NULL, length);
	if (!dm->block) {
		verbs_exp_refuse(ibv, errno, "cannot allocate device memory: %m");
		return soft_object_destroy(ibv, &dm->object);
	}
	dm->length = length;
	context->dm_used += length;
	dm->ibv = (struct ibv_dm){ ibv, memcpy_to_dm, memcpy_from_dm, IBV_DM_MASK_HANDLE,
				   ++context->next_handle };
	dm->exp.handle = dm->ibv.handle;
	return dm;
}

static struct ibv_dm *alloc_dm(struct ibv_context *ibv, struct ibv_alloc_dm_attr *attr)
{
	struct soft_dm *dm;

	if (soft_require(ibv, !attr->comp_mask, "comp_mask must be 0") ||
	    soft_check_limit(ibv, "log_align_req", attr->log_align_req, MAX_LOG_ALIGNMENT))
		return NULL;
	dm = create_dm(ibv, attr->length);
	return dm ? &dm->ibv : NULL;
}

static struct ibv_exp_dm *exp_alloc_dm(struct ibv_context *ibv, struct ibv_exp_alloc_dm_attr *attr)
{
	struct soft_dm *dm = create_dm(ibv, attr->length);

	return dm ? &dm->exp : NULL;
}

static int free_dm(struct ibv_dm *dm)
{
	return soft_object_destroy_unused(dm->context, &to_dm(dm)->object, "device memory");
}

static int exp_free_dm(struct ibv_exp_dm *dm)
{
	return free_dm(&to_exp_dm(dm)->ibv);
}

struct ibv_mr *soft_reg_dm_mr(struct ibv_pd *pd, struct ibv_dm *ibv_dm, uint64_t offset,
			      size_t length, unsigned int access)
{
	struct ibv_context *ibv = pd->context;
	struct soft_dm *dm = to_dm(ibv_dm);
	SOFT_LOCKED(to_transport(ibv));
	struct soft_mr *mr;

	if (soft_require(ibv, ibv_dm->context == ibv, "the device memory is of another context") ||
	    soft_check_access(ibv, access) ||
	    soft_require(ibv, (access & IBV_ACCESS_ZERO_BASED) && !(access & IBV_ACCESS_ON_DEMAND),
			 "device memory needs IBV_ACCESS_ZERO_BASED, and cannot be on demand") ||
	    check_range(dm, offset, length, EINVAL))
		return NULL;
	mr = soft_mr_create(pd);
	if (!mr)
		return NULL;
	mr->dm = dm;
	dm->object.users++;
	mr->key.view.extent = soft_arena_extent(dm->block);
	mr->key.view.extent.host += offset;
	mr->key.view.extent.offset += offset;
	mr->key.view.length = length;
	mr->key.view.access = access | SOFT_ACCESS_LOCAL_READ;
	return soft_mr_activate(mr, NULL, length);
}

void soft_set_dm_ops(struct ibv_context *context)
{
	SOFT_SET_OPS(context, .alloc_dm = alloc_dm, .free_dm = free_dm,
		     .reg_dm_mr = soft_reg_dm_mr);
	SOFT_SET_EXP_OPS(context, .drv_exp_alloc_dm = exp_alloc_dm, .drv_exp_free_dm = exp_free_dm,
			 .drv_exp_memcpy_dm = exp_memcpy_dm);
}
