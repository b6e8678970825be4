/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Has ucx_perftest or stock perftest do a workload: rank 1 runs the server, rank 0 the client. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"
#include "runners.h"

enum {
	MAX_ARGUMENTS = 48,
	NOT_INSTALLED = 127,
	TCP_STATE_LISTEN = 10
};

struct command {
	char *arguments[MAX_ARGUMENTS];
	unsigned count;
	char output[4096];
};

/* Adds words that are separated by spaces. */
static __attribute__((format(printf, 2, 3))) void add(struct command *command, const char *format,
						      ...)
{
	va_list arguments;
	char *words;

	va_start(arguments, format);
	TRY(vasprintf(&words, format, arguments) < 0);
	va_end(arguments);
	while (words)
		command->arguments[command->count++] = strsep(&words, " ");
}

static unsigned agree_on_port(unsigned rank)
{
	struct sockaddr_in *address = team_board(1);

	if (rank == 1) {
		socklen_t length = sizeof(*address);
		int fd = socket(AF_INET, SOCK_STREAM, 0);

		address->sin_family = AF_INET;
		address->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
		TRY(bind(fd, (struct sockaddr *)address, length));
		TRY(getsockname(fd, (struct sockaddr *)address, &length));
		close(fd);
	}
	team_barrier();
	return ntohs(address->sin_port);
}

/* Connecting to find out would use up the server's one session. */
static bool is_listening(unsigned port)
{
	FILE *table = CREATE(fopen("/proc/net/tcp", "re"));
	char line[256], wanted[32];
	bool found = false;

	snprintf(wanted, sizeof(wanted), ":%04X 00000000:0000 %02X", port, TCP_STATE_LISTEN);
	while (!found && fgets(line, sizeof(line), table))
		found = strstr(line, wanted);
	fclose(table);
	return found;
}

/* Returns the last line that the program printed. */
static char *execute(struct command *command, unsigned rank, unsigned port)
{
	int status = 0, log = memfd_create("output", MFD_CLOEXEC);
	char *output = command->output, *line;
	ssize_t length;
	pid_t child;

	team_pin(rank);
	while (rank == 0 && !is_listening(port))
		usleep(2000);
	child = fork();
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		dup2(log, STDOUT_FILENO);
		dup2(log, STDERR_FILENO);
		execvp(command->arguments[0], command->arguments);
		_exit(NOT_INSTALLED);
	}
	TRY(child < 0 || waitpid(child, &status, 0) < 0);
	if (WIFEXITED(status) && WEXITSTATUS(status) == NOT_INSTALLED)
		team_skip("%s is not installed", command->arguments[0]);
	length = lseek(log, 0, SEEK_END) - (off_t)sizeof(command->output) + 1;
	length = pread(log, output, sizeof(command->output) - 1, length > 0 ? length : 0);
	while (length > 0 && output[length - 1] == '\n')
		output[--length] = '\0';
	if (strstr(output, "Correlation coefficient"))
		team_skip("the machine is too busy for perftest to calibrate its clock");
	line = strrchr(output, '\n');
	line = line ? line + 1 : output;
	if (status)
		team_fail("%s failed: %s", command->arguments[0], line);
	return line;
}

static double positive_number(const char *text)
{
	double number = text ? strtod(text, NULL) : 0;

	if (!(number > 0))
		team_fail("expected a figure, not \"%s\"", text ? text : "");
	return number;
}

/* With no estimate yet, the run is short: its purpose is to make one. */
static uint64_t iterations(const struct run *run)
{
	const struct workload *work = run->work;
	double each = run->estimate ? run->estimate : 20000 + (double)work->size;
	double count = run->seconds * 1e9 / each / (is_ping_pong(work) ? 2 : 1);

	/* Where the two CPUs do not run at once, as in a guest, a trip can take a time slice. */
	if (!run->estimate && is_ping_pong(work))
		count = fmin(count, 200);
	return work->list * (uint64_t)ceil(fmax(count, 16) / (double)work->list);
}

static const char *ucx_test(const struct workload *work)
{
	static const char *const tests[OP_CSWAP + 1][2] = {
		[OP_SEND] = { "tag_bw", "tag_lat" },
		[OP_WRITE] = { "ucp_put_bw", "ucp_put_lat" },
		[OP_READ] = { "ucp_get", "ucp_get -O 1" },
		[OP_FADD] = { "ucp_fadd -O 32", "ucp_fadd -O 1" },
		[OP_CSWAP] = { "ucp_cswap -O 32", "ucp_cswap -O 1" },
	};

	return work->op < COUNT_OF(tests) ? tests[work->op][work->mode] : NULL;
}

/* ucx_perftest lets UCX allocate its buffers, so its one-sided tests are of allocated memory. */
bool ucx_can_do(const struct workload *work)
{
	return ucx_test(work) && (work->op == OP_SEND || work->memory == MEMORY_ALLOCATED);
}

const char *const *ucx_settings_for(const struct workload *work)
{
	static const char *const small[] = { "UCX_TLS=sm", NULL };
	/* Pipelining through the shared FIFO can halve the time of the default rendezvous. */
	static const char *const large[] = {
		"UCX_TLS=sm",
		"UCX_TLS=sm UCX_RNDV_THRESH=inf",
		"UCX_TLS=sm UCX_RNDV_THRESH=inf UCX_MM_SEG_SIZE=32k UCX_MM_FIFO_SIZE=16",
		NULL,
	};

	return work->op == OP_SEND && work->size > KIB ? large : small;
}

double run_ucx(const struct run *run, unsigned rank)
{
	static struct command command, settings;
	unsigned port = agree_on_port(rank);
	uint64_t count = iterations(run);
	const char *line;

	if (!ucx_can_do(run->work))
		team_skip("ucx_perftest has no test for this work");
	add(&settings, "%s", run->ucx_settings);
	for (unsigned i = 0; i < settings.count; i++)
		TRY(putenv(settings.arguments[i]));
	command.arguments[command.count++] = (char *)run->ucx_program;
	add(&command, "-p %u", port);
	if (rank == 0)
		add(&command, "127.0.0.1 -f -v -t %s -s %ju -n %ju -w %ju", ucx_test(run->work),
		    (uintmax_t)run->work->size, (uintmax_t)count, (uintmax_t)count / 4);
	line = strrchr(execute(&command, rank, port), ',');
	/* The last column is messages a second; a ping-pong counts each way as one. */
	return rank ? 0 : 1e9 / positive_number(line ? line + 1 : NULL);
}

static const char *perftest_name(const struct workload *work)
{
	static const char *const names[OP_CSWAP + 1] = {
		[OP_SEND] = "send",   [OP_WRITE] = "write",  [OP_READ] = "read",
		[OP_FADD] = "atomic", [OP_CSWAP] = "atomic",
	};

	return work->op < COUNT_OF(names) ? names[work->op] : NULL;
}

bool perftest_can_do(const struct workload *work)
{
	return perftest_name(work) && work->memory == MEMORY_ORDINARY && work->qps == 1 &&
	       work->regions == 1 && work->transport <= TRANSPORT_UD && work->post <= POST_WR;
}

double run_perftest(const struct run *run, unsigned rank)
{
	static const char *const transports[] = { "RC", "UC", "UD" };
	static struct command command;
	const struct workload *work = run->work;
	bool latency = work->mode == MODE_LATENCY;
	unsigned port = agree_on_port(rank);
	const char *line;
	Dl_info library;

	if (!perftest_can_do(work))
		team_skip("perftest has no test for this work");
	if (dlsym(RTLD_DEFAULT, "__asan_init") || dlsym(RTLD_DEFAULT, "__tsan_init"))
		team_skip("a sanitized library cannot be preloaded");
	TRY(!dladdr(ibv_exp_get_device_list, &library));
	TRY(setenv("LD_PRELOAD", library.dli_fname, 1));
	/* perftest sends inline only on parts that it knows. */
	TRY(setenv("IBV_SOFT_PART_ID", "4119", 0));

	add(&command, "ib_%s_%s -d %s -c %s -p %u -F -n %ju", perftest_name(work),
	    latency ? "lat" : "bw", work->device, transports[work->transport], port,
	    (uintmax_t)iterations(run));
	if (is_atomic(work))
		add(&command, "-A %s", work->op == OP_FADD ? "FETCH_AND_ADD" : "CMP_AND_SWAP");
	else
		add(&command, "-s %ju", (uintmax_t)work->size);
	if (work->gid)
		add(&command, "-x %ju", (uintmax_t)work->gid);
	if (latency)
		add(&command, "--output=latency");
	else
		add(&command, "--output=message_rate -N -l %ju", (uintmax_t)work->list);
	if (!latency && carries_payload(work) && work->size <= INLINE_LIMIT)
		add(&command, "-I %ju", (uintmax_t)work->size);
	add(&command, "--source_ip 127.0.0.1%s", rank ? "" : " 127.0.0.1");
	line = execute(&command, rank, port);
	if (rank)
		return 0;
	/* It prints microseconds, or millions of messages a second. */
	return latency ? 1e3 * positive_number(line) : 1e3 / positive_number(line);
}
