/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Registers an end's buffers in each kind of memory. */
#include "endpoint.h"

#include <string.h>
#include <sys/param.h>

#define PAGE (4 * KIB)

static size_t buffer_length(const struct endpoint *end)
{
	return roundup(end->slots * end->stride + 2 * end->work.offset, PAGE);
}

static struct buffer host_buffer(const struct endpoint *end, size_t offset)
{
	struct ibv_exp_reg_mr_in in = {
		.pd = end->host.pd,
		.length = buffer_length(end),
		.exp_access = FULL_ACCESS | (end->work.relaxed ? IBV_ACCESS_RELAXED_ORDERING : 0),
	};
	struct ibv_mr *mr;

	if (end->work.memory == MEMORY_ALLOCATED)
		in.exp_access |= IBV_EXP_ACCESS_ALLOCATE_MR;
	else
		in.addr = map_buffer(in.length);
	if (end->work.memory == MEMORY_ON_DEMAND)
		in.exp_access |= IBV_EXP_ACCESS_ON_DEMAND;
	mr = CREATE(ibv_exp_reg_mr(&in));
	memset(mr->addr, 0, in.length);
	return (struct buffer){ (uint8_t *)mr->addr + offset, (uintptr_t)mr->addr + offset, mr };
}

/* The host buffer stays, as a copy through which the contents are set and verified. */
static void move_inbox_to_device(struct endpoint *end)
{
	struct ibv_exp_alloc_dm_attr attr = { .length = buffer_length(end) };
	struct ibv_exp_reg_mr_in in = {
		.pd = end->host.pd,
		.length = attr.length,
		.exp_access = FULL_ACCESS,
		.comp_mask = IBV_EXP_REG_MR_DM,
		.dm = CREATE(ibv_exp_alloc_dm(end->host.context, &attr)),
	};

	end->dm = in.dm;
	end->inbox.mr = CREATE(ibv_exp_reg_mr(&in));
	end->inbox.address = 2 * end->work.offset;
	buffers_copy_device_memory(end, IBV_EXP_DM_CPY_TO_DEVICE);
}

void buffers_copy_device_memory(struct endpoint *end, enum ibv_exp_dm_memcpy_dir direction)
{
	struct ibv_exp_memcpy_dm_attr attr = {
		.memcpy_dir = direction,
		.host_addr = end->inbox.bytes - end->inbox.address,
		.length = buffer_length(end),
	};

	TRY(ibv_exp_memcpy_dm(end->dm, &attr));
}

/* The pieces follow one another, so addresses mean the same through either key. */
static void make_inbox_indirect(struct endpoint *end)
{
	struct ibv_exp_create_mr_in in = {
		.pd = end->host.pd,
		.attr = { .max_klm_list_size = INDIRECT_PIECES,
			  .create_flags = IBV_EXP_MR_INDIRECT_KLMS,
			  .exp_access_flags = FULL_ACCESS },
	};
	size_t length = buffer_length(end) / INDIRECT_PIECES;

	for (size_t i = 0; i < INDIRECT_PIECES; i++)
		end->pieces[i] = (struct ibv_exp_mem_region){
			.base_addr = (uintptr_t)end->inbox.mr->addr + i * length,
			.mr = end->inbox.mr,
			.length = length,
		};
	end->inbox.mr = CREATE(ibv_exp_create_mr(&in));
}

void buffers_describe_fill(struct endpoint *end, struct ibv_exp_send_wr *wr)
{
	wr->exp_opcode = IBV_EXP_WR_UMR_FILL;
	wr->exp_send_flags |= IBV_EXP_SEND_INLINE;
	wr->num_sge = 0;
	wr->ext_op.umr.umr_type = IBV_EXP_UMR_MR_LIST;
	wr->ext_op.umr.exp_access = FULL_ACCESS;
	wr->ext_op.umr.modified_mr = end->inbox.mr;
	wr->ext_op.umr.base_addr = end->pieces[0].base_addr;
	wr->ext_op.umr.num_mrs = INDIRECT_PIECES;
	wr->ext_op.umr.mem_list.mem_reg_list = end->pieces;
}

void buffers_create(struct endpoint *end)
{
	const struct workload *work = &end->work;

	end->header = work->transport == TRANSPORT_UD ? GRH_SIZE : 0;
	end->stride = roundup(end->header + work->size, 64);
	end->local = host_buffer(end, work->offset);
	end->inbox = host_buffer(end, 2 * work->offset);
	if (work->memory == MEMORY_DEVICE)
		move_inbox_to_device(end);
	if (work->memory == MEMORY_INDIRECT)
		make_inbox_indirect(end);

	end->own->inbox = end->inbox.address;
	end->own->rkeys[0] = end->inbox.mr->rkey;
	for (uint64_t i = 1; i < work->regions; i++) {
		struct ibv_mr *mr = CREATE(ibv_reg_mr(end->host.pd, end->inbox.mr->addr,
						      end->inbox.mr->length, FULL_ACCESS));

		end->own->rkeys[i] = mr->rkey;
	}
}
