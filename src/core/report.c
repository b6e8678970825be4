/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Each thread's last refusal, and the log. */
#include <stdarg.h>
#include <strings.h>

#include "src/core/report.h"
#include "src/core/settings.h"

#define MAX_SENTENCE 512

static const char *const level_names[] = {
	"off",
	[VERBS_EXP_LOG_ERROR] = "error",
	[VERBS_EXP_LOG_INFO] = "info",
	[VERBS_EXP_LOG_DEBUG] = "debug",
};

static __thread char last_error[MAX_SENTENCE];

static int level_named(const char *typed)
{
	char buffer[32];
	const char *text;

	if ((size_t)snprintf(buffer, sizeof(buffer), "%s", typed) >= sizeof(buffer))
		return -1;
	text = trim(buffer);
	for (int level = 0; level <= VERBS_EXP_LOG_DEBUG; level++)
		if (!strcasecmp(text, level_names[level]) || (text[0] == '0' + level && !text[1]))
			return level;
	return *text ? parse_bool(text) : 0;
}

/* Whoever misspells a level wants to see errors, that one included. */
static int current_level(struct ibv_context *context)
{
	struct context_record *record = context ? record_of(context) : NULL;
	const char *text;

	if (record)
		return record->log_level;
	text = secure_getenv(library_settings[SETTING_LOG].name);
	return text ? abs(level_named(text)) : 0;
}

int log_level_parse(struct ibv_context *context, const char *text)
{
	int level = level_named(text);

	if (level < 0)
		verbs_exp_refuse(context, EINVAL, "%s=%s: expected off, error, info or debug",
				 library_settings[SETTING_LOG].name, text);
	return level;
}

int log_level_init(struct context_record *record)
{
	const char *text = secure_getenv(library_settings[SETTING_LOG].name);

	record->log_level = text ? log_level_parse(NULL, text) : 0;
	return record->log_level < 0 ? EINVAL : 0;
}

EXPORT void verbs_exp_log(struct ibv_context *context, enum verbs_exp_log_level level,
			  const char *format, ...)
{
	char sentence[MAX_SENTENCE];
	int saved_errno = errno;
	va_list arguments;
	int cancellation;

	if (level < VERBS_EXP_LOG_ERROR || (int)level > current_level(context))
		return;
	va_start(arguments, format);
	vsnprintf(sentence, sizeof(sentence), format, arguments);
	va_end(arguments);
	/* Providers log with their locks held. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	fprintf(stderr, "libibverbs-exp: %s: %s%s%s\n", level_names[level],
		context ? context->device->name : "", context ? ": " : "", sentence);
	pthread_setcancelstate(cancellation, NULL);
	errno = saved_errno;
}

EXPORT int verbs_exp_refuse(struct ibv_context *context, int error, const char *format, ...)
{
	char sentence[MAX_SENTENCE]; /* since an argument may be the last error itself */
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(sentence, sizeof(sentence), format, arguments);
	va_end(arguments);
	memcpy(last_error, sentence, strlen(sentence) + 1);
	verbs_exp_log(context, VERBS_EXP_LOG_ERROR, "%s", sentence);
	errno = error;
	return error;
}

EXPORT const char *ibv_exp_last_error(void)
{
	return last_error;
}

void last_error_clear(void)
{
	last_error[0] = '\0';
}
