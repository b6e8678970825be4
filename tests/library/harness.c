/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Runs the tests that added themselves, a case for each file. */
#include <dirent.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness.h"

static Suite *suite;

void add_test(const TTest *test, int cases)
{
	static const char *current_file;
	static TCase *current;

	if (!suite)
		suite = suite_create("library");
	if (!current_file || strcmp(current_file, test->file) != 0) {
		current_file = test->file;
		current = tcase_create(basename(test->file));
		tcase_set_timeout(current, 60);
		suite_add_tcase(suite, current);
	}
	tcase_add_loop_test(current, test, 0, cases);
}

void check_refusal(const char *call, intptr_t result, intptr_t expected, int error,
		   const char *words)
{
	int found = errno;

	ck_assert_msg(result == expected && found == error && strstr(ibv_exp_last_error(), words),
		      "%s gave %ld, %s, \"%s\"; expected %ld, %s, \"%s\"", call, (long)result,
		      strerrorname_np(found), ibv_exp_last_error(), (long)expected,
		      strerrorname_np(error), words);
}

struct ibv_device *find_device(const char *name)
{
	struct ibv_device **list = MADE(ibv_get_device_list(NULL));
	struct ibv_device **at = list;
	struct ibv_device *found;

	while (*at && strcmp(ibv_get_device_name(*at), name) != 0)
		at++;
	found = *at;
	ibv_free_device_list(list);
	return found;
}

const char *source_of(struct ibv_context *context, const char *verb)
{
	size_t index = 0;

	while (strcmp(MADE(verbs_exp_verb_name(index)), verb) != 0)
		index++;
	return verbs_exp_verb_source(context, index);
}

int count_open_fds(void)
{
	DIR *directory = MADE(opendir("/proc/self/fd"));
	int count = 0;

	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

bool is_mapped(const void *addr)
{
	unsigned char resident;

	return !mincore((void *)addr, 1, &resident);
}

void capture_log(void)
{
	int fd = memfd_create("log", 0);

	EQ(dup2(fd, STDERR_FILENO), STDERR_FILENO);
	close(fd);
}

const char *captured_log(void)
{
	static char text[4096];
	ssize_t length = pread(STDERR_FILENO, text, sizeof(text) - 1, 0);

	ck_assert_int_ge(length, 0);
	text[length] = '\0';
	return text;
}

/* The caller's settings and the machine's plug-ins must not reach the tests. */
static void clean_environment(void)
{
	const struct verbs_exp_setting *setting;

	for (size_t i = 0; (setting = verbs_exp_setting_at(i)); i++)
		unsetenv(setting->name);
	setenv("IBV_EXP_PROVIDERS_DIR", "/proc/self/fdinfo", 1);
}

int main(void)
{
	SRunner *runner = srunner_create(suite);
	int failed;

	clean_environment();
	srunner_set_fork_status(runner, CK_FORK);
	srunner_run_all(runner, CK_ENV);
	failed = srunner_ntests_failed(runner);
	srunner_free(runner);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
