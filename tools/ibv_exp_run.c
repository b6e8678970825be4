/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Runs a program, or a build, with libibverbs-exp in front of stock libibverbs. */
#include <err.h>
#include <errno.h>
#include <fnmatch.h>
#include <getopt.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "run_check.h"

/* As env(1) has them. Any other status is the command's own. */
enum {
	EXIT_OURS = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

struct request {
	bool headers;	   /* compilers are to see ours */
	bool has_settings; /* there are values that only the library can judge */
};

static const char usage[] =
	"Usage: ibv_exp_run [OPTION]... COMMAND [ARGUMENT]...\n"
	"Run a program, or a build, with libibverbs-exp in front of libibverbs.\n"
	"\n"
	"  -d, --devices LIST   list these software devices: NAME[:ib|:eth],...\n"
	"  -f, --fabric NAME    join the fabric NAME, apart from your other programs\n"
	"  -p, --private        make a fabric for this command and its children alone\n"
	"  -H, --hide-real      list no real devices\n"
	"  -l, --log LEVEL      log to standard error: error, info or debug\n"
	"  -F, --faults LIST    fail calls: VERB:N:ERRNO,... as in ibv_reg_mr:3:ENOMEM\n"
	"  -D, --device-faults LIST\n"
	"                       upset the software device, as in drop:2%,max_qp=8\n"
	"  -n, --no-headers     let compilers see only stock's headers\n"
	"  -h, --help           show this help\n"
	"  -V, --version        show the version\n"
	"\n"
	"Examples:\n"
	"  ibv_exp_run ibv_devinfo\n"
	"  ibv_exp_run cc old.c -libverbs\n"
	"  ibv_exp_run --private --hide-real make check\n"
	"\n"
	"The exit status is the command's; or 125 if ibv_exp_run fails, 126 if the\n"
	"command cannot be run, and 127 if it is not found.\n";

static const struct option options[] = {
	{ "devices", required_argument, NULL, 'd' },
	{ "fabric", required_argument, NULL, 'f' },
	{ "private", no_argument, NULL, 'p' },
	{ "hide-real", no_argument, NULL, 'H' },
	{ "log", required_argument, NULL, 'l' },
	{ "faults", required_argument, NULL, 'F' },
	{ "device-faults", required_argument, NULL, 'D' },
	{ "no-headers", no_argument, NULL, 'n' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

static char *__attribute__((format(printf, 1, 2))) format(const char *pattern, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, pattern);
	if (vasprintf(&text, pattern, arguments) < 0)
		err(EXIT_OURS, "cannot build the environment");
	va_end(arguments);
	return text;
}

static void set(const char *name, const char *value)
{
	if (setenv(name, value, 1))
		err(EXIT_OURS, "cannot set %s", name);
}

enum place {
	FIRST,
	LAST
};

/* Adds to a list in the environment. An empty item would mean "." in most of them. */
static void add(const char *name, enum place place, const char *separator, const char *item)
{
	const char *old = getenv(name);
	char *list;

	if (!old || !*old) {
		set(name, item);
		return;
	}
	list = place == FIRST ? format("%s%s%s", item, separator, old)
			      : format("%s%s%s", old, separator, item);
	set(name, list);
	free(list);
}

/* Our files are found relative to this program, so an installed tree can be moved. */
static char *locate(const char *relative)
{
	char *self = realpath("/proc/self/exe", NULL);
	char *wanted, *path;

	if (!self)
		err(EXIT_OURS, "cannot find this program through /proc/self/exe");
	wanted = format("%s/%s", dirname(self), relative);
	path = realpath(wanted, NULL);
	if (path && strpbrk(path, " :"))
		errx(EXIT_OURS,
		     "move libibverbs-exp: LD_PRELOAD cannot hold the space or colon in %s", path);
	if (!path && errno != ENOENT)
		err(EXIT_OURS, "%s", wanted);
	free(wanted);
	free(self);
	return path;
}

static void prepare_loader(const char *library_dir, bool check_settings)
{
	char *library = format("%s/%s", library_dir, LIBRARY_SONAME);
	const char *problem;

	/* The loader would only warn, and run the command without us. */
	if (access(library, R_OK))
		err(EXIT_OURS, "reinstall libibverbs-exp: %s", library);
	problem = check_settings ? find_bad_setting(library) : NULL;
	if (problem)
		errx(EXIT_OURS, "%s", problem);

	/* Last, so that sanitizers and tracers that are already there stay in front. */
	add("LD_PRELOAD", LAST, ":", library);
	/* AddressSanitizer refuses any preload, in case it hides malloc. Ours does not. */
	add("ASAN_OPTIONS", FIRST, ":", "verify_asan_link_order=0");
	free(library);
}

/* The link directory holds a linker script named libibverbs.so, which names us and then stock. */
static void prepare_linkers(const char *library_dir)
{
	char *link_dir = locate(LINK_DIR);
	char *edits;

	if (!link_dir)
		return; /* The development files are not installed. */
	add("LIBRARY_PATH", FIRST, ":", link_dir);
	add("CMAKE_LIBRARY_PATH", FIRST, ":", link_dir);

	/* Clang searches LIBRARY_PATH after the system's directories, so it needs a real -L. */
	edits = format("# ^-L%s ^-Qunused-arguments", link_dir);
	add("CCC_OVERRIDE_OPTIONS", FIRST, " ", edits);

	/* What is built here must run without us too. The loader knows the system's directories. */
	if (strncmp(library_dir, "/usr/lib", strlen("/usr/lib")) != 0)
		add("LD_RUN_PATH", LAST, ":", library_dir);
	free(edits);
	free(link_dir);
}

static void add_directory(const char *name, const char *relative)
{
	char *directory = locate(relative);

	if (directory)
		add(name, FIRST, ":", directory);
	free(directory);
}

static void make_private_fabric(void)
{
	uint64_t id;
	char *name;

	if (getrandom(&id, sizeof(id), 0) != sizeof(id))
		err(EXIT_OURS, "cannot name a private fabric");
	name = format("run-%016" PRIx64, id);
	set("IBV_SOFT_FABRIC", name);
	free(name);
}

static _Noreturn void print_and_exit(const char *text)
{
	if (fputs(text, stdout) == EOF || fflush(stdout))
		err(EXIT_OURS, "standard output");
	exit(EXIT_SUCCESS);
}

static bool environment_has_settings(void)
{
	for (char **variable = environ; *variable; variable++)
		if (!fnmatch("IBV_EXP_*", *variable, 0) || !fnmatch("IBV_SOFT_*", *variable, 0))
			return true;
	return false;
}

/* An empty value would mean the default, so an unset shell variable would go unnoticed. */
static void set_from_option(struct request *request, int option, const char *name)
{
	if (!*optarg)
		errx(EXIT_OURS, "the value of -%c is empty; see 'ibv_exp_run --help'", option);
	set(name, optarg);
	request->has_settings = true;
}

/* Turns the options into settings. */
static struct request apply_options(int argc, char **argv)
{
	struct request request = { .headers = true, .has_settings = environment_has_settings() };
	bool named = false, private = false;
	int option;

	while ((option = getopt_long(argc, argv, "+d:f:pHl:F:D:nhV", options, NULL)) != -1) {
		switch (option) {
		case 'd':
			set_from_option(&request, option, "IBV_SOFT_DEVICES");
			break;
		case 'f':
			set_from_option(&request, option, "IBV_SOFT_FABRIC");
			named = true;
			break;
		case 'p':
			make_private_fabric();
			private = true;
			break;
		case 'H':
			set("IBV_EXP_HIDE_STOCK", "1");
			break;
		case 'l':
			set_from_option(&request, option, "IBV_EXP_LOG");
			break;
		case 'F':
			set_from_option(&request, option, "IBV_EXP_FAULTS");
			break;
		case 'D':
			set_from_option(&request, option, "IBV_SOFT_FAULTS");
			break;
		case 'n':
			request.headers = false;
			break;
		case 'h':
			print_and_exit(usage);
		case 'V':
			print_and_exit("ibv_exp_run (" PACKAGE_NAME ") " PACKAGE_VERSION "\n");
		default:
			errx(EXIT_OURS, "see 'ibv_exp_run --help'");
		}
	}
	if (named && private)
		errx(EXIT_OURS, "give either --fabric or --private");
	if (optind == argc)
		errx(EXIT_OURS, "no command given; see 'ibv_exp_run --help'");
	return request;
}

int main(int argc, char **argv)
{
	struct request request = apply_options(argc, argv);
	char *library_dir = locate(LIBRARY_DIR);

	if (!library_dir)
		errx(EXIT_OURS, "reinstall libibverbs-exp: there is no %s beside this program",
		     LIBRARY_DIR);
	prepare_loader(library_dir, request.has_settings);
	prepare_linkers(library_dir);
	add_directory("PKG_CONFIG_PATH", PKG_CONFIG_DIR);
	if (request.headers) {
		/* As system headers, so that no project's choice of warnings applies to them. */
		add_directory("C_INCLUDE_PATH", INCLUDE_DIR);
		add_directory("CPLUS_INCLUDE_PATH", INCLUDE_DIR);
	}
	free(library_dir);

	execvp(argv[optind], &argv[optind]);
	err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "%s", argv[optind]);
}
