/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* How the inline verbs find a context's exp block. */
#ifndef INFINIBAND_EXP_CONTEXT_H
#define INFINIBAND_EXP_CONTEXT_H

#include <infiniband/exp/slots.h>

BEGIN_C_DECLS

/* Bits of verbs_context.has_comp_mask. */
__extension__ enum verbs_context_mask {
	VERBS_CONTEXT_XRCD = 1ULL << 0,
	VERBS_CONTEXT_SRQ = 1ULL << 1,
	VERBS_CONTEXT_QP = 1ULL << 2,
	VERBS_CONTEXT_RESERVED = 1ULL << 3,
	VERBS_CONTEXT_EXP = 1ULL << 62,
};

/*
 * A block grows downwards, so callers and the library may disagree about where it starts. It is
 * therefore always located by its END: the address one past its last byte.
 *
 * verbs_context.has_comp_mask says where that is:
 *   VERBS_CONTEXT_EXP set   where the library's struct verbs_context starts
 *   otherwise non-zero      at that address, which is 64-byte aligned
 *   zero                    wherever verbs_exp_attach() says
 *
 * A legacy provider's context has no such word, and keeps the address in abi_compat.
 */

/* Finds or makes the block of @context and returns its END, or NULL with errno set. */
struct verbs_context_exp *verbs_exp_attach(struct ibv_context *context);

/* Returns the END of the block, or NULL with errno set. @context must not be NULL. */
static inline struct verbs_context_exp *verbs_exp_block_end(struct ibv_context *context)
{
	struct verbs_context *extended = verbs_get_ctx(context);

	if (__builtin_expect(extended != NULL, 1)) {
		/* Pairs with the store by which the library, under its lock, publishes a block. */
		uint64_t word = __atomic_load_n(&extended->has_comp_mask, __ATOMIC_ACQUIRE);

		if (__builtin_expect((word & VERBS_CONTEXT_EXP) != 0, 1))
			return (struct verbs_context_exp *)(void *)((char *)(context + 1) -
								    extended->sz);
		if (word)
			return (struct verbs_context_exp *)(uintptr_t)word;
	} else if (context->abi_compat) {
		return (struct verbs_context_exp *)context->abi_compat;
	}
	return verbs_exp_attach(context);
}

/* Returns the block of @context, or NULL with errno set. Slots beyond its sz do not exist. */
static inline struct verbs_context_exp *verbs_get_exp_ctx(struct ibv_context *context)
{
	struct verbs_context_exp *end;

	if (!context) {
		errno = EINVAL;
		return NULL;
	}
	end = verbs_exp_block_end(context);
	return end ? end - 1 : NULL;
}

static inline int verbs_exp_block_reaches(const struct verbs_context_exp *block, size_t offset)
{
	return block->sz >= sizeof(*block) - offset;
}

static inline struct verbs_context_exp *verbs_exp_block_with(struct ibv_context *context,
							     size_t offset)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx(context);
	void (*slot)(void) = NULL;

	if (!block)
		return NULL;
	if (verbs_exp_block_reaches(block, offset))
		memcpy(&slot, (char *)block + offset, sizeof(slot));
	if (!slot) {
		errno = ENOSYS;
		return NULL;
	}
	return block;
}

/* The block of @context if it has slot @op, else NULL with errno set (ENOSYS: no such slot). */
#define verbs_get_exp_ctx_op(context, op)                                                          \
	verbs_exp_block_with(context, offsetof(struct verbs_context_exp, op))

/* Fills slot @op, unless the block is too old to have it. */
#define verbs_set_exp_ctx_op(block, op, function)                                                  \
	do {                                                                                       \
		struct verbs_context_exp *verbs_exp_block_ = (block);                              \
		if (verbs_exp_block_ &&                                                            \
		    verbs_exp_block_reaches(verbs_exp_block_,                                      \
					    offsetof(struct verbs_context_exp, op)))               \
			verbs_exp_block_->op = (function);                                         \
	} while (0)

/* Says why this thread's latest refused call was refused. The text lasts until its next refusal. */
const char *ibv_exp_last_error(void);

END_C_DECLS

#endif
