/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Verbs that stock gained after rdma-core 44, which would crash on our objects. */
#include "src/front/front.h"

/*
 * The installed headers may or may not declare these, so each is defined under another C name. All
 * that we need of their objects is the context, which every one has first.
 */
struct stock_object {
	struct ibv_context *context;
};

#define RECENT_VERB(name, version, type, parameters, arguments, context, fails)                    \
	EXPORT type recent_##name parameters __asm__(#name);                                       \
	EXPORT type recent_##name parameters                                                       \
	{                                                                                          \
		typeof(&recent_##name) stock = STOCK_AS(typeof(&recent_##name), #name, version);   \
                                                                                                   \
		if (!stock || own_ops(context))                                                    \
			FAIL_##fails(refuse_unsupported(context, #name));                          \
		return stock arguments;                                                            \
	}

/* clang-format off */
RECENT_VERB(ibv_alloc_dmah, "1.15", void *, (struct ibv_context *context, void *attr),
	    (context, attr), context, OBJECT)
RECENT_VERB(ibv_dealloc_dmah, "1.15", int, (struct stock_object *dmah),
	    (dmah), dmah->context, ERRNO)
RECENT_VERB(ibv_dm_export_dmabuf_fd, "1.16", int, (struct ibv_dm *dm),
	    (dm), dm->context, MINUS_ONE)
RECENT_VERB(ibv_query_port_speed, "1.16", int,
	    (struct ibv_context *context, uint32_t port, uint64_t *speed),
	    (context, port, speed), context, ERRNO)
RECENT_VERB(ibv_alloc_buf, "1.17", void *, (struct ibv_pd *pd, size_t size, void *buf),
	    (pd, size, buf), pd->context, OBJECT)
RECENT_VERB(ibv_reg_buf_mr, "1.17", struct ibv_mr *,
	    (struct ibv_pd *pd, void *buf, void *addr, size_t length, int access),
	    (pd, buf, addr, length, access), pd->context, OBJECT)
RECENT_VERB(_ibv_query_comp_cntr_caps, "1.18", int,
	    (struct ibv_context *context, void *caps, size_t size),
	    (context, caps, size), context, ERRNO)
RECENT_VERB(ibv_create_comp_cntr, "1.18", void *, (struct ibv_context *context, void *attr),
	    (context, attr), context, OBJECT)
RECENT_VERB(ibv_qp_attach_comp_cntr, "1.18", int, (struct ibv_qp *qp, void *counter, void *attr),
	    (qp, counter, attr), qp->context, ERRNO)
RECENT_VERB(ibv_destroy_comp_cntr, "1.18", int, (struct stock_object *counter),
	    (counter), counter->context, ERRNO)
#define COUNTER_VERB(name, operand_type) \
	RECENT_VERB(name, "1.18", int, (struct stock_object *counter, operand_type operand), \
		    (counter, operand), counter->context, ERRNO)
COUNTER_VERB(ibv_set_comp_cntr, uint64_t)
COUNTER_VERB(ibv_set_err_comp_cntr, uint64_t)
COUNTER_VERB(ibv_inc_comp_cntr, uint64_t)
COUNTER_VERB(ibv_inc_err_comp_cntr, uint64_t)
COUNTER_VERB(ibv_read_comp_cntr, uint64_t *)
COUNTER_VERB(ibv_read_err_comp_cntr, uint64_t *)
/* clang-format on */

/* An ibv_buf is opaque, and only stock hands one out, so stock has these two if they are called. */
EXPORT void recent_free_buf(void *buf) __asm__("ibv_free_buf");
EXPORT void recent_free_buf(void *buf)
{
	STOCK_AS(typeof(&recent_free_buf), "ibv_free_buf", "1.17")(buf);
}

EXPORT int recent_export_buf(void *buf) __asm__("ibv_export_buf_dmabuf_fd");
EXPORT int recent_export_buf(void *buf)
{
	return STOCK_AS(typeof(&recent_export_buf), "ibv_export_buf_dmabuf_fd", "1.18")(buf);
}

/* The leading members of struct ibv_mr_init_attr, and the bits of its mask that cover them. */
struct mr_init_attr {
	size_t length;
	int access;
	uint64_t comp_mask;
	uint64_t iova;
	void *addr;
};

enum {
	MR_INIT_IOVA = 1 << 0,
	MR_INIT_ADDR = 1 << 1,
};

EXPORT struct ibv_mr *recent_reg_mr_ex(struct ibv_pd *pd,
				       struct mr_init_attr *attr) __asm__("ibv_reg_mr_ex");
EXPORT struct ibv_mr *recent_reg_mr_ex(struct ibv_pd *pd, struct mr_init_attr *attr)
{
	typeof(&recent_reg_mr_ex) stock =
		STOCK_AS(typeof(&recent_reg_mr_ex), "ibv_reg_mr_ex", "1.15");

	/* Plain memory takes the usual path, where faults and erasure coding learn of it. */
	if ((attr->comp_mask & ~(uint64_t)MR_INIT_IOVA) == MR_INIT_ADDR) {
		uint64_t iova = attr->comp_mask & MR_INIT_IOVA ? attr->iova : (uintptr_t)attr->addr;

		return ibv_reg_mr_iova2(pd, attr->addr, attr->length, iova, attr->access);
	}
	if (!stock || own_ops(pd->context))
		FAIL_OBJECT(refuse_unsupported(pd->context, "ibv_reg_mr_ex beyond addr and iova"));
	return stock(pd, attr);
}
