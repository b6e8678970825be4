/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Parsing IBV_SOFT_FAULTS. */
#include "verbs/fault_plan.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "verbs/settings.h"

#define SETTING (soft_settings[SOFT_SETTING_FAULTS].name)
#define LONGEST_TIME (86400 * SOFT_SEC)

static const struct form {
	const char *name;
	const char *example;
	enum soft_fault fault;
	uint8_t port;
} forms[] = {
	{ "send", "send:3:RETRY_EXC_ERR", SOFT_FAULT_SEND, 0 },
	{ "recv", "recv:3:LOC_PROT_ERR", SOFT_FAULT_RECV, 0 },
	{ "drop", "drop:5%", SOFT_FAULT_DROP, 0 },
	{ "delay", "delay:1+:2ms", SOFT_FAULT_DELAY, 0 },
	{ "rnr", "rnr:1-3", SOFT_FAULT_RNR, 0 },
	{ "port_down", "port_down:100:50ms", SOFT_FAULT_PORT_DOWN, 1 },
	{ "port1_down", "port1_down:now", SOFT_FAULT_PORT_DOWN, 1 },
	{ "port2_down", "port2_down:now", SOFT_FAULT_PORT_DOWN, 2 },
	{ "qp_fatal", "qp_fatal:100", SOFT_FAULT_QP_FATAL, 0 },
	{ "device_fatal", "device_fatal:2s", SOFT_FAULT_DEVICE_FATAL, 0 },
};

/* clang-format off */
#define LIMIT(name, member, least) { #name, offsetof(struct soft_limits, member), least }
/* clang-format on */

static const struct limit {
	const char *name;
	size_t offset;
	uint32_t least;
} narrow_limits[] = {
	LIMIT(max_pd, objects[SOFT_PD], 0),
	LIMIT(max_mr, objects[SOFT_MR], 0),
	LIMIT(max_mw, objects[SOFT_MW], 0),
	LIMIT(max_cq, objects[SOFT_CQ], 0),
	LIMIT(max_qp, objects[SOFT_QP], 0),
	LIMIT(max_srq, objects[SOFT_SRQ], 0),
	LIMIT(max_dct, objects[SOFT_DCT], 0),
	LIMIT(max_ah, objects[SOFT_AH], 0),
	LIMIT(max_ctx_res_domain, objects[SOFT_DOMAIN], 0),
	LIMIT(max_qp_wr, wr, 1),
	LIMIT(max_srq_wr, srq_wr, 1),
	LIMIT(max_sge, sge, 1),
	LIMIT(max_srq_sge, srq_sge, 1),
	LIMIT(max_cqe, cqe, 1),
	LIMIT(max_inline_data, inline_data, 0),
	LIMIT(max_qp_rd_atom, rd_atomic, 0),
	LIMIT(max_msg_sz, message, SOFT_MTU),
};

#define STATUS(name) [IBV_WC_##name] = #name

static const char *const statuses[] = {
	STATUS(LOC_LEN_ERR),	    STATUS(LOC_QP_OP_ERR),
	STATUS(LOC_EEC_OP_ERR),	    STATUS(LOC_PROT_ERR),
	STATUS(WR_FLUSH_ERR),	    STATUS(MW_BIND_ERR),
	STATUS(BAD_RESP_ERR),	    STATUS(LOC_ACCESS_ERR),
	STATUS(REM_INV_REQ_ERR),    STATUS(REM_ACCESS_ERR),
	STATUS(REM_OP_ERR),	    STATUS(RETRY_EXC_ERR),
	STATUS(RNR_RETRY_EXC_ERR),  STATUS(LOC_RDD_VIOL_ERR),
	STATUS(REM_INV_RD_REQ_ERR), STATUS(REM_ABORT_ERR),
	STATUS(INV_EECN_ERR),	    STATUS(INV_EEC_STATE_ERR),
	STATUS(FATAL_ERR),	    STATUS(RESP_TIMEOUT_ERR),
	STATUS(GENERAL_ERR),	    STATUS(TM_ERR),
};

static int refuse(struct ibv_context *ibv, const char *text, const char *expected)
{
	return verbs_exp_refuse(ibv, EINVAL, "%s: \"%s\" is not %s", SETTING, text, expected);
}

/* Reads digits with an optional fraction, which strtod() would do by the program's locale. */
static const char *read_decimal(const char *text, double *value)
{
	double scale = 1;

	*value = 0;
	if (!isdigit((unsigned char)text[*text == '.']))
		return NULL;
	for (; isdigit((unsigned char)*text); text++)
		*value = *value * 10 + (*text - '0');
	if (*text == '.') {
		for (text++; isdigit((unsigned char)*text); text++) {
			*value = *value * 10 + (*text - '0');
			scale *= 10;
		}
	}
	*value /= scale;
	return text + strspn(text, " \t");
}

static bool parse_time(const char *text, uint64_t *nanoseconds)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double value;
	const char *unit = read_decimal(text, &value);

	for (size_t i = 0; unit && i < ARRAY_SIZE(units); i++) {
		if (!strcasecmp(unit, units[i]) && value <= LONGEST_TIME) {
			*nanoseconds = (uint64_t)value;
			return true;
		}
		value *= 1000;
	}
	return false;
}

static bool parse_ordinal(char **text, uint64_t *ordinal)
{
	*text += strspn(*text, " \t");
	if (!isdigit((unsigned char)**text))
		return false;
	*ordinal = strtoull(*text, text, 10);
	*text += strspn(*text, " \t");
	return *ordinal && *ordinal != UINT64_MAX;
}

static bool parse_occasions(char *text, struct soft_fault_rule *rule)
{
	double percent;
	const char *unit = read_decimal(text, &percent);

	rule->first = 1;
	rule->last = UINT64_MAX;
	rule->chance = 1;
	if (unit && !strcmp(unit, "%")) {
		rule->chance = percent / 100;
		return percent <= 100;
	}
	if (!parse_ordinal(&text, &rule->first))
		return false;
	if (!strcmp(text, "+"))
		return true;
	rule->last = rule->first;
	if (!*text)
		return true;
	return *text++ == '-' && parse_ordinal(&text, &rule->last) && !*text &&
	       rule->first <= rule->last;
}

static int parse_when(struct ibv_context *ibv, char *text, struct soft_fault_rule *rule)
{
	if (parse_occasions(text, rule))
		return 0;
	if (rule->fault < SOFT_FAULT_PORT_DOWN)
		return refuse(ibv, text, "a count from 1 or a chance, such as 3, 3+, 3-5 or 0.5%");
	rule->timed = true;
	if (!strcasecmp(text, "now") || parse_time(text, &rule->after))
		return 0;
	return refuse(ibv, text, "a count from 1, a chance or a time, such as 3, 1%, 50ms or now");
}

static int parse_status(struct ibv_context *ibv, const char *text, enum ibv_wc_status *status)
{
	const char *name = text + (strncasecmp(text, "IBV_WC_", 7) ? 0 : 7);
	char *rest;
	unsigned long number = strtoul(text, &rest, 10);

	for (size_t i = 1; i < ARRAY_SIZE(statuses); i++) {
		if (*rest ? !strcasecmp(name, statuses[i]) : number == i) {
			*status = i;
			return 0;
		}
	}
	return refuse(ibv, text, "an error status, such as RETRY_EXC_ERR or 12");
}

static int parse_rule(struct ibv_context *ibv, char *text, struct soft_fault_rule *rule)
{
	const char *name = soft_trim(strsep(&text, ":"));
	char *when = strsep(&text, ":");
	const struct form *form = NULL;
	bool has_status, needs_more;

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		if (!strcasecmp(name, forms[i].name))
			form = &forms[i];
	if (!form)
		return refuse(
			ibv, name,
			"send, recv, drop, delay, rnr, port_down, port2_down, qp_fatal, device_fatal or LIMIT=N");
	*rule = (struct soft_fault_rule){ .fault = form->fault,
					  .port = form->port,
					  .duration = SOFT_NEVER };
	has_status = form->fault == SOFT_FAULT_SEND || form->fault == SOFT_FAULT_RECV;
	needs_more = has_status || form->fault == SOFT_FAULT_DELAY;
	if (!when || (needs_more != !!text && form->fault != SOFT_FAULT_PORT_DOWN))
		return verbs_exp_refuse(ibv, EINVAL, "%s: a rule for %s looks like %s", SETTING,
					form->name, form->example);
	if (parse_when(ibv, soft_trim(when), rule))
		return EINVAL;
	if (!text)
		return 0;
	text = soft_trim(text);
	if (has_status)
		return parse_status(ibv, text, &rule->status);
	if (!parse_time(text, &rule->duration))
		return refuse(ibv, text, "a time of up to a day, such as 200us, 5ms or 1.5s");
	return 0;
}

static int parse_value(struct ibv_context *ibv, const char *name, const char *text, uint64_t least,
		       uint64_t most, uint64_t *value)
{
	char label[64];
	struct verbs_exp_setting setting = {
		.name = label, .type = VERBS_EXP_SETTING_SIZE, .min = least, .max = most
	};

	snprintf(label, sizeof(label), "%s: %s", SETTING, name);
	return verbs_exp_parse_number(ibv, &setting, text, value);
}

static int parse_assignment(struct ibv_context *ibv, char *text, struct soft_fault_plan *plan,
			    struct soft_limits *limits)
{
	const char *name = soft_trim(strsep(&text, "="));
	uint64_t value;

	if (!strcasecmp(name, "seed"))
		return parse_value(ibv, name, text, 0, UINT64_MAX, &plan->seed);
	if (!strcasecmp(name, "max_mr_size"))
		return parse_value(ibv, name, text, 1, SOFT_MAX_MR_SIZE, &limits->mr_size);
	for (size_t i = 0; i < ARRAY_SIZE(narrow_limits); i++) {
		const struct limit *limit = &narrow_limits[i];

		if (strcasecmp(name, limit->name) != 0)
			continue;
		if (parse_value(ibv, name, text, limit->least,
				((const uint32_t *)&soft_device_limits)[limit->offset / 4], &value))
			return EINVAL;
		((uint32_t *)limits)[limit->offset / 4] = value;
		return 0;
	}
	return refuse(ibv, name, "seed, or a limit that can be lowered, such as max_qp or max_cqe");
}

int soft_fault_plan_parse(struct ibv_context *ibv, const char *text, struct soft_fault_plan *plan,
			  struct soft_limits *limits)
{
	char copy[VERBS_MAX_ENV_VAL], *rest = copy;
	int error = 0;

	plan->seed = 1;
	plan->count = 0;
	snprintf(copy, sizeof(copy), "%s", text);
	while (rest && !error) {
		char *item = soft_trim(strsep(&rest, ",;"));

		if (strchr(item, '='))
			error = parse_assignment(ibv, item, plan, limits);
		else if (*item && plan->count == SOFT_MAX_FAULT_RULES)
			error = verbs_exp_refuse(ibv, EINVAL, "%s has more than %d rules", SETTING,
						 SOFT_MAX_FAULT_RULES);
		else if (*item)
			error = parse_rule(ibv, item, &plan->rules[plan->count++]);
	}
	return error;
}
