/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Fallbacks for regions: plain, allocated, shared and on demand. */
#include <sys/mman.h>

#include "exp/check.h"
#include "exp/fallback/fallback.h"

#define SHARING (IBV_EXP_ACCESS_NO_RDMA - IBV_EXP_ACCESS_SHARED_MR_USER_READ)
#define MAX_RELAXED_LENGTH ((size_t)128 << 20)
#define MAX_PREFETCH_PIECE ((size_t)1 << 30)

static const struct flag_pair access_flags[] = {
	{ IBV_EXP_ACCESS_LOCAL_WRITE, IBV_ACCESS_LOCAL_WRITE },
	{ IBV_EXP_ACCESS_REMOTE_WRITE, IBV_ACCESS_REMOTE_WRITE },
	{ IBV_EXP_ACCESS_REMOTE_READ, IBV_ACCESS_REMOTE_READ },
	{ IBV_EXP_ACCESS_REMOTE_ATOMIC, IBV_ACCESS_REMOTE_ATOMIC },
	{ IBV_EXP_ACCESS_MW_BIND, IBV_ACCESS_MW_BIND },
	{ IBV_EXP_ACCESS_MW_ZERO_BASED, IBV_ACCESS_ZERO_BASED },
	{ IBV_EXP_ACCESS_ON_DEMAND, IBV_ACCESS_ON_DEMAND },
};

static const struct inexact_flag inexact_access[] = {
	INEXACT(IBV_EXP_ACCESS_PHYSICAL_ADDR),
	INEXACT(IBV_EXP_ACCESS_TUNNELED_ATOMIC),
};

EXPORT unsigned int verbs_exp_stable_access(uint64_t exp_access)
{
	return TO_STABLE(access_flags, exp_access) | (exp_access & IBV_ACCESS_OPTIONAL_RANGE);
}

unsigned int region_access(uint64_t exp_access)
{
	return verbs_exp_stable_access(exp_access & ~(uint64_t)IBV_EXP_ACCESS_MW_ZERO_BASED);
}

/* Memory that we mapped for a region, and unmap once it is deregistered. */
struct owned_memory {
	struct object_state state;
	struct verbs_exp_shared_pages *shared; /* NULL for private memory */
	void *addr;
	size_t length;
	struct ibv_mr *real;
	struct ibv_mr wrapper; /* what the caller holds, if that is state.object */
};

static const char memory_owner;

static void release_memory(struct object_state *state, bool closing)
{
	struct owned_memory *memory = (struct owned_memory *)state;

	(void)closing;
	if (memory->shared)
		verbs_exp_release_shared_pages(memory->shared);
	else
		munmap(memory->addr, memory->length);
}

struct ibv_mr *fallback_unwrap_mr(struct ibv_mr *mr)
{
	const struct owned_memory *memory = object_state_find(mr->context, mr, &memory_owner);

	return memory ? memory->real : mr;
}

void fallback_refresh_wrapper(struct ibv_mr *wrapper, const struct ibv_mr *real)
{
	uint32_t handle = wrapper->handle;

	*wrapper = *real;
	wrapper->handle = handle;
}

static int refuse_binds(struct ibv_context *context, unsigned int access)
{
	return access & IBV_ACCESS_MW_BIND
		       ? refuse_inexact(context, "MW_BIND on a shared region's owner")
		       : 0;
}

int fallback_check_rereg(struct ibv_mr *mr, int flags, int access)
{
	struct ibv_mr *real = fallback_unwrap_mr(mr);

	if (real == mr)
		return 0;
	return require(mr->context, real, "a region imported with NO_RDMA is not registered")
		       ?: refuse_binds(mr->context,
				       flags & IBV_REREG_MR_CHANGE_ACCESS ? access : 0);
}

static struct ibv_mr *register_range(struct ibv_pd *pd, void *addr, size_t length, uint64_t access)
{
	struct ibv_mr *mr =
		ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, region_access(access));

	if (!mr)
		stable_failed(pd->context, "ibv_reg_mr", errno);
	return mr;
}

/* Older kernels, such as 6.1, demand write access even for a region that is only read. */
static struct ibv_mr *register_mapping(const struct owned_memory *memory, struct ibv_pd *pd,
				       uint64_t access)
{
	struct ibv_mr *mr = register_range(pd, memory->addr, memory->length, access);

	if (mr || errno != EFAULT || (access & IBV_EXP_ACCESS_LOCAL_WRITE))
		return mr;
	if (mprotect(memory->addr, memory->length, PROT_READ | PROT_WRITE))
		FAIL_OBJECT(verbs_exp_refuse(
			pd->context, EACCES,
			"this kernel cannot register shared pages that the user may not write"));
	mr = register_range(pd, memory->addr, memory->length, access);
	mprotect(memory->addr, memory->length, PROT_READ);
	return mr;
}

/* Takes over @memory, also on failure. */
static struct ibv_mr *register_owned(struct owned_memory *memory, struct ibv_pd *pd,
				     uint64_t access, bool wrap)
{
	struct ibv_mr *mr;

	if (access & IBV_EXP_ACCESS_NO_RDMA) {
		memory->wrapper =
			(struct ibv_mr){ pd->context, pd, memory->addr, memory->length, 0, 0, 0 };
	} else {
		memory->real = register_mapping(memory, pd, access);
		if (!memory->real) {
			object_states_settle(pd->context, &memory->state, 0);
			return NULL;
		}
		memory->wrapper = *memory->real;
	}
	mr = wrap ? &memory->wrapper : memory->real;
	if (wrap)
		mr->handle = memory->shared->handle;
	object_state_attach(pd->context, &memory->state, mr);
	return mr;
}

static struct ibv_mr *register_allocated(const struct ibv_exp_reg_mr_in *in)
{
	struct ibv_context *context = in->pd->context;
	bool shared = in->exp_access & SHARING;
	struct owned_memory *memory;

	if (require(context, in->length, "an allocated region needs a length") ||
	    (shared && refuse_binds(context, region_access(in->exp_access))))
		return NULL;
	memory = object_state_create(sizeof(*memory), &memory_owner, release_memory);
	if (!memory)
		return NULL;
	memory->length = in->length;
	if (shared) {
		memory->shared = verbs_exp_create_shared_pages(context, in->length, in->exp_access);
		memory->addr = memory->shared ? memory->shared->addr : MAP_FAILED;
	} else {
		memory->addr = mmap(NULL, in->length, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (memory->addr == MAP_FAILED)
			verbs_exp_refuse(context, errno, "cannot allocate %zu bytes: %m",
					 in->length);
	}
	if (memory->addr == MAP_FAILED) {
		free(memory);
		return NULL;
	}
	return register_owned(memory, in->pd, in->exp_access, shared);
}

/* A device without on-demand paging might ignore the flag and pin the range. */
static int check_on_demand(const struct ibv_exp_reg_mr_in *in)
{
	struct ibv_context *context = in->pd->context;
	bool implicit = !in->addr && in->length == IBV_EXP_IMPLICIT_MR_SIZE;
	struct ibv_device_attr_ex device;
	int result = ibv_query_device_ex(context, NULL, &device);

	if (result)
		return stable_failed(context, "ibv_query_device_ex", result);
	if (!(device.odp_caps.general_caps &
	      (implicit ? IBV_ODP_SUPPORT_IMPLICIT : IBV_ODP_SUPPORT)))
		return verbs_exp_refuse(context, EOPNOTSUPP,
					"the device has no %sON_DEMAND regions",
					implicit ? "implicit " : "");
	return require(context,
		       !(in->exp_access & IBV_EXP_ACCESS_RELAXED) ||
			       in->length <= MAX_RELAXED_LENGTH,
		       "a RELAXED region's length is at most 128 MiB");
}

struct ibv_mr *fallback_reg_mr(struct ibv_exp_reg_mr_in *in)
{
	struct ibv_context *context = in->pd->context;
	bool contiguous = (in->comp_mask & IBV_EXP_REG_MR_CREATE_FLAGS) &&
			  (in->create_flags & IBV_EXP_REG_MR_CREATE_CONTIG);

	if (in->comp_mask & IBV_EXP_REG_MR_DM)
		return fallback_reg_dm_mr(in);
	if (REFUSE_ANY_OF(context, in->exp_access, inexact_access) ||
	    require(context, !(in->exp_access & IBV_EXP_ACCESS_NO_RDMA),
		    "NO_RDMA is only for ibv_exp_reg_shared_mr") ||
	    ((in->exp_access & IBV_EXP_ACCESS_ON_DEMAND) && check_on_demand(in)))
		return NULL;
	if (contiguous && in->addr)
		FAIL_OBJECT(
			refuse_inexact(context, "IBV_EXP_REG_MR_CREATE_CONTIG at a given addr"));
	if (contiguous || (in->exp_access & IBV_EXP_ACCESS_ALLOCATE_MR))
		return register_allocated(in);
	if (in->exp_access & SHARING)
		FAIL_OBJECT(refuse_inexact(context, "sharing a region without ALLOCATE_MR"));
	return register_range(in->pd, in->addr, in->length, in->exp_access);
}

struct ibv_mr *fallback_reg_shared_mr(struct ibv_exp_reg_shared_mr_in *in)
{
	struct ibv_context *context = in->pd->context;
	struct owned_memory *memory;

	if (REFUSE_ANY_OF(context, in->exp_access, inexact_access))
		return NULL;
	memory = object_state_create(sizeof(*memory), &memory_owner, release_memory);
	if (!memory)
		return NULL;
	memory->shared =
		verbs_exp_import_shared_pages(context, in->mr_handle, in->addr, in->exp_access);
	if (!memory->shared) {
		free(memory);
		return NULL;
	}
	memory->addr = memory->shared->addr;
	memory->length = memory->shared->length;
	return register_owned(memory, in->pd, in->exp_access,
			      in->exp_access & IBV_EXP_ACCESS_NO_RDMA);
}

static const struct flag_pair rereg_flags[] = {
	{ IBV_EXP_REREG_MR_CHANGE_TRANSLATION, IBV_REREG_MR_CHANGE_TRANSLATION },
	{ IBV_EXP_REREG_MR_CHANGE_PD, IBV_REREG_MR_CHANGE_PD },
	{ IBV_EXP_REREG_MR_CHANGE_ACCESS, IBV_REREG_MR_CHANGE_ACCESS },
};

int fallback_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		      uint64_t access, struct ibv_exp_rereg_mr_attr *attr)
{
	struct ibv_context *context = mr->context;
	int result;

	(void)attr;
	if (flags & IBV_EXP_REREG_MR_KEEP_VALID)
		return refuse_inexact(context, "IBV_EXP_REREG_MR_KEEP_VALID");
	if (!(flags & IBV_EXP_REREG_MR_CHANGE_ACCESS))
		access = 0;
	if (access & ~(TO_EXP(access_flags, UINT64_MAX) | IBV_ACCESS_OPTIONAL_RANGE))
		return refuse_inexact(context, "reregistering with exp access flags");
	result = ibv_rereg_mr(mr, (int)TO_STABLE(rereg_flags, flags), pd, addr, length,
			      (int)region_access(access));
	/* With this code the region has changed, but the old range stays closed to children. */
	if (!result || result == IBV_REREG_MR_ERR_DO_FORK_OLD)
		return 0;
	return essential_failed(context, "ibv_rereg_mr", errno);
}

int fallback_prefetch_mr(struct ibv_mr *mr, struct ibv_exp_prefetch_attr *attr)
{
	enum ibv_advise_mr_advice advice = attr->flags & IBV_EXP_PREFETCH_WRITE_ACCESS
						   ? IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE
						   : IBV_ADVISE_MR_ADVICE_PREFETCH;
	size_t offset = (uintptr_t)attr->addr - (uintptr_t)mr->addr;

	if (offset > mr->length || attr->length > mr->length - offset)
		return verbs_exp_refuse(mr->context, EFAULT,
					"%zu bytes at %p are outside the region", attr->length,
					attr->addr);
	for (size_t done = 0; done < attr->length;) {
		struct ibv_sge piece = {
			.addr = (uintptr_t)attr->addr + done,
			.length = MIN(attr->length - done, MAX_PREFETCH_PIECE),
			.lkey = mr->lkey,
		};
		int result = ibv_advise_mr(mr->pd, advice, IBV_ADVISE_MR_FLAG_FLUSH, &piece, 1);

		if (result)
			return essential_failed(mr->context, "ibv_advise_mr", result);
		done += piece.length;
	}
	return 0;
}
