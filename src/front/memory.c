/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Protection domains and memory regions. */
#include "exp/fallback/fallback.h"
#include "src/core/objects.h"
#include "src/front/front.h"

EXPORT struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	struct ibv_pd *pd =
		fault_due(context, "alloc_pd") ? NULL : SERVER(context, alloc_pd)(context);

	if (pd)
		pd->context = context;
	return pd;
}

EXPORT int ibv_dealloc_pd(struct ibv_pd *pd)
{
	return SERVE_DESTRUCTOR(dealloc_pd, pd);
}

/* Optional access flags are hints, so those that a provider cannot know are dropped. */
static unsigned int known_access(unsigned int access)
{
	return access & ~(IBV_ACCESS_OPTIONAL_RANGE & ~IBV_ACCESS_RELAXED_ORDERING);
}

EXPORT struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				       unsigned int access)
{
	const struct verbs_stable_ops *ops = own_ops(pd->context);
	struct ibv_mr *mr;

	if (fault_due(pd->context, "reg_mr"))
		return NULL;
	if (!ops)
		return ec_region_add(STOCK(ibv_reg_mr_iova2, "1.8")(pd, addr, length, iova, access),
				     iova, access);
	mr = fill_mr(ops->reg_mr(pd, addr, length, iova, known_access(access)), pd);
	if (mr) {
		mr->addr = addr;
		mr->length = length;
	}
	return ec_region_add(mr, iova, access);
}

EXPORT struct ibv_mr *(ibv_reg_mr_iova)(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
					int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, iova, access);
}

EXPORT struct ibv_mr *(ibv_reg_mr)(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}

EXPORT struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
					uint64_t iova, int fd, int access)
{
	if (own_ops(pd->context))
		FAIL_OBJECT(refuse_unsupported(pd->context, __func__));
	return STOCK(ibv_reg_dmabuf_mr, "1.12")(pd, offset, length, iova, fd, access);
}

static int check_rereg(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		       int access)
{
	const char *rule = NULL;

	if (flags & ~IBV_REREG_MR_FLAGS_SUPPORTED)
		rule = "flags has unknown bits";
	else if ((flags & IBV_REREG_MR_CHANGE_TRANSLATION) && (!addr || !length))
		rule = "CHANGE_TRANSLATION needs an addr and a length";
	else if ((flags & IBV_REREG_MR_CHANGE_PD) && (!pd || pd->context != mr->context))
		rule = "CHANGE_PD needs a pd of the region's context";
	else if (access && !(flags & IBV_REREG_MR_CHANGE_ACCESS))
		rule = "access must be 0 without CHANGE_ACCESS";
	return rule ? verbs_exp_refuse(mr->context, EINVAL, "ibv_rereg_mr: %s", rule) : 0;
}

static int rereg_own(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		     int access)
{
	int error;

	if (check_rereg(mr, flags, pd, addr, length, access))
		return IBV_REREG_MR_ERR_INPUT;
	error = own_ops(mr->context)->rereg_mr(mr, flags, pd, addr, length, known_access(access));
	if (error) {
		errno = error;
		return IBV_REREG_MR_ERR_CMD;
	}
	if (flags & IBV_REREG_MR_CHANGE_PD)
		mr->pd = pd;
	if (flags & IBV_REREG_MR_CHANGE_TRANSLATION) {
		mr->addr = addr;
		mr->length = length;
	}
	return 0;
}

EXPORT int ibv_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
			int access)
{
	struct ibv_mr *real = fallback_unwrap_mr(mr);
	struct ec_region old;
	int result;

	if (fault_due(mr->context, "rereg_mr") || fallback_check_rereg(mr, flags, access))
		return IBV_REREG_MR_ERR_INPUT;
	old = ec_region_withdraw(real);
	result = (own_ops(mr->context) ? rereg_own : STOCK(ibv_rereg_mr, "1.1"))(
		real, flags, pd, addr, length, access);
	if (!result || result == IBV_REREG_MR_ERR_DO_FORK_OLD)
		ec_region_change(real, &old, flags, access);
	else
		ec_region_settle(mr->context, &old, false);
	if (real != mr)
		fallback_refresh_wrapper(mr, real);
	return result;
}

EXPORT int ibv_dereg_mr(struct ibv_mr *mr)
{
	struct ibv_mr *real = fallback_unwrap_mr(mr);
	struct ibv_context *context = mr->context;
	struct ec_region old = ec_region_withdraw(real);
	int error = DESTROY_OBJECT(context, mr, real ? SERVE(context, dereg_mr, real) : 0);

	ec_region_settle(context, &old, !error);
	return error;
}

/* Objects of our providers have no kernel handle, so nothing can be imported there. */

EXPORT struct ibv_pd *ibv_import_pd(struct ibv_context *context, uint32_t handle)
{
	if (own_ops(context))
		FAIL_OBJECT(refuse_unsupported(context, __func__));
	return STOCK(ibv_import_pd, "1.10")(context, handle);
}

EXPORT struct ibv_mr *ibv_import_mr(struct ibv_pd *pd, uint32_t handle)
{
	if (own_ops(pd->context))
		FAIL_OBJECT(refuse_unsupported(pd->context, __func__));
	return STOCK(ibv_import_mr, "1.10")(pd, handle);
}

EXPORT struct ibv_dm *ibv_import_dm(struct ibv_context *context, uint32_t handle)
{
	if (own_ops(context))
		FAIL_OBJECT(refuse_unsupported(context, __func__));
	return STOCK(ibv_import_dm, "1.13")(context, handle);
}

EXPORT void ibv_unimport_pd(struct ibv_pd *pd)
{
	if (!own_ops(pd->context))
		DESTROY_OBJECT(pd->context, pd, (STOCK(ibv_unimport_pd, "1.10")(pd), 0));
}

EXPORT void ibv_unimport_mr(struct ibv_mr *mr)
{
	struct ibv_mr *real = fallback_unwrap_mr(mr);

	if (!own_ops(mr->context) && real)
		DESTROY_OBJECT(mr->context, mr, (STOCK(ibv_unimport_mr, "1.10")(real), 0));
}

EXPORT void ibv_unimport_dm(struct ibv_dm *dm)
{
	if (!own_ops(dm->context))
		STOCK(ibv_unimport_dm, "1.13")(dm);
}
