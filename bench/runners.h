/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The ways to carry out a workload. Each is the body of a team's members. */
#ifndef BENCH_RUNNERS_H
#define BENCH_RUNNERS_H

#include "team.h"

double run_traffic(const struct run *run, unsigned rank);
double run_frames(const struct run *run, unsigned rank);
double run_tags(const struct run *run, unsigned rank);
double run_all_to_all(const struct run *run, unsigned rank);
double run_coding(const struct run *run, unsigned rank);
double run_peer_direct(const struct run *run, unsigned rank);
double run_control_path(const struct run *run, unsigned rank);
double run_census(const struct run *run, unsigned rank);
double run_floor(const struct run *run, unsigned rank);
double run_ucx(const struct run *run, unsigned rank);
double run_perftest(const struct run *run, unsigned rank);

/* Whether the machine, UCX or perftest has the same work to offer. */
bool floor_can_do(const struct workload *work);
bool ucx_can_do(const struct workload *work);
bool perftest_can_do(const struct workload *work);

/* The UCX settings worth trying for @work, as NAME=VALUE words. NULL ends the list. */
const char *const *ucx_settings_for(const struct workload *work);

#endif
