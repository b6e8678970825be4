/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the library's tests share. Each test runs in a process of its own. */
#ifndef TESTS_LIBRARY_HARNESS_H
#define TESTS_LIBRARY_HARNESS_H

#include <check.h>

#include <infiniband/driver_exp.h>

#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))

void add_test(const TTest *test, int cases);

/* A test that adds itself to the run. The second form runs once for each row of a table, as _i. */
#define TEST(name) TEST_CASES(name, 1)
#define TEST_EACH(name, table) TEST_CASES(name, LENGTH_OF(table))
#define TEST_CASES(name, cases)                                                                    \
	static void name(int _i);                                                                  \
	__attribute__((constructor)) static void add_##name(void)                                  \
	{                                                                                          \
		static const TTest test = { #name, name, __FILE__, __LINE__ };                     \
                                                                                                   \
		add_test(&test, cases);                                                            \
	}                                                                                          \
	static void name(int _i __attribute__((unused)))

/* Evaluates to an object that must have been created. */
#define MADE(call)                                                                                 \
	({                                                                                         \
		__auto_type made = (call);                                                         \
		ck_assert_msg(made, "%s: %s (%s)", #call, strerror(errno), ibv_exp_last_error());  \
		made;                                                                              \
	})

#define OK(call)                                                                                   \
	ck_assert_msg((call) == 0, "%s: %s (%s)", #call, strerror(errno), ibv_exp_last_error())

/* The call returns @result, sets errno to @error, and gives a reason that contains @words. */
#define REFUSED_AS(call, result, error, words)                                                     \
	(errno = 0, check_refusal(#call, (intptr_t)(call), result, error, words))
#define REFUSED(call, error, words) REFUSED_AS(call, error, error, words)
#define NOT_MADE(call, error, words) REFUSED_AS(call, 0, error, words)
void check_refusal(const char *call, intptr_t result, intptr_t expected, int error,
		   const char *words);

#define EQ(actual, expected) ck_assert_uint_eq((uint64_t)(actual), (uint64_t)(expected))
#define SAME(actual, expected) ck_assert_ptr_eq((const void *)(actual), (const void *)(expected))

/* NULL if it is not listed. Our devices outlive their list. */
struct ibv_device *find_device(const char *name);
const char *source_of(struct ibv_context *context, const char *verb);
int count_open_fds(void);
bool is_mapped(const void *addr);

/* What the log has written since the first was called. */
void capture_log(void);
const char *captured_log(void);

#endif
