/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Preview plug-ins, which add exp verbs to devices that others drive. */
#ifndef INFINIBAND_DRIVER_PLUGIN_H
#define INFINIBAND_DRIVER_PLUGIN_H

#include <infiniband/driver/exp_ops.h>
#include <infiniband/driver/settings.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A device matches if it agrees with every member that is not zero. */
struct verbs_exp_match {
	const char *name;   /* a shell pattern, such as "mlx5_*" */
	uint32_t driver_id; /* enum rdma_driver_id of <rdma/ib_user_ioctl_verbs.h> */
	uint32_t vendor_id;
	uint32_t part_id;
};

/* A table of new verbs, which ibv_exp_query_intf() hands out in its two vendor scopes. */
struct verbs_exp_vendor_intf {
	uint64_t vendor_guid;
	uint32_t intf;
	uint32_t version; /* the table also serves all earlier versions */
	const void *table;
};

/* All but sz, name and matches are optional. The struct grows at its end. */
struct verbs_exp_plugin {
	size_t sz; /* sizeof(struct verbs_exp_plugin) as the plug-in was built */
	const char *name;
	const struct verbs_exp_match *matches; /* ends with a zeroed entry */
	const struct verbs_exp_drv_ops *ops;   /* its non-NULL entries override the context's */

	/*
	 * Called when a matching device opens; stable verbs and settings work by then. Returns 0,
	 * or an errno value, and then the context does without this plug-in.
	 */
	int (*attach)(struct ibv_context *context, void **state);
	/* Called at close, while the context still works, after the last release_object. */
	void (*detach)(struct ibv_context *context, void *state);
	/* Called once an object that has state is destroyed, or is still there at close. */
	void (*release_object)(void *state, void *object_state);

	const struct verbs_exp_setting *settings;
	size_t setting_count;
	const struct verbs_exp_vendor_intf *interfaces; /* ends with a NULL table */
};

/* Call it from a constructor. The struct is kept by pointer, and applies to later opens. */
void verbs_exp_register_plugin(const struct verbs_exp_plugin *plugin);

/*
 * What each verb resolved to before @plugin: an earlier plug-in's op, the driver's, the fallback
 * or a stub. No entry within its sz is NULL. NULL if the plug-in is not attached to @context.
 */
const struct verbs_exp_drv_ops *verbs_exp_plugin_next(struct ibv_context *context,
						      const struct verbs_exp_plugin *plugin);

/* What attach stored. Neither this nor the call above takes a lock. */
void *verbs_exp_plugin_state(struct ibv_context *context, const struct verbs_exp_plugin *plugin);

/*
 * Keeps @object_state beside a PD, MR, CQ, SRQ, QP, AH or exp object of @context. Returns 0, or
 * refuses with ENOMEM, or with EEXIST if the object has state from this plug-in already.
 */
int verbs_exp_set_object_state(struct ibv_context *context, const struct verbs_exp_plugin *plugin,
			       const void *object, void *object_state);
void *verbs_exp_object_state(struct ibv_context *context, const struct verbs_exp_plugin *plugin,
			     const void *object);

#ifdef __cplusplus
}
#endif

#endif
