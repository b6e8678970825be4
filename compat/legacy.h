/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Providers written to the classic interface, which knows no extensions. */
#ifndef COMPAT_LEGACY_H
#define COMPAT_LEGACY_H

#include "src/core/context.h"

/* What alloc_context returns to say that its device is a struct verbs_device after all. */
#define LEGACY_WANTS_EXTENSIONS ((struct ibv_context *)UINTPTR_MAX)

/* The provider's context with its device and cmd_fd filled in, the value above, or NULL. */
struct ibv_context *legacy_alloc_context(struct ibv_device *device, int cmd_fd);
void legacy_free_context(struct ibv_context *context);

/* Whether an init_context filled ibv_context.ops itself, as old extended providers do. */
bool legacy_has_classic_ops(const struct ibv_context *context);

/* Makes the classic table @ops the context's stable ops. */
void legacy_adopt_ops(struct context_record *record, struct ibv_context_ops ops);

__be64 legacy_device_guid(struct ibv_device *device);

#endif
