/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What each context's local keys stand for. */
#include "exp/ec/regions.h"

#include <inttypes.h>
#include <search.h>
#include <sys/mman.h>
#include <unistd.h>

/* The lock covers every context's tree, and the rest of these. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t unpinned = PTHREAD_COND_INITIALIZER;
static struct ec_pin *pins;
static uint64_t last_serial;
static _Atomic uint64_t withdrawals;

static void take_lock(void)
{
	pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
	pthread_mutex_unlock(&lock);
}

static void forget_other_threads(void)
{
	pins = NULL;
	pthread_cond_init(&unpinned, NULL);
	drop_lock();
}

static __attribute__((constructor)) void prepare_for_fork(void)
{
	pthread_atfork(take_lock, drop_lock, forget_other_threads);
}

static int compare_keys(const void *a, const void *b)
{
	uint32_t left = ((const struct ec_region *)a)->lkey;
	uint32_t right = ((const struct ec_region *)b)->lkey;

	return (left > right) - (left < right);
}

static void **tree_of(struct ibv_context *context)
{
	return &exp_context_of(context)->ec_regions;
}

static struct ec_region *find(struct ibv_context *context, uint32_t lkey)
{
	struct ec_region **node =
		tfind(&(struct ec_region){ .lkey = lkey }, tree_of(context), compare_keys);

	return node ? *node : NULL;
}

/* A key that the device has just freed may still be in the tree, and is then taken over. */
static bool note(struct ibv_context *context, struct ec_region region)
{
	struct ec_region *fresh = malloc(sizeof(*fresh));
	struct ec_region **node;
	bool inserted;

	if (!fresh)
		return false;
	take_lock();
	region.serial = ++last_serial;
	region.withdrawn = false;
	*fresh = region;
	node = tsearch(fresh, tree_of(context), compare_keys);
	inserted = node && *node == fresh;
	if (node)
		**node = region;
	drop_lock();
	if (!inserted)
		free(fresh);
	return node; /* NOLINT(clang-analyzer-unix.Malloc): the tree has it */
}

struct ibv_mr *ec_region_add(struct ibv_mr *mr, uint64_t iova, unsigned int access)
{
	struct ibv_context *context = mr ? mr->context : NULL;

	if (!mr || !record_of(context) ||
	    note(context, (struct ec_region){ .lkey = mr->lkey,
					      .pd = mr->pd->handle,
					      .access = access,
					      .iova = access & IBV_ACCESS_ZERO_BASED ? 0 : iova,
					      .length = mr->length,
					      .host = (uintptr_t)mr->addr }))
		return mr;
	ibv_dereg_mr(mr);
	FAIL_OBJECT(verbs_exp_refuse(context, ENOMEM, "no memory to keep track of the region"));
}

static bool is_pinned(const struct ibv_context *context, uint32_t lkey)
{
	for (const struct ec_pin *pin = pins; pin; pin = pin->next)
		for (int i = 0; pin->context == context && i < ec_job_blocks(pin->job); i++)
			if (pin->job->sges[i].lkey == lkey)
				return true;
	return false;
}

struct ec_region ec_region_withdraw(struct ibv_mr *mr)
{
	struct ec_region *region, old = { 0 };
	int cancel_state;

	if (!mr || !record_of(mr->context))
		return old;
	take_lock();
	region = find(mr->context, mr->lkey);
	if (region) {
		region->withdrawn = true;
		old = *region;
		withdrawals++;
	}
	while (is_pinned(mr->context, mr->lkey)) {
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
		pthread_cond_wait(&unpinned, &lock);
		pthread_setcancelstate(cancel_state, NULL);
	}
	drop_lock();
	return old;
}

void ec_region_settle(struct ibv_context *context, const struct ec_region *old, bool gone)
{
	struct ec_region *region;

	if (!old->serial)
		return;
	take_lock();
	region = find(context, old->lkey);
	if (region && region->serial == old->serial) {
		region->withdrawn = false;
		if (gone) {
			tdelete(region, tree_of(context), compare_keys);
			free(region);
		}
	}
	drop_lock();
}

void ec_region_change(struct ibv_mr *mr, const struct ec_region *old, int flags,
		      unsigned int access)
{
	struct ec_region region = *old;

	if (!old->serial)
		return;
	region.lkey = mr->lkey;
	region.pd = mr->pd->handle;
	if (flags & IBV_REREG_MR_CHANGE_ACCESS)
		region.access = access;
	if (flags & IBV_REREG_MR_CHANGE_TRANSLATION) {
		region.host = (uintptr_t)mr->addr;
		region.iova = region.access & IBV_ACCESS_ZERO_BASED ? 0 : region.host;
		region.length = mr->length;
	}
	/* The change cannot be undone, so without memory calculations will refuse the key. */
	note(mr->context, region);
	ec_region_settle(mr->context, old, true);
}

void ec_regions_close(struct exp_context *exp)
{
	tdestroy(exp->ec_regions, free);
}

/* An on-demand region may have holes, where a device reports an error and we would fault. */
static bool is_mapped(uintptr_t start, size_t length, bool written)
{
	size_t skew = start % getpagesize();
	void *page = (void *)(start - skew);
	int advice = written ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;

	if (!madvise(page, length + skew, advice))
		return true;
	/* Before Linux 5.14 the advice is unknown, even for no bytes. */
	return madvise(page, 0, advice) && !msync(page, length + skew, MS_ASYNC);
}

static __attribute__((cold)) int refuse_block(struct ibv_pd *pd, const struct ibv_sge *sge,
					      const char *fault)
{
	verbs_exp_refuse(pd->context, EINVAL,
			 "the block of %u bytes at %#" PRIx64 " with lkey %#x %s", sge->length,
			 sge->addr, sge->lkey, fault);
	return EINVAL;
}

static inline int place(struct ibv_pd *pd, struct ec_job *job, int index, bool written,
			const struct ec_region *region)
{
	const struct ibv_sge *sge = &job->sges[index];
	uint64_t offset = sge->addr - region->iova;

	if (unlikely(sge->length != (uint32_t)job->length))
		return refuse_block(pd, sge, "is not of block_size");
	if (unlikely(offset > region->length || sge->length > region->length - offset))
		return refuse_block(pd, sge, "is not within its region");
	if (unlikely(written && !(region->access & IBV_ACCESS_LOCAL_WRITE)))
		return refuse_block(pd, sge, "is an output, and its region lacks LOCAL_WRITE");
	if (unlikely(region->access & IBV_ACCESS_ON_DEMAND) &&
	    !is_mapped(region->host + offset, sge->length, written))
		return refuse_block(pd, sge, "is not mapped for this access");
	job->blocks[index] = (uint8_t *)(region->host + offset);
	return 0;
}

/* Expects the lock. Refuses and returns NULL. */
static const struct ec_region *look_up(struct ibv_pd *pd, const struct ibv_sge *sge)
{
	const struct ec_region *region = find(pd->context, sge->lkey);

	if (!region || region->withdrawn)
		FAIL_OBJECT(refuse_block(pd, sge, "is in no registered region of host memory"));
	if (region->pd != pd->handle)
		FAIL_OBJECT(refuse_block(pd, sge, "is not in the calculator's protection domain"));
	return region;
}

static const struct ec_region *recall(struct ibv_pd *pd, const struct ibv_sge *sge,
				      struct ec_region_cache *cache)
{
	struct ec_region *copy = &cache->regions[sge->lkey * 0x9e3779b9U >> (32 - EC_CACHE_BITS)];
	const struct ec_region *region;

	if (copy->serial && copy->lkey == sge->lkey)
		return copy;
	take_lock();
	region = look_up(pd, sge);
	if (region)
		*copy = *region;
	drop_lock();
	return region ? copy : NULL;
}

/* With no @cache, it expects the lock. */
static inline int locate(struct ibv_pd *pd, struct ec_job *job, struct ec_region_cache *cache)
{
	int first_output = job->bases + job->inputs, count = first_output + job->outputs;
	const struct ec_region *region = NULL;

	for (int i = 0; i < count; i++) {
		if (!region || region->lkey != job->sges[i].lkey)
			region = cache ? recall(pd, &job->sges[i], cache)
				       : look_up(pd, &job->sges[i]);
		if (!region || place(pd, job, i, i >= first_output, region))
			return EINVAL;
	}
	return 0;
}

int ec_regions_locate(struct ibv_pd *pd, struct ec_job *job, struct ec_region_cache *cache)
{
	uint64_t now = withdrawals;
	int error;

	if (cache) {
		if (unlikely(cache->withdrawals != now))
			*cache = (struct ec_region_cache){ .withdrawals = now };
		return locate(pd, job, cache);
	}
	take_lock();
	error = locate(pd, job, NULL);
	drop_lock();
	return error;
}

int ec_regions_pin(struct ibv_pd *pd, struct ec_job *job, struct ec_pin *pin)
{
	int error;

	take_lock();
	error = locate(pd, job, NULL);
	if (!error) {
		*pin = (struct ec_pin){ pins, pd->context, job };
		pins = pin;
	}
	drop_lock();
	return error;
}

void ec_regions_unpin(struct ec_pin *pin)
{
	struct ec_pin **link = &pins;

	take_lock();
	while (*link != pin)
		link = &(*link)->next;
	*link = pin->next;
	pthread_cond_broadcast(&unpinned);
	drop_lock();
}
