/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Domains: protection, parent, thread and resource. */
#include <stdlib.h>

#include "verbs/objects.h"
#include "verbs/ops.h"

struct soft_domain {
	struct soft_object object;
	struct ibv_td td;
	struct ibv_exp_res_domain resources;
};

SOFT_DOWNCAST(td, ibv_td, soft_domain, td)

static struct ibv_pd *alloc_pd(struct ibv_context *ibv)
{
	SOFT_LOCKED(to_transport(ibv));
	struct soft_pd *pd = soft_object_create(ibv, SOFT_PD, sizeof(*pd), NULL);

	if (!pd)
		return NULL;
	pd->ibv.handle = ++to_verbs_context(ibv)->next_handle;
	return &pd->ibv;
}

static void release_parent_domain(struct soft_verbs_context *context, void *object)
{
	struct soft_pd *pd = object;

	(void)context;
	to_pd(pd->parent.pd)->object.users--;
	if (pd->parent.td)
		to_td(pd->parent.td)->object.users--;
}

static struct ibv_pd *alloc_parent_domain(struct ibv_context *ibv,
					  struct ibv_parent_domain_init_attr *attr)
{
	bool allocates = attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS;
	SOFT_LOCKED(to_transport(ibv));
	struct soft_pd *pd;

	if (soft_require(ibv, attr->comp_mask < 2 * IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT,
			 "comp_mask has unknown bits") ||
	    soft_require(ibv, attr->pd && attr->pd->context == ibv, "pd must be of this context") ||
	    soft_require(ibv, !attr->td || attr->td->context == ibv,
			 "td must be of this context") ||
	    soft_require(ibv, !allocates || (attr->alloc && attr->free),
			 "ALLOCATORS needs both alloc and free"))
		return NULL;
	pd = soft_object_create(ibv, SOFT_PD, sizeof(*pd), release_parent_domain);
	if (!pd)
		return NULL;
	pd->ibv.handle = attr->pd->handle;
	pd->parent.pd = attr->pd;
	pd->parent.td = attr->td;
	if (allocates) {
		pd->parent.alloc = attr->alloc;
		pd->parent.free = attr->free;
	}
	if (attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)
		pd->parent.pd_context = attr->pd_context;
	to_pd(attr->pd)->object.users++;
	if (attr->td)
		to_td(attr->td)->object.users++;
	return &pd->ibv;
}

static int dealloc_pd(struct ibv_pd *pd)
{
	return soft_object_destroy_unused(pd->context, &to_pd(pd)->object, "protection domain");
}

int soft_buffer_alloc(struct ibv_context *ibv, struct soft_buffer *buffer, struct ibv_pd *pd,
		      size_t size)
{
	struct ibv_parent_domain_init_attr *parent = pd ? &to_pd(pd)->parent : NULL;

	size = soft_align(size, SOFT_CACHE_LINE);
	*buffer = (struct soft_buffer){ IBV_ALLOCATOR_USE_DEFAULT, NULL };
	if (parent && parent->alloc)
		buffer->memory = parent->alloc(pd, parent->pd_context, size, SOFT_CACHE_LINE, 0);
	if (buffer->memory == IBV_ALLOCATOR_USE_DEFAULT)
		buffer->memory = aligned_alloc(SOFT_CACHE_LINE, size);
	else if (buffer->memory)
		buffer->allocator = to_pd(pd);
	if (buffer->memory)
		return 0;
	verbs_exp_refuse(ibv, ENOMEM, "no memory for a queue of %zu bytes", size);
	return ENOMEM;
}

void soft_buffer_free(struct soft_buffer *buffer)
{
	struct soft_pd *pd = buffer->allocator;

	if (pd)
		pd->parent.free(&pd->ibv, pd->parent.pd_context, buffer->memory, 0);
	else
		free(buffer->memory);
}

static struct soft_domain *create_domain(struct ibv_context *ibv, bool one_thread)
{
	SOFT_LOCKED(to_transport(ibv));
	struct soft_domain *domain = soft_object_create(ibv, SOFT_DOMAIN, sizeof(*domain), NULL);

	if (domain && one_thread)
		soft_lock_expect_one_thread(&to_transport(ibv)->lock);
	return domain;
}

static struct ibv_td *alloc_td(struct ibv_context *ibv, struct ibv_td_init_attr *attr)
{
	struct soft_domain *domain;

	if (soft_require(ibv, !attr->comp_mask, "comp_mask must be 0"))
		return NULL;
	domain = create_domain(ibv, true);
	return domain ? &domain->td : NULL;
}

static int dealloc_td(struct ibv_td *td)
{
	return soft_object_destroy_unused(td->context, &to_td(td)->object, "thread domain");
}

static struct ibv_exp_res_domain *create_res_domain(struct ibv_context *ibv,
						    struct ibv_exp_res_domain_init_attr *attr)
{
	struct soft_domain *domain =
		create_domain(ibv, (attr->comp_mask & IBV_EXP_RES_DOMAIN_THREAD_MODEL) &&
					   attr->thread_model != IBV_EXP_THREAD_SAFE);

	return domain ? &domain->resources : NULL;
}

static int destroy_res_domain(struct ibv_context *ibv, struct ibv_exp_res_domain *domain,
			      struct ibv_exp_destroy_res_domain_attr *attr)
{
	(void)attr;
	return soft_object_destroy_unused(
		ibv, &container_of(domain, struct soft_domain, resources)->object,
		"resource domain");
}

void soft_set_pd_ops(struct ibv_context *context)
{
	SOFT_SET_OPS(context, .alloc_pd = alloc_pd, .alloc_parent_domain = alloc_parent_domain,
		     .dealloc_pd = dealloc_pd, .alloc_td = alloc_td, .dealloc_td = dealloc_td);
	SOFT_SET_EXP_OPS(context, .drv_exp_create_res_domain = create_res_domain,
			 .drv_exp_destroy_res_domain = destroy_res_domain);
}
