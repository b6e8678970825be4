/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Indirect keys, and the requests that fill them. */
#include <stdlib.h>

#include "verbs/ops.h"
#include "verbs/post.h"

/* Hardware keeps a repeat block's count and stride in 16 bits. */
#define MAX_REPEAT_BYTES UINT16_MAX

/* A fill takes its own copy of the entries, so a container only has to have the capacity. */
struct soft_container {
	struct soft_object object;
	struct ibv_exp_mkey_list_container ibv;
	struct soft_pd *pd;
};

static int check_capacity(struct ibv_context *ibv, uint32_t entries)
{
	return soft_require(ibv, entries, "max_klm_list_size cannot be 0")
		       ?: soft_check_limit(ibv, "max_klm_list_size", entries, SOFT_MAX_UMR_ENTRIES);
}

static struct ibv_mr *create_mr(struct ibv_exp_create_mr_in *in)
{
	struct ibv_context *ibv = in->pd->context;
	uint32_t flags = in->attr.create_flags;
	SOFT_LOCKED(to_transport(ibv));
	struct soft_mr *mr;

	if (flags & IBV_EXP_MR_SIGNATURE_EN) {
		verbs_exp_refuse(ibv, EOPNOTSUPP, "the device has no signature offload");
		return NULL;
	}
	if (soft_require(ibv, flags && flags < 2 * IBV_EXP_MR_FIXED_BUFFER_SIZE,
			 "create_flags must be INDIRECT_KLMS or FIXED_BUFFER_SIZE") ||
	    check_capacity(ibv, in->attr.max_klm_list_size))
		return NULL;
	mr = soft_mr_create(in->pd);
	if (!mr)
		return NULL;
	mr->key.kind = SOFT_KEY_INDIRECT;
	mr->key.role = SOFT_ROLE_UMR;
	mr->max_entries = in->attr.max_klm_list_size;
	mr->fixed_size = flags & IBV_EXP_MR_FIXED_BUFFER_SIZE;
	return soft_mr_activate(mr, NULL, 0);
}

static int query_mkey(struct ibv_mr *mr, struct ibv_exp_mkey_attr *attr)
{
	attr->max_klm_list_size = to_mr(mr)->max_entries;
	return 0;
}

static void release_container(struct soft_verbs_context *context, void *object)
{
	(void)context;
	((struct soft_container *)object)->pd->object.users--;
}

static struct ibv_exp_mkey_list_container *alloc_list(struct ibv_exp_mkey_list_container_attr *attr)
{
	struct ibv_context *ibv = attr->pd->context;
	SOFT_LOCKED(to_transport(ibv));
	struct soft_container *container;

	if (soft_require(ibv, attr->mkey_list_type == IBV_EXP_MKEY_LIST_TYPE_INDIRECT_MR,
			 "mkey_list_type is unknown") ||
	    check_capacity(ibv, attr->max_klm_list_size))
		return NULL;
	container = soft_object_create(ibv, SOFT_OTHER, sizeof(*container), release_container);
	if (!container)
		return NULL;
	container->pd = to_pd(attr->pd);
	container->pd->object.users++;
	container->ibv.max_klm_list_size = attr->max_klm_list_size;
	return &container->ibv;
}

static int dealloc_list(struct ibv_exp_mkey_list_container *list)
{
	return soft_object_destroy_unused(
		list->context, &container_of(list, struct soft_container, ibv)->object, "key list");
}

/* Empty blocks are left out. Returns the rule that the block breaks, or NULL. */
static const char *add_block(struct soft_layout *layout, const struct ibv_mr *mr, uint64_t addr,
			     uint64_t length, uint64_t stride)
{
	if (!mr)
		return "an entry has no mr";
	if (length)
		layout->blocks[layout->count++] =
			(struct soft_block){ addr, length, stride, layout->round_length, mr->lkey };
	if (__builtin_add_overflow(layout->round_length, length, &layout->round_length))
		return "the total length overflows";
	return NULL;
}

static const char *lay_out_list(struct soft_layout *layout, const struct ibv_exp_send_wr *wr)
{
	const struct ibv_exp_mem_region *regions = wr->ext_op.umr.mem_list.mem_reg_list;
	bool fixed = wr->ext_op.umr.umr_type == IBV_EXP_UMR_MR_LIST_FIXED_SIZE;
	uint32_t count = wr->ext_op.umr.num_mrs;
	const char *fault = regions ? NULL : "mem_reg_list is NULL";

	for (uint32_t i = 0; i < count && !fault; i++) {
		if (fixed &&
		    (regions[i].length > soft_min(regions[0].length, SOFT_MAX_UMR_ENTITY) ||
		     (regions[i].length != regions[0].length && i != count - 1)))
			return "fixed-size entries must be equal, but for a shorter last one, and within max_entity_size";
		fault = add_block(layout, regions[i].mr, regions[i].base_addr, regions[i].length,
				  0);
	}
	layout->length = layout->round_length;
	return fault;
}

static const char *lay_out_repeat(struct soft_layout *layout, const struct ibv_exp_send_wr *wr)
{
	typeof(wr->ext_op.umr.mem_list.rb) *repeat = &wr->ext_op.umr.mem_list.rb;
	const char *fault = NULL;

	if (repeat->stride_dim != 1 || !repeat->mem_repeat_block_list || !repeat->repeat_count)
		return "a repeat needs stride_dim 1, a block list and a repeat_count";
	for (uint32_t i = 0; i < wr->ext_op.umr.num_mrs && !fault; i++) {
		const struct ibv_exp_mem_repeat_block *block = &repeat->mem_repeat_block_list[i];

		if (!block->byte_count || !block->stride ||
		    block->byte_count[0] > MAX_REPEAT_BYTES || block->stride[0] > MAX_REPEAT_BYTES)
			return "a repeat block needs a byte_count and a stride, each below 65536";
		fault = add_block(layout, block->mr, block->base_addr, block->byte_count[0],
				  block->stride[0]);
	}
	if (__builtin_mul_overflow(layout->round_length, repeat->repeat_count[0], &layout->length))
		return "the total length overflows";
	return fault;
}

static int check_fill(const struct soft_verbs_qp *qp, const struct ibv_exp_send_wr *wr)
{
	typeof(wr->ext_op.umr) *umr = &wr->ext_op.umr;
	struct ibv_context *ibv = qp->ibv.context;

	if (soft_require(ibv,
			 umr->modified_mr && umr->modified_mr->context == ibv &&
				 to_mr(umr->modified_mr)->key.role == SOFT_ROLE_UMR,
			 "modified_mr must be a key of this context from ibv_exp_create_mr") ||
	    soft_require(ibv, umr->umr_type <= IBV_EXP_UMR_MR_LIST_FIXED_SIZE,
			 "umr_type is unknown") ||
	    soft_require(ibv,
			 umr->umr_type != IBV_EXP_UMR_MR_LIST_FIXED_SIZE ||
				 to_mr(umr->modified_mr)->fixed_size,
			 "a fixed-size list needs a key created with FIXED_BUFFER_SIZE") ||
	    soft_require(ibv, umr->num_mrs, "num_mrs cannot be 0") ||
	    soft_check_limit(ibv, "num_mrs, for this key,", umr->num_mrs,
			     to_mr(umr->modified_mr)->max_entries))
		return EINVAL;
	if (wr->exp_send_flags & IBV_EXP_SEND_INLINE)
		return soft_check_limit(ibv, "num_mrs, of an inline fill,", umr->num_mrs,
					qp->rules.max_inline_entries);
	return soft_require(ibv, umr->memory_objects,
			    "a fill that is not inline needs memory_objects")
		       ?: soft_check_limit(ibv, "num_mrs, for these memory_objects,", umr->num_mrs,
					   umr->memory_objects->max_klm_list_size);
}

int soft_wqe_set_fill(const struct soft_verbs_qp *qp, struct soft_wqe *wqe,
		      const struct ibv_exp_send_wr *wr)
{
	typeof(wr->ext_op.umr) *umr = &wr->ext_op.umr;
	struct soft_layout *layout;
	const char *fault;

	if (check_fill(qp, wr))
		return EINVAL;
	layout = malloc(sizeof(*layout) + umr->num_mrs * sizeof(layout->blocks[0]));
	if (!layout)
		return verbs_exp_refuse(qp->ibv.context, ENOMEM, "no memory for the key's entries");
	*layout = (struct soft_layout){ 0 };
	fault = umr->umr_type == IBV_EXP_UMR_REPEAT ? lay_out_repeat(layout, wr)
						    : lay_out_list(layout, wr);
	if (fault) {
		free(layout);
		return verbs_exp_refuse(qp->ibv.context, EINVAL, "%s", fault);
	}
	soft_wqe_set_target(wqe, umr->base_addr, umr->modified_mr->lkey);
	wqe->fill.layout = layout;
	wqe->fill.access = umr->exp_access & (IBV_ACCESS_LOCAL_WRITE | SOFT_ACCESS_REMOTE);
	return 0;
}

void soft_set_umr_ops(struct ibv_context *context)
{
	SOFT_SET_EXP_OPS(context, .drv_exp_create_mr = create_mr, .drv_exp_query_mkey = query_mkey,
			 .drv_exp_alloc_mkey_list_memory = alloc_list,
			 .drv_exp_dealloc_mkey_list_memory = dealloc_list);
}
