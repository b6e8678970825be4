/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The main function of every device test program, and the helpers of harness.h. */
#include "harness.h"

#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "end.h"

enum {
	TEST_SECONDS = 60
};

_Thread_local struct source_line current_line = { __FILE__, __LINE__ };
static _Thread_local uint64_t random_state;
static SRunner *runner;

static const char *setting(const char *name, const char *otherwise)
{
	const char *value = getenv(name);

	return value ? value : otherwise;
}

static void start_test(void)
{
	random_seed(0);
}

static Suite *suite_of(const char *file)
{
	static const char *last_file;
	static Suite *suite;
	static char stems[4096];
	static char *stem = stems;

	if (last_file && !strcmp(file, last_file))
		return suite;
	last_file = file;
	suite = suite_create(stem);
	stem += sprintf(stem, "%.*s", (int)strlen(basename(file)) - 2, basename(file)) + 1;
	srunner_add_suite(runner, suite);
	return suite;
}

void declare_test(const TTest *test, int variants)
{
	TCase *test_case = tcase_create(test->name);

	if (!runner)
		runner = srunner_create(NULL);
	tcase_set_timeout(test_case, TEST_SECONDS);
	tcase_add_checked_fixture(test_case, start_test, close_all_ends);
	tcase_add_loop_test(test_case, test, 0, variants);
	suite_add_tcase(suite_of(test->file), test_case);
}

void fail_test(const char *format, ...)
{
	const char *refusal = ibv_exp_last_error();
	char message[512];
	int error = errno;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	_ck_assert_failed(current_line.file, current_line.line, message,
			  "%s [errno %d; last refusal: %s]", message, error,
			  refusal ? refusal : "");
	abort();
}

void check_equal(uint64_t actual, uint64_t wanted, const char *text, const char *file, int line)
{
	if (actual == wanted)
		return;
	current_line = (struct source_line){ file, line };
	fail_test("%s is %" PRId64 " (%#" PRIx64 "), not %" PRId64 " (%#" PRIx64 ")", text,
		  (int64_t)actual, actual, (int64_t)wanted, wanted);
}

void *check_made(void *object, const char *text, const char *file, int line)
{
	if (object)
		return object;
	current_line = (struct source_line){ file, line };
	fail_test("%s is NULL", text);
}

const char *tested_device(void)
{
	return setting("IBV_TEST_DEVICE", "soft_0");
}

int tested_gid_index(void)
{
	return (int)strtol(setting("IBV_TEST_GID_INDEX", "0"), NULL, 0);
}

bool testing_soft_device(void)
{
	return !strncmp(tested_device(), "soft_", strlen("soft_"));
}

bool testing_driver_ops(void)
{
	return testing_soft_device() && strcmp(setting("IBV_EXP_DRIVER_OPS", "1"), "0") != 0;
}

void require(bool present, const char *feature)
{
	if (present)
		return;
	if (testing_soft_device())
		fail_test("the software device lacks %s", feature);
	printf("skipped %s: %s lacks %s\n", tcase_name(), tested_device(), feature);
	close_all_ends();
	exit(EXIT_SUCCESS);
}

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t deadline_in(int milliseconds)
{
	return now_ns() + (uint64_t)milliseconds * 1000000;
}

void sleep_ms(int milliseconds)
{
	poll(NULL, 0, milliseconds);
}

bool readable_within(int fd, int milliseconds)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, milliseconds) == 1;
}

void random_seed(uint64_t salt)
{
	random_state = strtoull(setting("IBV_TEST_SEED", "1"), NULL, 0) + (salt << 32);
}

/* The SplitMix64 generator. */
uint64_t random_next(void)
{
	uint64_t value = random_state += 0x9e3779b97f4a7c15;

	value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
	value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
	return value ^ (value >> 31);
}

size_t random_below(size_t bound)
{
	return bound ? random_next() % bound : 0;
}

size_t random_size(size_t limit)
{
	size_t bits = 64 - (size_t)__builtin_clzll(limit | 1);

	return random_below((limit >> random_below(bits)) + 1);
}

void random_fill(void *bytes, size_t length)
{
	size_t done = 0;
	uint64_t word;

	for (; done + sizeof(word) <= length; done += sizeof(word)) {
		word = random_next();
		memcpy((char *)bytes + done, &word, sizeof(word));
	}
	word = random_next();
	memcpy((char *)bytes + done, &word, length - done);
}

void *map_pages(size_t length, int flags)
{
	void *pages = mmap(NULL, length, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);

	expect(pages != MAP_FAILED);
	/* One touch must not make a huge page's worth resident. */
	madvise(pages, length, MADV_NOHUGEPAGE);
	return pages;
}

size_t resident_pages(void *address, size_t length)
{
	size_t count = 0;
	unsigned char resident;

	for (size_t offset = 0; offset < length; offset += PAGE) {
		expect_ok(mincore((char *)address + offset, PAGE, &resident));
		count += resident & 1;
	}
	return count;
}

int main(void)
{
	char fabric[64];
	bool passed;

	snprintf(fabric, sizeof(fabric), "test-%d-%" PRIx64, getpid(), now_ns());
	setenv("IBV_SOFT_FABRIC", fabric, 1);
	setenv("IBV_SOFT_DEVICES", "soft_0,soft_1,soft_2:eth,soft_3:eth", 1);
	setvbuf(stdout, NULL, _IOLBF, 0);
	srunner_run_all(runner, CK_ENV);
	passed = srunner_ntests_run(runner) && !srunner_ntests_failed(runner);
	srunner_free(runner);
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
