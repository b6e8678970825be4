/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Declaring tests, asserting, waiting and seeded randomness, on top of Check. */
#ifndef TESTS_SUPPORT_HARNESS_H
#define TESTS_SUPPORT_HARNESS_H

#include <check.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#define ARRAY_SIZE(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
#define PAGE (4 * KIB)

/* How long anything that must happen may take, and how long we watch what must not. */
enum {
	PATIENCE_MS = 15000,
	QUIET_MS = 20
};

/*
 * Declares a test that runs once for each @variant below @count, each time in a new process.
 * CK_RUN_SUITE selects a file by its stem, and CK_RUN_CASE one test by its name.
 */
#define TEST_EACH(name, variant, count)                                                            \
	static void name(int(variant));                                                            \
	__attribute__((constructor)) static void declare_##name(void)                              \
	{                                                                                          \
		static const TTest test = { #name, name, __FILE__, __LINE__ };                     \
		declare_test(&test, count);                                                        \
	}                                                                                          \
	static void name(__attribute__((unused)) int(variant))
#define TEST(name) TEST_EACH(name, only_variant, 1)

void declare_test(const TTest *test, int variants);

/* Failures, those inside the fixture too, are reported at the last line marked HERE. */
struct source_line {
	const char *file;
	int line;
};
extern _Thread_local struct source_line current_line;
#define HERE (current_line = (struct source_line){ __FILE__, __LINE__ })

_Noreturn void fail_test(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define fail_here(...) (HERE, fail_test(__VA_ARGS__))

/* Unlike Check's own assertions, these cost no system call when they hold. */
#define expect(condition) ((condition) ? (void)0 : (HERE, fail_test("expected %s", #condition)))
#define expect_eq(actual, wanted)                                                                  \
	check_equal((uint64_t)(actual), (uint64_t)(wanted), #actual, __FILE__, __LINE__)
#define expect_ok(call) expect_eq(call, 0)
/* Evaluates to the pointer that @call returned, which must not be NULL. */
#define made(call) ((__typeof__(call))check_made(call, #call, __FILE__, __LINE__))
/* @call returns NULL and sets errno to @error. */
#define expect_null(call, error) (errno = 0, expect(!(call)), expect_eq(errno, error))

void check_equal(uint64_t actual, uint64_t wanted, const char *text, const char *file, int line);
void *check_made(void *object, const char *text, const char *file, int line)
	__attribute__((returns_nonnull));

/* The device under test: IBV_TEST_DEVICE and IBV_TEST_GID_INDEX, or else soft_0. */
const char *tested_device(void);
int tested_gid_index(void);
bool testing_soft_device(void);
bool testing_driver_ops(void);

/* Skips the test on a device that lacks @feature. The software device must lack nothing. */
void require(bool present, const char *feature);

uint64_t now_ns(void);
uint64_t deadline_in(int milliseconds);
void sleep_ms(int milliseconds);
bool readable_within(int fd, int milliseconds);

/* A generator that starts from IBV_TEST_SEED, or else 1, in every test. */
void random_seed(uint64_t salt);
uint64_t random_next(void);
size_t random_below(size_t bound);
/* At most @limit, with every order of magnitude equally likely. */
size_t random_size(size_t limit);
void random_fill(void *bytes, size_t length);

/* Zeroed pages that last until the test ends. @flags is MAP_PRIVATE or MAP_SHARED. */
void *map_pages(size_t length, int flags);
size_t resident_pages(void *address, size_t length);

#endif
