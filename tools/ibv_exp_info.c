/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Shows the devices, what each experimental verb resolves to on them, and the settings. */
#include <err.h>
#include <getopt.h>

#include "info.h"

enum {
	EXIT_USAGE = 2
};

static const char usage[] =
	"Usage: ibv_exp_info [OPTION]...\n"
	"Show the RDMA devices, how each serves the ibv_exp_* verbs, and the settings.\n"
	"\n"
	"  -d, --device NAME   show this device alone\n"
	"  -s, --settings      explain the settings, and open no device\n"
	"  -f, --fabric [NAME] show the processes and queues of a software fabric\n"
	"  -j, --json          write JSON\n"
	"  -h, --help          show this help\n"
	"  -V, --version       show the version\n"
	"\n"
	"A verb is served by the device's \"driver\" or by the library's exact \"fallback\",\n"
	"or else it is \"unsupported\" and fails with ENOSYS.\n"
	"\n"
	"The exit status is 1 if a device, plug-in or setting is bad, 2 for bad usage.\n";

struct request {
	const char *device;
	bool settings_only;
	bool fabric;
	const char *fabric_name;
	bool json;
};

static _Noreturn void finish(int status)
{
	if (fflush(stdout) || ferror(stdout))
		err(EXIT_FAILURE, "standard output");
	exit(status);
}

static struct request parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "device", required_argument, NULL, 'd' },
		{ "settings", no_argument, NULL, 's' },
		{ "fabric", optional_argument, NULL, 'f' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ 0 },
	};
	struct request request = { 0 };
	int option;

	while ((option = getopt_long(argc, argv, "d:sf::jhV", options, NULL)) != -1) {
		switch (option) {
		case 'd':
			request.device = optarg;
			break;
		case 's':
			request.settings_only = true;
			break;
		case 'f':
			request.fabric = true;
			request.fabric_name = optarg;
			break;
		case 'j':
			request.json = true;
			break;
		case 'h':
			fputs(usage, stdout);
			finish(EXIT_SUCCESS);
		case 'V':
			puts("ibv_exp_info (" PACKAGE_NAME ") " PACKAGE_VERSION);
			finish(EXIT_SUCCESS);
		default:
			errx(EXIT_USAGE, "see 'ibv_exp_info --help'");
		}
	}
	if (request.fabric && !request.fabric_name && optind < argc)
		request.fabric_name = argv[optind++];
	if (optind < argc)
		errx(EXIT_USAGE, "unexpected argument '%s'; a device is named with --device",
		     argv[optind]);
	if ((request.device != NULL) + request.settings_only + request.fabric > 1)
		errx(EXIT_USAGE, "give only one of --device, --settings and --fabric");
	return request;
}

/* Returns whether anything was found. */
static bool add_devices(json_t *devices, struct ibv_device **list, const char *wanted)
{
	for (struct ibv_device **device = list; *device; device++)
		if (!wanted || strcmp(ibv_get_device_name(*device), wanted) == 0)
			json_array_append_new(devices, describe_device(*device));
	if (json_array_size(devices))
		return true;

	if (!*list) {
		warnx("there are no devices; IBV_SOFT_DEVICES=soft_0 makes a software one");
		return false;
	}
	fprintf(stderr, "%s: no device is named '%s'; there is:", program_invocation_short_name,
		wanted);
	for (; *list; list++)
		fprintf(stderr, " %s", ibv_get_device_name(*list));
	fputc('\n', stderr);
	return false;
}

/* Returns whether none of @items has an error. */
static bool report_errors(json_t *items, bool with_name)
{
	bool clean = true;

	for (size_t i = 0; i < json_array_size(items); i++) {
		const char *name, *error;

		if (json_unpack(json_array_get(items, i), "{ss ss}", "name", &name, "error",
				&error))
			continue;
		warnx("%s%s%s", with_name ? name : "", with_name ? ": " : "", error);
		clean = false;
	}
	return clean;
}

static void print_json(json_t *report)
{
	json_dumpf(report, stdout, JSON_INDENT(2));
	putchar('\n');
}

static void show_fabric(struct request request)
{
	json_t *contexts = describe_fabric(request.fabric_name);
	json_t *report = json_pack("{ss so}", "version", PACKAGE_VERSION, "contexts", contexts);

	if (!report)
		errx(EXIT_FAILURE, "%s", failure_reason());
	if (request.json)
		print_json(report);
	else if (!json_array_size(contexts))
		puts("No process has a software device open in this fabric.");
	else
		for (size_t i = 0; i < json_array_size(contexts); i++)
			print_context(json_array_get(contexts, i));
	json_decref(report);
}

/* Returns whether all is well. */
static bool show_devices(struct request request)
{
	/* Listing also loads the plug-ins, which declare settings of their own. */
	struct ibv_device **list = ibv_get_device_list(NULL);
	json_t *devices, *settings, *problems, *report;
	bool good = list;

	if (!list)
		warnx("cannot list the devices: %s", failure_reason());
	devices = json_array();
	if (list && !request.settings_only)
		good = add_devices(devices, list, request.device);
	if (list)
		ibv_free_device_list(list);

	settings = describe_settings();
	problems = describe_problems();
	report = json_pack("{ss so so so}", "version", PACKAGE_VERSION, "devices", devices,
			   "settings", settings, "problems", problems);
	if (!report)
		errx(EXIT_FAILURE, "out of memory");

	if (request.json) {
		print_json(report);
	} else {
		for (size_t i = 0; i < json_array_size(devices); i++)
			if (!json_object_get(json_array_get(devices, i), "error"))
				print_device(json_array_get(devices, i));
		if (request.settings_only || (good && !request.device))
			print_settings(settings, request.settings_only);
	}

	fflush(stdout);
	good &= report_errors(devices, true);
	good &= report_errors(settings, false);
	for (size_t i = 0; i < json_array_size(problems); i++) {
		warnx("%s", json_string_value(json_array_get(problems, i)));
		good = false;
	}
	json_decref(report);
	return good;
}

int main(int argc, char **argv)
{
	struct request request = parse_options(argc, argv);

	if (request.fabric)
		show_fabric(request);
	finish(request.fabric || show_devices(request) ? EXIT_SUCCESS : EXIT_FAILURE);
}
