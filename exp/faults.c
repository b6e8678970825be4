/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Parses plans of faults, and diverts only the slots that a plan names. */
#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "exp/faults.h"
#include "src/core/settings.h"
#include "src/core/stable_list.h"

#define MAX_ERRNO 4095

struct fault_rule {
	const char *verb; /* without its ibv_ prefix */
	uint64_t nth;
	bool and_later;
	int error;
	_Atomic uint64_t calls;
};

struct fault_plan {
	struct faults *spare;	     /* in the same allocation, so that arming cannot fail */
	struct fault_plan *replaced; /* kept until close, as other threads may be reading it */
	size_t count;
	struct fault_rule rules[];
};

struct faults {
	struct fault_plan *_Atomic plan;
	/* What the diverted slots held. */
	struct verbs_stable_ops stable;
	struct verbs_exp_drv_ops exp;
	int (*query_port)(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr,
			  size_t size);
	int (*query_device_ex)(struct ibv_context *context,
			       const struct ibv_query_device_ex_input *input,
			       struct ibv_device_attr_ex *attr, size_t size);
};

#define STABLE_NAME(op, ...) #op,
#define EXP_NAME(verb, ...) "exp_" #verb,

/* clang-format off */
static const char *const verb_names[] = {
	VERBS_EXP_FOR_EACH_VERB(EXP_NAME)
	FOR_EACH_CLASSIC_SLOT(STABLE_NAME)
	FOR_EACH_EXTENDED_SLOT(STABLE_NAME)
	FOR_EACH_FLOW_SLOT(STABLE_NAME)
	FOR_EACH_EXPORTED_OP(STABLE_NAME)
	FOR_EACH_PLAIN_CONSTRUCTOR(STABLE_NAME)
	"query_device_ex",
};
/* clang-format on */

static const char *verb_named(const char *name)
{
	if (!strncasecmp(name, "ibv_", 4))
		name += 4;
	if (!strcasecmp(name, "query_rt_values_ex"))
		name = "query_rt_values";
	if (!strcasecmp(name, "exp_open_device"))
		return verb_names[EXP_VERB_set_context_attr];
	for (size_t i = 0; i < ARRAY_SIZE(verb_names); i++)
		if (!strcasecmp(name, verb_names[i]))
			return verb_names[i];
	return NULL;
}

/* 0 if @text is neither an errno's name nor its number. */
static int errno_named(const char *text)
{
	char *rest;
	long number = strtol(text, &rest, 10);

	if (!*rest)
		return number > 0 && number <= MAX_ERRNO ? (int)number : 0;
	if (!strcasecmp(text, "ENOTSUP") || !strcasecmp(text, "EWOULDBLOCK"))
		return strcasecmp(text, "ENOTSUP") ? EWOULDBLOCK : ENOTSUP;
	for (int error = 1; error <= MAX_ERRNO; error++)
		if (strerrorname_np(error) && !strcasecmp(text, strerrorname_np(error)))
			return error;
	return 0;
}

static int refuse_rule(struct ibv_context *context, const char *text, const char *expected)
{
	return verbs_exp_refuse(context, EINVAL, "%s: \"%s\" is not %s",
				library_settings[SETTING_FAULTS].name, text, expected);
}

static int parse_rule(struct ibv_context *context, char *text, struct fault_rule *rule)
{
	char *verb, *nth, *rest;

	if (strchr(text, ':') == strrchr(text, ':'))
		return refuse_rule(context, text, "VERB:N:ERRNO, such as ibv_reg_mr:3:ENOMEM");
	verb = trim(strsep(&text, ":"));
	nth = trim(strsep(&text, ":"));
	text = trim(text);

	rule->verb = verb_named(verb);
	if (!rule->verb)
		return refuse_rule(context, verb, "a verb that can be made to fail");
	rule->nth = strtoull(nth, &rest, 10);
	rule->and_later = !strcmp(rest, "+");
	if (!isdigit((unsigned char)*nth) || !rule->nth || (*rest && !rule->and_later))
		return refuse_rule(context, nth, "the number of a call, such as 1 or 3+");
	rule->error = errno_named(text);
	return rule->error ? 0 : refuse_rule(context, text, "an errno, such as ENOMEM or 12");
}

struct fault_plan *faults_parse(struct ibv_context *context, const char *text)
{
	size_t room = strlen(text) / (sizeof("v:1:1") - 1) + 1;
	size_t size = sizeof(struct fault_plan) + room * sizeof(struct fault_rule);
	struct fault_plan *plan = allocate(size + sizeof(struct faults), "a plan of faults");
	char copy[VERBS_MAX_ENV_VAL];
	char *rest = copy;

	if (!plan)
		return NULL;
	plan->spare = (struct faults *)((char *)plan + size);
	snprintf(copy, sizeof(copy), "%s", text);
	while (rest) {
		char *rule = trim(strsep(&rest, ",;"));

		if (*rule && parse_rule(context, rule, &plan->rules[plan->count++])) {
			free(plan);
			return NULL;
		}
	}
	return plan;
}

int faults_read_setting(struct ibv_context *context, struct fault_plan **plan)
{
	char text[VERBS_MAX_ENV_VAL];

	*plan = NULL;
	if (verbs_exp_read_text(context, &library_settings[SETTING_FAULTS], text, sizeof(text)))
		return errno;
	if (*text)
		*plan = faults_parse(context, text);
	return *text && !*plan ? errno : 0;
}

int faults_count_call(struct exp_context *exp, const char *verb)
{
	struct fault_plan *plan = exp->faults->plan;
	int error = 0;

	for (struct fault_rule *rule = plan->rules; rule < plan->rules + plan->count; rule++) {
		uint64_t call;

		if (strcmp(rule->verb, verb) != 0)
			continue;
		call = ++rule->calls;
		if (!error && (call == rule->nth || (call > rule->nth && rule->and_later)))
			error = verbs_exp_refuse(exp->record.context, rule->error,
						 "call %" PRIu64 " of ibv_%s failed as %s asks",
						 call, verb, library_settings[SETTING_FAULTS].name);
	}
	return error;
}

#define DEFINE_DIVERSION(name, original, type, parameters, arguments, context, fails)              \
	static type diverted_##name parameters                                                     \
	{                                                                                          \
		struct exp_context *owner = exp_context_of(context);                               \
		int error = faults_count_call(owner, #name);                                       \
                                                                                                   \
		if (error)                                                                         \
			FAIL_##fails(error);                                                       \
		return owner->faults->original arguments;                                          \
	}
#define DEFINE_STABLE(op, ...) DEFINE_DIVERSION(op, stable.op, __VA_ARGS__)
#define DEFINE_EXP(verb, type, parameters, arguments, context, fails, ...)                         \
	DEFINE_DIVERSION(exp_##verb, exp.drv_exp_##verb, type, parameters, arguments, context,     \
			 fails)

/* clang-format off */
VERBS_EXP_FOR_EACH_VERB(DEFINE_EXP)
FOR_EACH_CLASSIC_SLOT(DEFINE_STABLE)
FOR_EACH_EXTENDED_SLOT(DEFINE_STABLE)
FOR_EACH_FLOW_SLOT(DEFINE_STABLE)
DEFINE_DIVERSION(query_port, query_port, int,
		 (struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr, size_t size),
		 (context, port, attr, size), context, ERRNO)
DEFINE_DIVERSION(query_device_ex, query_device_ex, int,
		 (struct ibv_context *context, const struct ibv_query_device_ex_input *input,
		  struct ibv_device_attr_ex *attr, size_t size),
		 (context, input, attr, size), context, ERRNO)
/* clang-format on */

typedef void (*__attribute__((may_alias)) any_op)(void);

/* If @name is @verb, saves what @slot holds in @original, once, and puts @diversion there. */
static void divert_slot(const char *verb, const char *name, any_op *slot, any_op *original,
			any_op diversion)
{
	if (strcmp(verb, name) != 0 || !*slot || *original)
		return;
	*original = *slot;
	/* The release lets a thread that finds the diversion also find the original. */
	__atomic_store_n(slot, diversion, __ATOMIC_RELEASE);
}

#define DIVERT(name, original, slot)                                                               \
	_Static_assert(__builtin_types_compatible_p(typeof(slot), typeof(&diverted_##name)),       \
		       #name);                                                                     \
	divert_slot(verb, #name, (any_op *)&(slot), (any_op *)&faults->original,                   \
		    (any_op)diverted_##name);
#define DIVERT_CLASSIC(op, ...) DIVERT(op, stable.op, context->ops.op)
#define DIVERT_EXTENDED(op, ...) DIVERT(op, stable.op, extended->op)
#define DIVERT_FLOW(op, ...) DIVERT(op, stable.op, extended->ibv_##op)
#define DIVERT_EXP(name, type, parameters, arguments, context, fails, missing, slot, drv_slot)     \
	DIVERT(exp_##name, exp.drv_exp_##name, block->slot)

static void divert(struct ibv_context *context, struct faults *faults, const char *verb)
{
	struct verbs_context_exp *block = &record_of(context)->block;
	struct verbs_context *extended = verbs_get_ctx(context);

	VERBS_EXP_FOR_EACH_VERB(DIVERT_EXP);
	FOR_EACH_CLASSIC_SLOT(DIVERT_CLASSIC);
	if (!extended)
		return;
	FOR_EACH_EXTENDED_SLOT(DIVERT_EXTENDED);
	FOR_EACH_FLOW_SLOT(DIVERT_FLOW);
	DIVERT(query_port, query_port, extended->query_port);
	DIVERT(query_device_ex, query_device_ex, extended->query_device_ex);
}

void faults_arm(struct ibv_context *context, struct fault_plan *plan)
{
	struct exp_context *exp = exp_context_of(context);
	struct faults *faults;

	library_lock();
	faults = exp->faults ?: plan->spare;
	plan->replaced = faults->plan;
	faults->plan = plan;
	exp->faults = faults;
	for (size_t i = 0; i < plan->count; i++)
		divert(context, faults, plan->rules[i].verb);
	library_unlock();
}

void faults_destroy(struct exp_context *exp)
{
	struct fault_plan *plan = exp->faults ? exp->faults->plan : NULL;

	while (plan) {
		struct fault_plan *replaced = plan->replaced;

		free(plan);
		plan = replaced;
	}
}
