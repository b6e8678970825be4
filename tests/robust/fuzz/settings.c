/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Any value of any setting is either taken whole, or refused by name with nothing changed. */
#include <stdlib.h>

#include <infiniband/driver_exp.h>

#include "input.h"

static unsigned int setting_count;

void fuzz_prepare(void)
{
	client = end_open(CONFIG(0), false);
	while (verbs_exp_setting_at(setting_count))
		setting_count++;
}

static void set_privately(const char *name, const char *value)
{
	char before[VERBS_MAX_ENV_VAL] = "", after[VERBS_MAX_ENV_VAL] = "";
	int refused;

	ibv_exp_cmd_getenv(client->context, name, before, sizeof(before));
	refused = ibv_exp_setenv(client->context, name, value, 1);
	if (refused)
		expect_reason(name);
	ibv_exp_cmd_getenv(client->context, name, after, sizeof(after));
	expect_ok(strcmp(after, refused ? before : value));
	expect_ok(ibv_exp_setenv(client->context, name, before, 1));
}

static void set_for_the_process(const char *name, const char *value)
{
	const char *present = getenv(name);
	char *before = present ? made(strdup(present)) : NULL;
	struct ibv_device **devices;

	expect_ok(setenv(name, value, 1));
	devices = ibv_get_device_list(NULL);
	if (devices && devices[0]) {
		struct ibv_context *context = ibv_open_device(devices[0]);

		if (context)
			expect_ok(ibv_close_device(context));
		else
			expect_reason(name);
	}
	if (devices)
		ibv_free_device_list(devices);
	else
		expect_reason(name);
	expect_ok(before ? setenv(name, before, 1) : unsetenv(name));
	free(before);
}

void fuzz_one(void)
{
	/* The first listing is over, so no value here can name a library that gets loaded. */
	const char *name = verbs_exp_setting_at(take_below(setting_count))->name;
	bool at_open = take_below(8) == 1;
	char *value = take_text();
	const char *meant = verbs_exp_suggest_setting(value);

	expect(!meant || strcmp(meant, value) != 0);
	if (at_open)
		set_for_the_process(name, value);
	else
		set_privately(name, value);
	free(value);
}
