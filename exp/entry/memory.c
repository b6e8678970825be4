/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Entries of the verbs for regions, windows, keys and device memory. */
#include "exp/entry/entry.h"
#include "exp/fallback/fallback.h"
#include "src/core/objects.h"

/* Stock's optional flags, such as relaxed ordering, use bits that the exp flags leave free. */
#define BASIC_ACCESS (((IBV_EXP_ACCESS_MW_BIND << 1) - 1) | IBV_ACCESS_OPTIONAL_RANGE)
#define EXTRA_ACCESS (IBV_EXP_ACCESS_RESERVED - IBV_EXP_ACCESS_ALLOCATE_MR)

static int check_access(struct ibv_context *context, uint64_t access)
{
	return check_bits(context, "exp_access", access, BASIC_ACCESS | EXTRA_ACCESS)
		       ?: require(context,
				  (access & IBV_EXP_ACCESS_LOCAL_WRITE) ||
					  !(access & (IBV_EXP_ACCESS_REMOTE_WRITE |
						      IBV_EXP_ACCESS_REMOTE_ATOMIC)),
				  "remote write and atomic access need LOCAL_WRITE");
}

static struct ibv_mr *note_host_memory(struct ibv_mr *mr, uint64_t access)
{
	if (!mr || (access & (IBV_EXP_ACCESS_NO_RDMA | IBV_EXP_ACCESS_PHYSICAL_ADDR)))
		return mr;
	return ec_region_add(mr, (uintptr_t)mr->addr, region_access(access));
}

struct ibv_mr *entry_reg_mr(struct ibv_exp_reg_mr_in *in)
{
	struct ibv_context *context = in->pd->context;
	bool allocates = in->exp_access & IBV_EXP_ACCESS_ALLOCATE_MR;
	struct ibv_mr *mr;
	uint32_t flags;

	if (CHECK_MASK(context, in, comp_mask, IBV_EXP_REG_MR_RESERVED))
		return NULL;
	flags = in->comp_mask & IBV_EXP_REG_MR_CREATE_FLAGS ? in->create_flags : 0;
	if (check_bits(context, "create_flags", flags, IBV_EXP_REG_MR_CREATE_CONTIG) ||
	    check_access(context, in->exp_access) ||
	    require(context, !allocates || !in->addr, "ALLOCATE_MR needs addr to be NULL") ||
	    require(context, !allocates || !flags, "ALLOCATE_MR and CONTIG exclude each other") ||
	    require(context, !(in->comp_mask & IBV_EXP_REG_MR_DM) || in->dm,
		    "REG_MR_DM needs a dm") ||
	    require(context,
		    !(in->exp_access & IBV_EXP_ACCESS_RELAXED) ||
			    (in->exp_access & IBV_EXP_ACCESS_ON_DEMAND),
		    "RELAXED needs ON_DEMAND"))
		return NULL;
	mr = fill_mr(RESOLVED(context, reg_mr)(in), in->pd);
	if (!(in->comp_mask & IBV_EXP_REG_MR_DM))
		mr = note_host_memory(mr, in->exp_access);
	if (mr && (allocates || flags))
		in->addr = mr->addr;
	return mr;
}

struct ibv_mr *entry_reg_shared_mr(struct ibv_exp_reg_shared_mr_in *in)
{
	struct ibv_context *context = in->pd->context;

	if (CHECK_MASK(context, in, comp_mask, IBV_EXP_REG_SHARED_MR_RESERVED) ||
	    check_bits(context, "exp_access", in->exp_access, BASIC_ACCESS | EXTRA_ACCESS))
		return NULL;
	return note_host_memory(fill_mr(RESOLVED(context, reg_shared_mr)(in), in->pd),
				in->exp_access);
}

int entry_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		   uint64_t access, struct ibv_exp_rereg_mr_attr *attr)
{
	struct ibv_context *context = mr->context;
	struct ec_region old;
	int error;

	if ((attr && check_bits(context, "comp_mask", attr->comp_mask, 0)) ||
	    check_bits(context, "flags", (unsigned int)flags,
		       (IBV_EXP_REREG_MR_KEEP_VALID << 1) - 1) ||
	    ((flags & IBV_EXP_REREG_MR_CHANGE_ACCESS) && check_access(context, access)) ||
	    require(context,
		    !(flags & IBV_EXP_REREG_MR_CHANGE_PD) || (pd && pd->context == context),
		    "CHANGE_PD needs a pd of the region's context"))
		return EINVAL;
	old = ec_region_withdraw(fallback_unwrap_mr(mr));
	error = RESOLVED(context, rereg_mr)(mr, flags, pd, addr, length, access, attr);
	if (!error && (flags & IBV_EXP_REREG_MR_CHANGE_PD))
		mr->pd = pd;
	if (error)
		ec_region_settle(context, &old, false);
	else
		ec_region_change(mr, &old, flags, region_access(access));
	return error;
}

int entry_prefetch_mr(struct ibv_mr *mr, struct ibv_exp_prefetch_attr *attr)
{
	if (CHECK_MASK(mr->context, attr, comp_mask, IBV_EXP_PREFETCH_MR_RESERVED) ||
	    check_bits(mr->context, "flags", attr->flags, IBV_EXP_PREFETCH_WRITE_ACCESS))
		return EINVAL;
	return RESOLVED(mr->context, prefetch_mr)(mr, attr);
}

int entry_bind_mw(struct ibv_exp_mw_bind *bind)
{
	struct ibv_context *context = bind->qp->context;

	if (CHECK_MASK(context, bind, comp_mask, IBV_EXP_BIND_MW_RESERVED) ||
	    require(context, bind->mw && bind->mw->type == IBV_MW_TYPE_1,
		    "ibv_exp_bind_mw needs a window of type 1"))
		return EINVAL;
	return RESOLVED(context, bind_mw)(bind);
}

struct ibv_mr *entry_create_mr(struct ibv_exp_create_mr_in *in)
{
	if (CHECK_MASK(in->pd->context, in, comp_mask, IBV_EXP_CREATE_MR_IN_RESERVED))
		return NULL;
	return fill_mr(RESOLVED(in->pd->context, create_mr)(in), in->pd);
}

int entry_query_mkey(struct ibv_mr *mr, struct ibv_exp_mkey_attr *attr)
{
	return CHECK_MASK(mr->context, attr, comp_mask, IBV_EXP_MKEY_ATTR_RESERVED)
		       ?: RESOLVED(mr->context, query_mkey)(mr, attr);
}

struct ibv_exp_mkey_list_container *
entry_alloc_mkey_list_memory(struct ibv_exp_mkey_list_container_attr *attr)
{
	struct ibv_context *context = attr->pd->context;
	struct ibv_exp_mkey_list_container *list;

	if (CHECK_MASK(context, attr, comp_mask, IBV_EXP_MKEY_LIST_CONTAINER_RESERVED))
		return NULL;
	list = RESOLVED(context, alloc_mkey_list_memory)(attr);
	if (list)
		list->context = context;
	return list;
}

int entry_dealloc_mkey_list_memory(struct ibv_exp_mkey_list_container *list)
{
	return DESTROY_RESOLVED(dealloc_mkey_list_memory, list);
}

struct ibv_exp_dm *entry_alloc_dm(struct ibv_context *context, struct ibv_exp_alloc_dm_attr *attr)
{
	struct ibv_exp_dm *dm;

	if (CHECK_MASK(context, attr, comp_mask, IBV_EXP_ALLOC_DM_ATTR_RESERVED))
		return NULL;
	dm = RESOLVED(context, alloc_dm)(context, attr);
	if (dm)
		dm->context = context;
	return dm;
}

int entry_memcpy_dm(struct ibv_exp_dm *dm, struct ibv_exp_memcpy_dm_attr *attr)
{
	if (CHECK_MASK(dm->context, attr, comp_mask, IBV_EXP_DM_CPY_COMP_MASK_RESERVED) ||
	    require(dm->context, attr->memcpy_dir <= IBV_EXP_DM_CPY_TO_HOST,
		    "memcpy_dir is unknown") ||
	    require(dm->context, attr->dm_offset % 4 == 0, "dm_offset must be a multiple of 4"))
		return EINVAL;
	return RESOLVED(dm->context, memcpy_dm)(dm, attr);
}

int entry_free_dm(struct ibv_exp_dm *dm)
{
	return DESTROY_RESOLVED(free_dm, dm);
}
