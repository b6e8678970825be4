/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Finds the configured libraries and opens each once. */
#include <dirent.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <limits.h>

#include "src/core/loader.h"
#include "src/core/settings.h"

struct problem {
	struct problem *next;
	char sentence[];
};

static struct problem *problems; /* only grows, under the library lock */
static __thread unsigned int registrations;

void providers_note_registration(void)
{
	registrations++;
}

void providers_note_problem(void)
{
	const char *sentence = ibv_exp_last_error();
	size_t size = strlen(sentence) + 1;
	struct problem **link = &problems;

	library_lock();
	while (*link && strcmp((*link)->sentence, sentence) != 0)
		link = &(*link)->next;
	if (!*link) {
		struct problem *problem = calloc(1, sizeof(*problem) + size);

		if (problem) {
			memcpy(problem->sentence, sentence, size);
			LINK_IN(link, problem);
		}
	}
	library_unlock();
}

EXPORT const char *verbs_exp_load_problem(size_t index)
{
	const struct problem *problem;

	library_lock();
	for (problem = problems; problem && index; index--)
		problem = problem->next;
	library_unlock();
	return problem ? problem->sentence : NULL;
}

static void skip(const char *what, const char *why)
{
	verbs_exp_refuse(NULL, ELIBBAD, "skipped %s: %s", what, why);
	providers_note_problem();
}

/* A library registers from its constructor, and stays loaded. */
static void load(const char *library)
{
	unsigned int before = registrations;

	if (!*library || dlopen(library, RTLD_NOW | RTLD_NOLOAD))
		return;
	if (!dlopen(library, RTLD_NOW | RTLD_NODELETE))
		skip(library, dlerror());
	else if (registrations == before)
		skip(library, "it registers no driver or plug-in");
	else
		verbs_exp_log(NULL, VERBS_EXP_LOG_INFO, "loaded %s", library);
}

static void load_file(const char *path)
{
	FILE *file = fopen(path, "re");
	char *line = NULL;
	size_t size = 0;

	if (!file) {
		skip(path, strerror(errno));
		return;
	}
	while (getline(&line, &size, file) >= 0) {
		const char *library = trim(line);

		if (*library != '#')
			load(library);
	}
	if (ferror(file))
		skip(path, strerror(errno));
	free(line);
	fclose(file);
}

static int is_configuration(const struct dirent *entry)
{
	return !fnmatch("*.conf", entry->d_name, FNM_PERIOD);
}

static void load_directory(char *directory)
{
	struct dirent **entries;
	int count = scandir(directory, &entries, is_configuration, versionsort);

	if (count < 0) {
		if (errno != ENOENT || strcmp(directory, PROVIDERS_CONFIG_DIR) != 0)
			skip(directory, strerror(errno));
		return;
	}
	for (int i = 0; i < count; i++) {
		char path[VERBS_MAX_ENV_VAL + NAME_MAX + 2];

		snprintf(path, sizeof(path), "%s/%s", directory, entries[i]->d_name);
		load_file(path);
		free(entries[i]);
	}
	free(entries);
}

static void load_list(char *list)
{
	while (list)
		load(trim(strsep(&list, ":,")));
}

static void load_from(enum library_setting setting, void (*load_value)(char *value))
{
	char value[VERBS_MAX_ENV_VAL];

	if (verbs_exp_read_text(NULL, &library_settings[setting], value, sizeof(value)))
		providers_note_problem();
	else
		load_value(value);
}

static __thread bool loading;

static void load_all(void)
{
	loading = true;
	load_from(SETTING_PROVIDERS_DIR, load_directory);
	load_from(SETTING_PROVIDERS, load_list);
	loading = false;
}

void providers_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	/* A constructor may list devices. */
	if (!loading)
		pthread_once(&once, load_all);
}
