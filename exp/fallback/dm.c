/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Fallbacks for device memory. */
#include <inttypes.h>

#include "exp/check.h"
#include "exp/fallback/wrapper.h"

/* Stock's providers copy whole words only. */
#define WORD sizeof(uint32_t)
#define REGION_ACCESS                                                                              \
	(IBV_EXP_ACCESS_LOCAL_WRITE | IBV_EXP_ACCESS_REMOTE_WRITE | IBV_EXP_ACCESS_REMOTE_READ |   \
	 IBV_EXP_ACCESS_REMOTE_ATOMIC)

struct ibv_exp_dm *fallback_alloc_dm(struct ibv_context *context,
				     struct ibv_exp_alloc_dm_attr *attr)
{
	struct ibv_alloc_dm_attr stable = { .length = roundup(attr->length, WORD) };
	struct wrapper *wrapper;
	struct ibv_dm *dm;

	if (require(context, stable.length, "device memory's length is 0, or far too large"))
		return NULL;
	wrapper = wrapper_create(WRAPS_DM);
	if (!wrapper)
		return NULL;
	dm = ibv_alloc_dm(context, &stable);
	if (!wrapper_settle(context, wrapper, dm, "ibv_alloc_dm"))
		return NULL;
	wrapper->length = attr->length;
	wrapper->dm.handle = dm->comp_mask & IBV_DM_MASK_HANDLE ? dm->handle : 0;
	return &wrapper->dm;
}

static int check_range(const struct wrapper *wrapper, uint64_t offset, size_t length)
{
	if (offset <= wrapper->length && length <= wrapper->length - offset)
		return 0;
	return verbs_exp_refuse(wrapper->dm.context, EINVAL,
				"%zu bytes at offset %" PRIu64
				" end past the %zu of the device memory",
				length, offset, wrapper->length);
}

static int copy_tail(struct ibv_dm *dm, uint64_t offset, char *host, size_t length, bool to_device)
{
	char word[WORD];
	int result = ibv_memcpy_from_dm(word, dm, offset, WORD);

	if (result)
		return result;
	if (!to_device) {
		memcpy(host, word, length);
		return 0;
	}
	memcpy(word, host, length);
	return ibv_memcpy_to_dm(dm, offset, word, WORD);
}

int fallback_memcpy_dm(struct ibv_exp_dm *dm, struct ibv_exp_memcpy_dm_attr *attr)
{
	bool to_device = attr->memcpy_dir == IBV_EXP_DM_CPY_TO_DEVICE;
	struct wrapper *wrapper = WRAPPER_OF(dm);
	size_t tail = attr->length % WORD;
	size_t body = attr->length - tail;
	char *host = attr->host_addr;
	int result = 0;

	if (check_range(wrapper, attr->dm_offset, attr->length))
		return EINVAL;
	if (body)
		result = to_device
				 ? ibv_memcpy_to_dm(wrapper->stable, attr->dm_offset, host, body)
				 : ibv_memcpy_from_dm(host, wrapper->stable, attr->dm_offset, body);
	if (tail && !result)
		result = copy_tail(wrapper->stable, attr->dm_offset + body, host + body, tail,
				   to_device);
	return result ? stable_failed(dm->context, "copying device memory", result) : 0;
}

int fallback_free_dm(struct ibv_exp_dm *dm)
{
	return DESTROY_WRAPPED(ibv_free_dm, dm);
}

struct ibv_mr *fallback_reg_dm_mr(struct ibv_exp_reg_mr_in *in)
{
	struct ibv_context *context = in->pd->context;
	struct wrapper *wrapper = wrapper_find(context, WRAPS_DM, in->dm, "dm");
	struct ibv_mr *mr;

	if (!wrapper || check_range(wrapper, (uintptr_t)in->addr, in->length) ||
	    require(context, !(in->exp_access & ~(uint64_t)REGION_ACCESS),
		    "device memory allows only local write and the three remote rights"))
		return NULL;
	mr = ibv_reg_dm_mr(in->pd, wrapper->stable, (uintptr_t)in->addr, in->length,
			   verbs_exp_stable_access(in->exp_access) | IBV_ACCESS_ZERO_BASED);
	if (!mr)
		stable_failed(context, "ibv_reg_dm_mr", errno);
	return mr;
}
