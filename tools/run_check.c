/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Tries the settings out, since a program that meets a bad one can only say "Invalid argument". */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdbool.h>
#include <unistd.h>
#include <infiniband/verbs.h>

#include "run_check.h"

#define CALL(function, ...) ((__typeof__(&(function)))dlsym(library, #function))(__VA_ARGS__)

/* Some settings are read by a listing and the rest by an open. Software devices come last. */
static const char *list_and_open(void *library)
{
	int count = 0;
	struct ibv_device **devices = CALL(ibv_get_device_list, &count);
	struct ibv_context *context = count ? CALL(ibv_open_device, devices[count - 1]) : NULL;
	bool refused = (!devices || (count && !context)) && errno == EINVAL;
	const char *reason = refused ? CALL(ibv_exp_last_error) : NULL;

	if (context)
		CALL(ibv_close_device, context);
	if (devices)
		CALL(ibv_free_device_list, devices);
	/* A device's own trouble is for the command to find. */
	return reason && strstr(reason, "IBV_") ? reason : NULL;
}

const char *find_bad_setting(const char *library)
{
	void *handle = dlopen(library, RTLD_NOW | RTLD_GLOBAL);
	const char *reason;
	int saved, quiet;

	if (!handle)
		return dlerror();

	/* The log is to show the command's calls, not these. */
	saved = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	quiet = saved < 0 ? -1 : open("/dev/null", O_WRONLY | O_CLOEXEC);
	if (quiet >= 0)
		dup2(quiet, STDERR_FILENO);
	reason = list_and_open(handle);
	if (quiet >= 0)
		dup2(saved, STDERR_FILENO);
	return reason;
}
