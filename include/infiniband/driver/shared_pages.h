/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The pages behind shared regions, which any process on the host can name. */
#ifndef INFINIBAND_DRIVER_SHARED_PAGES_H
#define INFINIBAND_DRIVER_SHARED_PAGES_H

#include <stdbool.h>
#include <infiniband/verbs.h>

#ifdef __cplusplus
extern "C" {
#endif

struct verbs_exp_shared_pages {
	void *addr;
	size_t length;	 /* whole pages */
	uint32_t handle; /* the host-wide name, for ibv_mr.handle */
	uint64_t inode;	 /* tells these pages from later ones with the same handle */
};

/* Both map the pages, or refuse and return NULL. @exp_access holds IBV_EXP_ACCESS_* flags. */
struct verbs_exp_shared_pages *verbs_exp_create_shared_pages(struct ibv_context *context,
							     size_t length, uint64_t exp_access);
struct verbs_exp_shared_pages *verbs_exp_import_shared_pages(struct ibv_context *context,
							     uint32_t handle, void *hint,
							     uint64_t exp_access);

/* Unmaps the pages. Their creator also withdraws the name; imports outlive that. */
void verbs_exp_release_shared_pages(struct verbs_exp_shared_pages *pages);

#ifdef __cplusplus
}
#endif

#endif
