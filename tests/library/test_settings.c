/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The private environment, declared settings, refusals and the log. */
#include "mock.h"

static const struct verbs_exp_setting settings[] = {
	{ .name = "MOCK_SWITCH", .type = VERBS_EXP_SETTING_BOOL, .default_value = "no" },
	{ .name = "MOCK_NUMBER",
	  .type = VERBS_EXP_SETTING_NUMBER,
	  .default_value = "5",
	  .min = 2,
	  .max = 5000 },
	{ .name = "MOCK_SIZE", .type = VERBS_EXP_SETTING_SIZE, .default_value = "1M" },
	{ .name = "MOCK_TEXT", .type = VERBS_EXP_SETTING_TEXT, .default_value = "preset" },
};

static const char *value_of(struct ibv_context *context, const char *name)
{
	static __thread char value[64];

	return ibv_exp_cmd_getenv(context, name, value, sizeof(value)) ? "unset" : value;
}

TEST(each_context_has_its_own_copy)
{
	struct ibv_context *first, *second;

	setenv("COLOUR", "red", 1);
	first = mock_open();
	setenv("COLOUR", "green", 1);
	second = mock_open();
	OK(ibv_exp_use_priv_env(first));
	ck_assert_str_eq(value_of(first, "COLOUR"), "red");
	OK(ibv_exp_setenv(first, "COLOUR", "a=b", 1));
	OK(ibv_exp_setenv(first, "COL", "", 0));
	ck_assert_str_eq(value_of(first, "COLOUR"), "a=b");
	ck_assert_str_eq(value_of(first, "COL"), "");
	ck_assert_str_eq(value_of(second, "COLOUR"), "green");
	ck_assert_str_eq(value_of(second, "COL"), "unset");
	ck_assert_str_eq(value_of(NULL, "COLOUR"), "green");
}

TEST(set_and_get_have_the_old_conventions)
{
	struct ibv_context *context = mock_open();
	char small[3] = "xy";

	OK(ibv_exp_setenv(context, "COLOUR", "red", 0));
	OK(ibv_exp_setenv(context, "COLOUR", "red", 0));
	REFUSED_AS(ibv_exp_setenv(context, "COLOUR", "blue", 0), -1, EEXIST, "COLOUR");
	REFUSED_AS(ibv_exp_setenv(context, "A=B", "c", 1), -1, EINVAL, "'='");
	EQ(ibv_exp_cmd_getenv(context, "COLOUR", small, sizeof(small)), 4);
	ck_assert_str_eq(small, "xy");
	errno = EDOM;
	ck_assert(ibv_exp_cmd_getenv(context, "ABSENT", small, sizeof(small)) == -1 &&
		  errno == EDOM);
}

static void *churn(void *context)
{
	for (int i = 0; i < 2000; i++) {
		const char *seen;

		if (ibv_exp_setenv(context, "SHARED", i % 2 ? "short" : "somewhat longer", 1))
			return context;
		seen = value_of(context, "SHARED");
		if (strcmp(seen, "short") != 0 && strcmp(seen, "somewhat longer") != 0)
			return context;
	}
	return NULL;
}

TEST(threads_never_see_a_torn_value)
{
	struct ibv_context *context = mock_open();
	pthread_t thread;
	void *failed;

	OK(pthread_create(&thread, NULL, churn, context));
	SAME(churn(context), NULL);
	OK(pthread_join(thread, &failed));
	SAME(failed, NULL);
}

static const struct {
	int setting;
	const char *typed;
	uint64_t value;
	const char *complaint;
} values[] = {
	{ 0, "1", 1, NULL },
	{ 0, "On", 1, NULL },
	{ 0, " YES ", 1, NULL },
	{ 0, "false", 0, NULL },
	{ 0, "", 0, NULL },
	{ 0, "2", 0, "MOCK_SWITCH=2: expected yes or no" },
	{ 1, "4115", 4115, NULL },
	{ 1, "0x1013", 4115, NULL },
	{ 1, "010", 10, NULL },
	{ 1, "", 5, NULL },
	{ 1, "1", 0, "from 2 to 5000" },
	{ 1, "5001", 0, "from 2 to 5000" },
	{ 1, "-3", 0, "whole number" },
	{ 1, "4k", 0, "whole number" },
	{ 1, "99999999999999999999", 0, "whole number" },
	{ 2, "256k", 256 << 10, NULL },
	{ 2, "256 KiB", 256 << 10, NULL },
	{ 2, "3MB", 3 << 20, NULL },
	{ 2, "12 bytes", 12, NULL },
	{ 2, "2T", UINT64_C(2) << 40, NULL },
	{ 2, "", 1 << 20, NULL },
	{ 2, "1.5k", 0, "a size" },
	{ 2, "3kx", 0, "a size" },
	{ 2, "99999999T", 0, "a size" },
};

TEST_EACH(values_are_taken_as_people_type_them, values)
{
	const struct verbs_exp_setting *setting = &settings[values[_i].setting];
	struct ibv_context *context = mock_open();
	uint64_t value;

	verbs_exp_declare_settings(settings, LENGTH_OF(settings));
	setenv(setting->name, values[_i].typed, 1);
	if (values[_i].complaint) {
		REFUSED(verbs_exp_read_number(NULL, setting, &value), EINVAL, values[_i].complaint);
		REFUSED_AS(ibv_exp_setenv(context, setting->name, values[_i].typed, 1), -1, EINVAL,
			   setting->name);
		ck_assert_str_eq(value_of(context, setting->name), "unset");
		return;
	}
	OK(ibv_exp_setenv(context, setting->name, values[_i].typed, 1));
	OK(verbs_exp_read_number(context, setting, &value));
	EQ(value, values[_i].value);
}

TEST(text_that_does_not_fit_is_refused)
{
	static char huge[VERBS_MAX_ENV_VAL + 1];
	char text[7];

	OK(verbs_exp_read_text(NULL, &settings[3], text, sizeof(text)));
	ck_assert_str_eq(text, "preset");
	setenv("MOCK_TEXT", "seven!!", 1);
	REFUSED(verbs_exp_read_text(NULL, &settings[3], text, sizeof(text)), EINVAL, "MOCK_TEXT");
	memset(huge, 'x', sizeof(huge) - 1);
	REFUSED_AS(ibv_exp_setenv(mock_open(), "IBV_EXP_FAULTS", huge, 1), -1, EINVAL,
		   "shorter than 4096");
}

TEST(a_table_is_listed_once)
{
	size_t before = 0;

	while (verbs_exp_setting_at(before))
		before++;
	verbs_exp_declare_settings(settings, LENGTH_OF(settings));
	verbs_exp_declare_settings(settings, LENGTH_OF(settings));
	SAME(verbs_exp_setting_at(before + 3), &settings[3]);
	SAME(verbs_exp_setting_at(before + 4), NULL);
}

TEST(a_misspelt_name_gets_a_suggestion)
{
	struct ibv_context *context;

	capture_log();
	setenv("IBV_EXP_LOG", "error", 1);
	setenv("IBV_EXP_DRIVEROPS", "0", 1);
	context = mock_open();
	ck_assert(strstr(captured_log(),
			 "IBV_EXP_DRIVEROPS is not a setting; did you mean IBV_EXP_DRIVER_OPS?"));
	REFUSED_AS(ibv_exp_setenv(context, "ibv_exp_fault", "", 1), -1, EINVAL,
		   "did you mean IBV_EXP_FAULTS");
	OK(ibv_exp_setenv(context, "MLX5_CQE_SIZE", "128", 1));
	SAME(verbs_exp_suggest_setting("IBV_EXP_LOG"), NULL);
}

TEST(the_log_is_quiet_until_one_context_asks)
{
	struct ibv_context *loud = mock_open(), *quiet = mock_open();

	capture_log();
	verbs_exp_refuse(loud, EINVAL, "unheard");
	REFUSED_AS(ibv_exp_setenv(loud, "IBV_EXP_LOG", "loud", 1), -1, EINVAL,
		   "expected off, error");
	OK(ibv_exp_setenv(loud, "IBV_EXP_LOG", "Info", 1));
	errno = EDOM;
	verbs_exp_log(loud, VERBS_EXP_LOG_INFO, "heard %d", 1);
	verbs_exp_log(loud, VERBS_EXP_LOG_DEBUG, "unheard");
	verbs_exp_log(quiet, VERBS_EXP_LOG_ERROR, "unheard");
	EQ(errno, EDOM);
	ck_assert_str_eq(captured_log(), "libibverbs-exp: info: mock_0: heard 1\n");

	setenv("IBV_EXP_LOG", "loud", 1);
	NOT_MADE(ibv_open_device(loud->device), EINVAL, "IBV_EXP_LOG=loud");
	ck_assert(strstr(captured_log(), "IBV_EXP_LOG=loud"));
}

static void *refuse_elsewhere(void *unused)
{
	if (!*ibv_exp_last_error())
		verbs_exp_refuse(NULL, EIO, "elsewhere");
	return strcmp(ibv_exp_last_error(), "elsewhere") ? "saw another thread's" : unused;
}

TEST(each_thread_has_its_own_last_error)
{
	pthread_t thread;
	void *failed;

	verbs_exp_refuse(NULL, EIO, "here");
	OK(pthread_create(&thread, NULL, refuse_elsewhere, NULL));
	OK(pthread_join(thread, &failed));
	SAME(failed, NULL);
	REFUSED(verbs_exp_refuse(NULL, EDOM, "still %s", ibv_exp_last_error()), EDOM, "still here");
}
