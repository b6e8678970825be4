/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A plug-in configuration asks for each of its lines, trimmed, and for nothing else. */
#include <ctype.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#include "input.h"

#undef ARRAY_SIZE

/* The loader runs once in a process, so we take a copy of it, which opens no library. */
static void *pretend_to_open(const char *library, int flags);
#undef PROVIDERS_CONFIG_DIR
#define PROVIDERS_CONFIG_DIR ""
#define dlopen pretend_to_open
#define dlerror() "it is only a name"
#include "src/core/loader.c" /* NOLINT(bugprone-suspicious-include) */
#include "src/core/util.c"   /* NOLINT(bugprone-suspicious-include) */

const struct verbs_exp_setting library_settings[SETTING_COUNT];

static const char *text;
static const char *separators;
static size_t asked;
static char path[32];
static int file;

static void *pretend_to_open(const char *library, int flags)
{
	size_t length = strlen(library);

	expect(length && strstr(text, library) && !strpbrk(library, separators));
	expect(!isspace((unsigned char)library[0]) && !isspace((unsigned char)library[length - 1]));
	asked += !(flags & RTLD_NOLOAD);
	return NULL;
}

static size_t count_names(bool with_comments)
{
	size_t count = 0;

	for (const char *item = text; *item; item += *item != '\0') {
		const char *end = item + strcspn(item, separators);

		while (item < end && isspace((unsigned char)*item))
			item++;
		count += item < end && !(with_comments && *item == '#');
		item = end;
	}
	return count;
}

void fuzz_prepare(void)
{
	file = memfd_create("configuration", 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
}

void fuzz_one(void)
{
	char *content = take_text();
	char *list = made(strdup(content));

	text = content;
	expect(!ftruncate(file, 0) && pwrite(file, text, strlen(text), 0) >= 0);
	separators = "\n";
	asked = 0;
	load_file(path);
	expect_eq(asked, count_names(true));
	expect_eq(problems != NULL, asked != 0);

	separators = ":,";
	asked = 0;
	load_list(list);
	expect_eq(asked, count_names(false));
	while (problems) {
		struct problem *first = problems;

		problems = first->next;
		free(first);
	}
	free(list);
	free(content);
}
