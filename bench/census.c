/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Counts what a connected process holds or does, rather than timing it. */
#include <dirent.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "endpoint.h"
#include "runners.h"

enum {
	SETTLE_US = 200000
};

static double resident_bytes(void)
{
	FILE *file = CREATE(fopen("/proc/self/smaps_rollup", "re"));
	double kib = 0;
	char line[256];

	while (fgets(line, sizeof(line), file))
		if (!strncmp(line, "Rss:", 4))
			kib = strtod(line + 4, NULL);
	fclose(file);
	return kib * KIB;
}

static double descriptors(void)
{
	DIR *directory = CREATE(opendir("/proc/self/fd"));
	unsigned count = 0;

	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

static double mappings(void)
{
	FILE *file = CREATE(fopen("/proc/self/maps", "re"));
	unsigned count = 0;

	for (int c; (c = getc(file)) != EOF;)
		count += c == '\n';
	fclose(file);
	return count;
}

static double growth_per_idle_qp(struct endpoint *end, double (*probe)(void))
{
	double before = probe();

	endpoint_add_idle_qps(end);
	return (probe() - before) / (double)(end->work.qps - 1);
}

static double switches_of_other_threads(void)
{
	struct rusage all, own;

	/* Being preempted between the two calls would count, so this thread's turns are left out.
	 */
	getrusage(RUSAGE_SELF, &all);
	getrusage(RUSAGE_THREAD, &own);
	return (double)(all.ru_nvcsw - own.ru_nvcsw);
}

/* Per second, once the device has had a write to carry and time to fall asleep again. */
static double idle_wakeups(struct endpoint *end, double seconds)
{
	double before;

	team_barrier();
	end->post(end, true);
	while (!end->poll(&end->send_queue))
		;
	team_barrier();
	usleep(SETTLE_US);
	before = switches_of_other_threads();
	usleep((useconds_t)(seconds * 1e6));
	return (switches_of_other_threads() - before) / seconds;
}

static const void *object_containing(const void *function)
{
	Dl_info info;

	return dladdr(function, &info) ? info.dli_fbase : NULL;
}

/* How many of the context's data-path entries lead into this library, not to the vendor's. */
static double detours(const struct ibv_context_ops *ops)
{
	const void *const entries[] = { ops->post_send, ops->post_recv, ops->post_srq_recv,
					ops->poll_cq, ops->req_notify_cq };
	unsigned count = 0;

	for (size_t i = 0; i < COUNT_OF(entries); i++)
		count +=
			object_containing(entries[i]) == object_containing(ibv_exp_get_device_list);
	return count;
}

double run_census(const struct run *run, unsigned rank)
{
	struct endpoint *end = endpoint_connect(run, rank);
	double figure;

	switch (run->work->op) {
	case OP_QP_BYTES:
		figure = growth_per_idle_qp(end, resident_bytes);
		break;
	case OP_QP_FDS:
		figure = growth_per_idle_qp(end, descriptors);
		break;
	case OP_QP_MAPS:
		figure = growth_per_idle_qp(end, mappings);
		break;
	case OP_WAKEUPS:
		figure = idle_wakeups(end, 5 * run->seconds);
		break;
	default:
		figure = detours(&end->host.context->ops);
	}
	host_close(&end->host);
	return figure;
}
