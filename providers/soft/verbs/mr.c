/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Memory regions: pinned, on demand, allocated and shared. */
#include <stdlib.h>
#include <unistd.h>

#include "memory/transfer.h"
#include "verbs/objects.h"
#include "verbs/ops.h"

#define KNOWN_ACCESS (2 * IBV_ACCESS_HUGETLB - 1)
#define SHARING (IBV_EXP_ACCESS_NO_RDMA - IBV_EXP_ACCESS_SHARED_MR_USER_READ)
#define SILICON_ONLY (IBV_EXP_ACCESS_PHYSICAL_ADDR | IBV_EXP_ACCESS_TUNNELED_ATOMIC)
#define MAX_RELAXED_LENGTH (128 << 20)

static void release_mr(struct soft_verbs_context *context, void *object)
{
	struct soft_mr *mr = object;

	if (mr->key.key)
		soft_key_remove(&context->transport.keys, &mr->key);
	free(mr->key.layout);
	if (mr->block)
		soft_arena_free(&context->arena, &context->transport.node, mr->block);
	if (mr->pages)
		verbs_exp_release_shared_pages(mr->pages);
	if (mr->dm)
		mr->dm->object.users--;
	mr->pd->object.users--;
}

struct soft_mr *soft_mr_create(struct ibv_pd *pd)
{
	struct soft_mr *mr = soft_object_create(pd->context, SOFT_MR, sizeof(*mr), release_mr);

	if (!mr)
		return NULL;
	mr->pd = to_pd(pd);
	mr->pd->object.users++;
	mr->key.view.pd = pd->handle;
	return mr;
}

struct ibv_mr *soft_mr_activate(struct soft_mr *mr, void *addr, size_t length)
{
	struct soft_keys *keys = &to_transport(mr->pd->ibv.context)->keys;

	soft_key_insert(keys, &mr->key);
	soft_key_publish(keys, &mr->key);
	mr->ibv.addr = addr;
	mr->ibv.length = length;
	mr->ibv.handle = mr->pages ? mr->pages->handle : soft_key_index(mr->key.key);
	mr->ibv.lkey = mr->key.key;
	mr->ibv.rkey = mr->key.key;
	return &mr->ibv;
}

int soft_check_access(struct ibv_context *ibv, unsigned int access)
{
	if (soft_require(ibv, !(access & ~(KNOWN_ACCESS | IBV_ACCESS_OPTIONAL_RANGE)),
			 "access has unknown bits"))
		return EINVAL;
	return soft_require(
		ibv,
		(access & IBV_ACCESS_LOCAL_WRITE) ||
			!(access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)),
		"remote write and atomic access need IBV_ACCESS_LOCAL_WRITE");
}

/* As pinning would, this checks the memory and makes it resident. It needs no lock. */
static int check_range(struct ibv_context *ibv, void *addr, size_t length, unsigned int access)
{
	bool writes = access & IBV_ACCESS_LOCAL_WRITE;

	if (soft_check_access(ibv, access) ||
	    soft_check_limit(ibv, "length", length, to_verbs_context(ibv)->limits.mr_size) ||
	    soft_require(ibv, (uintptr_t)addr + length >= length, "addr + length wraps around"))
		return EINVAL;
	if ((access & IBV_ACCESS_ON_DEMAND) || !soft_populate((uintptr_t)addr, length, writes))
		return 0;
	return verbs_exp_refuse(ibv, EFAULT, "the %zu bytes at %p are not all mapped and %s",
				length, addr, writes ? "writable" : "readable");
}

static void describe(struct soft_mr *mr, struct soft_extent extent, size_t length, uint64_t iova,
		     unsigned int access)
{
	bool paged = extent.backing <= SOFT_BACKING_PAGED && (access & IBV_ACCESS_ON_DEMAND);

	if (extent.backing <= SOFT_BACKING_PAGED)
		extent.backing = paged ? SOFT_BACKING_PAGED : SOFT_BACKING_PRIVATE;
	mr->key.kind = paged ? SOFT_KEY_PAGED : SOFT_KEY_PLAIN;
	mr->key.view.extent = extent;
	mr->key.view.iova = access & IBV_ACCESS_ZERO_BASED ? 0 : iova;
	mr->key.view.length = length;
	mr->key.view.access = access | SOFT_ACCESS_LOCAL_READ;
}

static struct ibv_mr *register_checked(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				       unsigned int access)
{
	SOFT_LOCKED(to_transport(pd->context));
	struct soft_mr *mr = soft_mr_create(pd);

	if (!mr)
		return NULL;
	describe(mr, (struct soft_extent){ .host = (uintptr_t)addr }, length, iova, access);
	return soft_mr_activate(mr, addr, length);
}

static struct ibv_mr *reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			     unsigned int access)
{
	if (soft_require(pd->context, (iova ^ (uintptr_t)addr) % getpagesize() == 0,
			 "iova and addr must have the same offset within a page") ||
	    soft_require(pd->context, iova + length >= length, "iova + length wraps around") ||
	    check_range(pd->context, addr, length, access))
		return NULL;
	return register_checked(pd, addr, length, iova, access);
}

static void replace(struct soft_mr *mr, struct ibv_pd *pd, struct soft_extent extent, size_t length,
		    uint64_t iova, unsigned int access)
{
	struct soft_keys *keys = &to_transport(pd->context)->keys;

	soft_key_invalidate(keys, &mr->key);
	mr->pd->object.users--;
	mr->pd = to_pd(pd);
	mr->pd->object.users++;
	mr->key.view.pd = pd->handle;
	describe(mr, extent, length, iova, access);
	soft_key_publish(keys, &mr->key);
}

static int check_no_windows(const struct soft_mr *mr)
{
	if (!mr->key.windows)
		return 0;
	return verbs_exp_refuse(mr->ibv.context, EBUSY, "%u windows are bound to the region",
				mr->key.windows);
}

static int rereg_mr(struct ibv_mr *ibv, int flags, struct ibv_pd *pd, void *addr, size_t length,
		    unsigned int access)
{
	bool moves = flags & IBV_REREG_MR_CHANGE_TRANSLATION;
	struct soft_mr *mr = to_mr(ibv);
	SOFT_LOCKED(to_transport(ibv->context));
	struct soft_key_view view = mr->key.view;
	int error;

	if (!(flags & IBV_REREG_MR_CHANGE_PD))
		pd = &mr->pd->ibv;
	if (!(flags & IBV_REREG_MR_CHANGE_ACCESS))
		access = view.access & ~SOFT_ACCESS_LOCAL_READ;
	if (moves)
		view = (struct soft_key_view){ .iova = (uintptr_t)addr,
					       .length = length,
					       .extent.host = (uintptr_t)addr };
	if (soft_require(ibv->context, mr->key.key && mr->key.kind <= SOFT_KEY_PAGED && !mr->dm,
			 "only a region of host memory can be registered again") ||
	    soft_require(ibv->context, !moves || (!mr->block && !mr->pages),
			 "an allocated or shared region cannot change its translation") ||
	    soft_require(ibv->context, pd && pd->context == ibv->context,
			 "pd must be of this context"))
		return EINVAL;
	error = check_no_windows(mr);
	if (!error)
		error = check_range(ibv->context, soft_pointer(view.extent.host), view.length,
				    access);
	if (error)
		return error;
	replace(mr, pd, view.extent, view.length, view.iova, access);
	return 0;
}

static int dereg_mr(struct ibv_mr *ibv)
{
	SOFT_LOCKED(to_transport(ibv->context));
	int error = check_no_windows(to_mr(ibv));

	if (!error)
		soft_object_destroy(ibv->context, &to_mr(ibv)->object);
	return error;
}

static struct ibv_mr *alloc_null_mr(struct ibv_pd *pd)
{
	SOFT_LOCKED(to_transport(pd->context));
	struct soft_mr *mr = soft_mr_create(pd);

	if (!mr)
		return NULL;
	describe(mr, (struct soft_extent){ 0 }, SIZE_MAX, 0, IBV_ACCESS_LOCAL_WRITE);
	mr->key.kind = SOFT_KEY_NULL;
	return soft_mr_activate(mr, NULL, SIZE_MAX);
}

/* Finds our address for a range of an on-demand region. */
static int locate_paged(struct ibv_pd *pd, struct soft_access *range, bool write)
{
	SOFT_LOCKED(to_transport(pd->context));
	const struct soft_key *key = soft_key_lookup(&to_transport(pd->context)->keys, range->key);

	if (soft_require(pd->context,
			 key && key->role == SOFT_ROLE_REGION && key->view.pd == pd->handle &&
				 (key->view.access & IBV_ACCESS_ON_DEMAND),
			 "key %#x is no on-demand region of this protection domain", range->key))
		return EINVAL;
	if (write && !(key->view.access & IBV_ACCESS_LOCAL_WRITE))
		return verbs_exp_refuse(pd->context, EPERM,
					"prefetching for writes needs IBV_ACCESS_LOCAL_WRITE");
	if (!soft_within(range->addr, range->length, key->view.iova, key->view.length))
		return verbs_exp_refuse(pd->context, EFAULT, "the range is not within the region");
	range->addr = (uintptr_t)soft_key_pointer(key, range->addr);
	return 0;
}

static int prefetch(struct ibv_pd *pd, struct soft_access range, enum ibv_advise_mr_advice advice)
{
	bool write = advice == IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE;
	int error = locate_paged(pd, &range, write);

	/* What is resident is already reachable, so without faults there is nothing to do. */
	if (error || advice == IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT ||
	    !soft_populate(range.addr, range.length, write))
		return error;
	return verbs_exp_refuse(pd->context, EFAULT, "the range is not all mapped");
}

static int advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
		     struct ibv_sge *sges, uint32_t count)
{
	int error;

	if (advice > IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)
		return verbs_exp_refuse(pd->context, EOPNOTSUPP, "advice %u is unknown", advice);
	error = soft_require(pd->context, !(flags & ~IBV_ADVISE_MR_FLAG_FLUSH),
			     "flags has unknown bits");
	for (uint32_t i = 0; i < count && !error; i++)
		error = prefetch(pd,
				 (struct soft_access){ .addr = sges[i].addr,
						       .length = sges[i].length,
						       .key = sges[i].lkey },
				 advice);
	return error;
}

static int exp_prefetch_mr(struct ibv_mr *mr, struct ibv_exp_prefetch_attr *attr)
{
	return prefetch(
		mr->pd,
		(struct soft_access){
			.addr = (uintptr_t)attr->addr, .length = attr->length, .key = mr->lkey },
		attr->flags & IBV_EXP_PREFETCH_WRITE_ACCESS ? IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE
							    : IBV_ADVISE_MR_ADVICE_PREFETCH);
}

/* Takes over @pages, which may be NULL after a refusal. */
static struct ibv_mr *register_shared(struct ibv_pd *pd, struct verbs_exp_shared_pages *pages,
				      size_t length, uint64_t exp_access)
{
	struct soft_mr *mr;

	if (!pages)
		return NULL;
	SOFT_LOCKED(to_transport(pd->context));
	mr = soft_mr_create(pd);
	if (!mr) {
		verbs_exp_release_shared_pages(pages);
		errno = ENOMEM;
		return NULL;
	}
	mr->pages = pages;
	if (exp_access & IBV_EXP_ACCESS_NO_RDMA) {
		mr->ibv = (struct ibv_mr){ .addr = pages->addr,
					   .length = length,
					   .handle = pages->handle };
		return &mr->ibv;
	}
	describe(mr,
		 (struct soft_extent){ (uintptr_t)pages->addr, 0, pages->inode, pages->handle,
				       SOFT_BACKING_SHARED },
		 length, (uintptr_t)pages->addr, verbs_exp_stable_access(exp_access));
	return soft_mr_activate(mr, pages->addr, length);
}

static struct ibv_mr *register_allocated(struct ibv_exp_reg_mr_in *in, unsigned int access)
{
	struct ibv_context *ibv = in->pd->context;
	struct soft_verbs_context *context = to_verbs_context(ibv);
	SOFT_LOCKED(&context->transport);
	struct soft_mr *mr = soft_mr_create(in->pd);

	if (!mr)
		return NULL;
	mr->block =
		soft_arena_alloc(&context->arena, &context->transport.node, in->addr, in->length);
	if (!mr->block) {
		verbs_exp_refuse(ibv, errno, "cannot allocate %zu bytes at %p: %m", in->length,
				 in->addr);
		return soft_object_destroy(ibv, &mr->object);
	}
	describe(mr, soft_arena_extent(mr->block), in->length, (uintptr_t)mr->block->addr, access);
	return soft_mr_activate(mr, mr->block->addr, in->length);
}

static struct ibv_mr *exp_reg_mr(struct ibv_exp_reg_mr_in *in)
{
	unsigned int access = verbs_exp_stable_access(in->exp_access);
	struct ibv_context *ibv = in->pd->context;
	bool allocates = (in->exp_access & IBV_EXP_ACCESS_ALLOCATE_MR) ||
			 ((in->comp_mask & IBV_EXP_REG_MR_CREATE_FLAGS) && in->create_flags);

	if (in->exp_access & SILICON_ONLY) {
		verbs_exp_refuse(
			ibv, EOPNOTSUPP,
			"a software device has neither physical addresses nor tunnelled atomics");
		return NULL;
	}
	if (in->comp_mask & IBV_EXP_REG_MR_DM) {
		if (soft_require(
			    ibv, in->exp_access < IBV_EXP_ACCESS_MW_BIND,
			    "device memory allows only local write and the three remote rights"))
			return NULL;
		return soft_reg_dm_mr(in->pd, &to_exp_dm(in->dm)->ibv, (uintptr_t)in->addr,
				      in->length, access | IBV_ACCESS_ZERO_BASED);
	}
	if (soft_require(ibv, !(in->exp_access & IBV_EXP_ACCESS_NO_RDMA),
			 "NO_RDMA is only for ibv_exp_reg_shared_mr") ||
	    soft_require(ibv, !(in->exp_access & SHARING) || (allocates && !in->addr),
			 "only memory from ALLOCATE_MR can be shared") ||
	    soft_require(ibv, !allocates || in->length,
			 "an allocated region cannot have length 0") ||
	    soft_check_limit(ibv, "length", in->length,
			     in->exp_access & IBV_EXP_ACCESS_RELAXED
				     ? MAX_RELAXED_LENGTH
				     : to_verbs_context(ibv)->limits.mr_size))
		return NULL;
	if (in->exp_access & SHARING)
		return register_shared(
			in->pd, verbs_exp_create_shared_pages(ibv, in->length, in->exp_access),
			in->length, in->exp_access);
	if (allocates)
		return register_allocated(in, access);
	return reg_mr(in->pd, in->addr, in->length, (uintptr_t)in->addr, access);
}

static struct ibv_mr *exp_reg_shared_mr(struct ibv_exp_reg_shared_mr_in *in)
{
	struct ibv_context *ibv = in->pd->context;
	struct verbs_exp_shared_pages *pages;

	if (soft_check_access(ibv, verbs_exp_stable_access(in->exp_access)))
		return NULL;
	pages = verbs_exp_import_shared_pages(ibv, in->mr_handle, in->addr, in->exp_access);
	return register_shared(in->pd, pages, pages ? pages->length : 0, in->exp_access);
}

void soft_set_mr_ops(struct ibv_context *context)
{
	SOFT_SET_OPS(context, .reg_mr = reg_mr, .rereg_mr = rereg_mr, .dereg_mr = dereg_mr,
		     .alloc_null_mr = alloc_null_mr, .advise_mr = advise_mr);
	SOFT_SET_EXP_OPS(context, .drv_exp_reg_mr = exp_reg_mr,
			 .drv_exp_reg_shared_mr = exp_reg_shared_mr,
			 .drv_exp_prefetch_mr = exp_prefetch_mr);
}
