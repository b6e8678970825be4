/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Finding a job's blocks in memory, with the checks that a device would make of their keys. */
#ifndef EXP_EC_REGIONS_H
#define EXP_EC_REGIONS_H

#include "exp/ec/job.h"

#define EC_CACHE_BITS 6

/* Copies of regions, good until any region is withdrawn. Its user provides the locking. */
struct ec_region_cache {
	uint64_t withdrawals;
	struct ec_region regions[1 << EC_CACHE_BITS];
};

/* Keeps the regions of a job from being withdrawn while it runs. */
struct ec_pin {
	struct ec_pin *next;
	struct ibv_context *context;
	const struct ec_job *job;
};

/* These fill job->blocks. They return 0, or refuse with EINVAL. @cache may be NULL. */
int ec_regions_locate(struct ibv_pd *pd, struct ec_job *job, struct ec_region_cache *cache);
int ec_regions_pin(struct ibv_pd *pd, struct ec_job *job, struct ec_pin *pin);
void ec_regions_unpin(struct ec_pin *pin);

#endif
