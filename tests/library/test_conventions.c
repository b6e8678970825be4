/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Every slot fails in the way that its row of the lists says, when missing and when made to. */
#include "mock.h"
#include "src/core/stable_list.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

/*
 * Neither a stub nor a failing diversion looks at more of its arguments than leads to the context.
 * So each argument is a block of pointers to one more block, and a row's own expression for its
 * context is assigned to.
 */
#define WORDS 32
#define MAX_ARGUMENTS 7

static void *arguments[MAX_ARGUMENTS][WORDS];

struct row {
	const char *name;
	void (*call)(void);
	const char *fails, *missing;
};

static intptr_t call(const struct row *row)
{
	static void *inner[WORDS];

	for (int i = 0; i < MAX_ARGUMENTS; i++)
		for (int word = 0; word < WORDS; word++)
			arguments[i][word] = inner;
	errno = 0;
	return ((intptr_t(*)(void *, void *, void *, void *, void *, void *, void *))row->call)(
		arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5],
		arguments[6]);
}

static void expect_failure(const struct row *row, const char *convention, int error)
{
	intptr_t result = call(row), expected = error;

	if (!strncmp(convention, "NEGATED", strlen("NEGATED")))
		expected = -error;
	else if (!strcmp(convention, "MINUS_ONE"))
		expected = -1;
	else if (strcmp(convention, "ERRNO") != 0 && strcmp(convention, "POST") != 0)
		expected = 0;
	check_refusal(row->name, result, expected, error, "");
	if (strstr(convention, "POST"))
		SAME(arguments[2][0], arguments[1]);
}

static void expect_planned_failure(const char *prefix, const struct row *row)
{
	char plan[64];

	snprintf(plan, sizeof(plan), "%s%s:1:EDOM", prefix, row->name);
	OK(ibv_exp_setenv(mock.context, "IBV_EXP_FAULTS", plan, 1));
	expect_failure(row, row->fails, EDOM);
}

/* clang-format off */
#define RESULT_NOTHING(call) ((call), 0)
#define RESULT_ERRNO(call) (call)
#define RESULT_NEGATED(call) (call)
#define RESULT_POST(call) (call)
#define RESULT_OBJECT(call) ((intptr_t)(call))
#define RESULT_INTF(call) ((intptr_t)(call))

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments bring their own. */
#define CALLER(name, slot, parameters, arguments, home, fails) \
	static intptr_t name parameters \
	{ \
		(home) = mock.context; \
		return RESULT_##fails((slot) arguments); \
	}
/* NOLINTEND(bugprone-macro-parentheses) */
#define EXP_CALLER(verb, type, parameters, arguments, home, fails, missing, slot, drv_slot) \
	CALLER(call_exp_##verb, verbs_get_exp_ctx(mock.context)->slot, parameters, arguments, home, fails)
#define CLASSIC_CALLER(op, type, ...) CALLER(call_##op, mock.context->ops.op, __VA_ARGS__)
#define EXTENDED_CALLER(op, type, ...) CALLER(call_##op, verbs_get_ctx(mock.context)->op, __VA_ARGS__)
#define FLOW_CALLER(op, type, ...) CALLER(call_##op, verbs_get_ctx(mock.context)->ibv_##op, __VA_ARGS__)

VERBS_EXP_FOR_EACH_VERB(EXP_CALLER)
FOR_EACH_CLASSIC_SLOT(CLASSIC_CALLER)
FOR_EACH_EXTENDED_SLOT(EXTENDED_CALLER)
FOR_EACH_FLOW_SLOT(FLOW_CALLER)

#define EXP_ROW(verb, type, parameters, arguments, home, fails, missing, ...) \
	{ #verb, (void (*)(void))call_exp_##verb, #fails, #missing },
#define STABLE_ROW(op, type, parameters, arguments, home, fails) \
	{ #op, (void (*)(void))call_##op, #fails, #fails },

static const struct row exp_rows[] = { VERBS_EXP_FOR_EACH_VERB(EXP_ROW) };
static const struct row stable_rows[] = {
	FOR_EACH_CLASSIC_SLOT(STABLE_ROW)
	FOR_EACH_EXTENDED_SLOT(STABLE_ROW)
	FOR_EACH_FLOW_SLOT(STABLE_ROW)
};
/* clang-format on */

TEST(every_exp_slot_can_be_made_to_fail)
{
	mock_start();
	for (size_t i = 0; i < LENGTH_OF(exp_rows); i++)
		expect_planned_failure("ibv_exp_", &exp_rows[i]);
	OK(ibv_close_device(mock.context));
}

TEST(every_stable_slot_can_be_made_to_fail)
{
	mock_start();
	for (size_t i = 0; i < LENGTH_OF(stable_rows); i++)
		expect_planned_failure("ibv_", &stable_rows[i]);
}

TEST(every_verb_without_a_fallback_is_missing_in_its_own_way)
{
	int missing = 0;

	memset(&mock.attr, 0xff, sizeof(mock.attr));
	mock_start();
	for (size_t i = 0; i < LENGTH_OF(exp_rows); i++) {
		/* ibv_exp_open_device checks its request first. */
		if (strcmp(verbs_exp_verb_source(mock.context, i), "unsupported") != 0 ||
		    !strcmp(exp_rows[i].name, "set_context_attr"))
			continue;
		expect_failure(&exp_rows[i], exp_rows[i].missing, ENOSYS);
		missing++;
	}
	ck_assert_int_gt(missing, 10);
}

TEST(every_stable_slot_without_an_op_is_unsupported)
{
	static const struct verbs_stable_ops none = { .sz = sizeof(none) };

	mock.stable_ops = &none;
	mock.context = mock_open();
	for (size_t i = 0; i < LENGTH_OF(stable_rows); i++)
		/* This one checks its attributes first. */
		if (strcmp(stable_rows[i].name, "create_cq_ex") != 0)
			expect_failure(&stable_rows[i], stable_rows[i].missing, EOPNOTSUPP);
}
