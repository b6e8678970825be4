/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Listing and opening devices, and each context's private environment. */
#ifndef INFINIBAND_EXP_DEVICE_H
#define INFINIBAND_EXP_DEVICE_H

#include <infiniband/exp/context.h>

BEGIN_C_DECLS

/* Rescans the devices, like ibv_get_device_list(). Free the list with ibv_free_device_list(). */
struct ibv_device **ibv_exp_get_device_list(int *num_devices);

END_C_DECLS

enum ibv_exp_set_context_attr {
	IBV_EXP_SET_ATTR_PEER_INFO = 1 << 0,
	IBV_EXP_SET_CONTEXT_ATTR_RESERVED = 1 << 1,
};

struct ibv_exp_open_device_attr {
	uint32_t comp_mask; /* enum ibv_exp_set_context_attr; not zero */
	/* A peer-memory client of the kernel. */
	struct {
		uint64_t peer_id;
		char *peer_name;
	} peer_info;
};

/* Opens @device and applies @attr. If that fails, nothing stays open. */
static inline struct ibv_context *ibv_exp_open_device(struct ibv_device *device,
						      struct ibv_exp_open_device_attr *attr)
{
	struct ibv_context *context = ibv_open_device(device);
	struct verbs_context_exp *block;
	int error;

	if (!context)
		return NULL;
	block = verbs_get_exp_ctx_op(context, drv_exp_set_context_attr);
	if (block && !block->drv_exp_set_context_attr(context, attr))
		return context;

	error = errno;
	ibv_close_device(context);
	errno = error;
	return NULL;
}

/* The size of a buffer that is fit for the value of a setting. */
#define VERBS_MAX_ENV_VAL 4096

/* Gives @context its own copy of the environment, unless it has one. Returns 0 or -1. */
static inline int ibv_exp_use_priv_env(struct ibv_context *context)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(context, lib_exp_use_priv_env);

	return block ? block->lib_exp_use_priv_env(context) : -1;
}

/*
 * Sets a variable for @context alone. Returns 0 or -1. Unlike setenv(3), it fails with EEXIST if
 * @overwrite is zero and the variable has another value.
 */
static inline int ibv_exp_setenv(struct ibv_context *context, const char *name, const char *value,
				 int overwrite)
{
	struct verbs_context_exp *block = verbs_get_exp_ctx_op(context, lib_exp_setenv);

	return block ? block->lib_exp_setenv(context, name, value, overwrite) : -1;
}

#endif
