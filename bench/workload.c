/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Parses workloads, and refuses those that make no sense. */
#include "workload.h"

#include <ctype.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define FIELD(name) offsetof(struct workload, name)

static const struct key {
	const char *name;
	size_t offset;
	const char *help;
	const char *choices; /* or NULL for a number from min to max */
	uint64_t min, max;
} keys[] = {
	{ "op", FIELD(op), "what to time or count",
	  "send|write|write-imm|read|fadd|cswap|masked-fadd|masked-cswap|fill|relay|"
	  "frames|tagged|rendezvous|all-to-all|ec-encode|ec-decode|ec-update|peer-direct|"
	  "open|first-use|connect|register|qp-bytes|qp-fds|qp-maps|wakeups|detours",
	  0, 0 },
	{ "mode", FIELD(mode), "a stream, or one at a time", "rate|latency", 0, 0 },
	{ "transport", FIELD(transport), "QP type", "rc|uc|ud|xrc|dc", 0, 0 },
	{ "size", FIELD(size), "bytes in a message (8)", NULL, 1, 1024 * MIB },
	{ "memory", FIELD(memory), "kind of buffer", "ordinary|allocated|device|on-demand|indirect",
	  0, 0 },
	{ "order", FIELD(relaxed), "relaxed registers with IBV_ACCESS_RELAXED_ORDERING",
	  "ascending|relaxed", 0, 0 },
	{ "post", FIELD(post), "posting interface", "stable|wr|exp|burst", 0, 0 },
	{ "poll", FIELD(poll), "polling interface", "stable|ex|exp|family|event", 0, 0 },
	{ "list", FIELD(list), "requests in a post (1)", NULL, 1, MAX_LIST },
	{ "depth", FIELD(depth), "most requests outstanding (128)", NULL, 1, 4096 },
	{ "sge", FIELD(sge), "SGEs in a request (1)", NULL, 1, MAX_SGE },
	{ "offset", FIELD(offset), "misaligns the local buffer by this, the remote by twice it (0)",
	  NULL, 0, 2047 },
	{ "threads", FIELD(single_threaded), "single uses a resource domain", "safe|single", 0, 0 },
	{ "target", FIELD(target_spins), "what the target of one-sided work does", "idle|spinning",
	  0, 0 },
	{ "engine", FIELD(engine_pinned), "pinned keeps each engine on its process's CPU",
	  "free|pinned", 0, 0 },
	{ "qps", FIELD(qps), "connected QPs, all idle but one (1)", NULL, 1, MAX_OBJECTS },
	{ "regions", FIELD(regions), "remote regions to hop among (1)", NULL, 1, MAX_OBJECTS },
	{ "rules", FIELD(rules), "exact-match flow rules that frames hop among (1)", NULL, 1,
	  MAX_OBJECTS },
	{ "queues", FIELD(queues), "work queues that frames are hashed to (1)", NULL, 1,
	  MAX_QUEUES },
	{ "processes", FIELD(processes), "of all-to-all (2)", NULL, 2, MAX_PROCESSES },
	{ "direct", FIELD(no_direct), "IBV_SOFT_DIRECT", "on|off", 0, 0 },
	{ "process_vm", FIELD(no_process_vm), "IBV_SOFT_PROCESS_VM", "on|off", 0, 0 },
	{ "driver_ops", FIELD(no_driver_ops), "IBV_EXP_DRIVER_OPS", "on|off", 0, 0 },
	{ "gid", FIELD(gid), "GID index on an Ethernet port (0)", NULL, 0, 255 },
	{ "with", FIELD(with), "who does the work", "verbs|ucx|perftest|floor|process_vm|isal", 0,
	  0 },
};

static uint64_t parse_choice(const struct key *key, const char *value)
{
	const char *choice = key->choices;

	for (uint64_t index = 0; *choice; index++) {
		size_t length = strcspn(choice, "|");

		if (length == strlen(value) && !strncasecmp(choice, value, length))
			return index;
		choice += length + (choice[length] == '|');
	}
	errx(2, "%s=%s: expected %s", key->name, value, key->choices);
}

static uint64_t parse_number(const struct key *key, const char *value)
{
	static const char *const suffixes[][3] = {
		{ "", "B", "B" }, { "k", "KB", "KiB" }, { "M", "MB", "MiB" }, { "G", "GB", "GiB" }
	};
	char *end;
	uint64_t number = strtoull(value, &end, 10);

	for (size_t power = 0; power < COUNT_OF(suffixes) && isdigit((uint8_t)*value); power++)
		for (size_t i = 0; i < COUNT_OF(*suffixes); i++)
			if (!strcasecmp(end, suffixes[power][i]) &&
			    number <= key->max >> (10 * power) && number >= key->min)
				return number << (10 * power);
	errx(2, "%s=%s: expected a number from %ju to %ju", key->name, value, (uintmax_t)key->min,
	     (uintmax_t)key->max);
}

static void apply_word(struct workload *work, char *word)
{
	const char *name = strsep(&word, "=");

	if (!word)
		errx(2, "%s: expected KEY=VALUE", name);
	if (!strcmp(name, "device")) {
		if (strlen(word) >= sizeof(work->device))
			errx(2, "device=%s: the name is too long", word);
		memcpy(work->device, word, strlen(word) + 1);
		return;
	}
	for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++) {
		if (strcmp(key->name, name) != 0)
			continue;
		*(uint64_t *)((char *)work + key->offset) =
			key->choices ? parse_choice(key, word) : parse_number(key, word);
		return;
	}
	errx(2, "%s: no such key; --help lists them", name);
}

/* Fills in what follows from the other keys. */
static void complete(struct workload *work)
{
	if (work->op == OP_RELAY)
		work->mode = MODE_LATENCY;
	if (work->op == OP_FILL)
		work->memory = MEMORY_INDIRECT;
	if (work->post == POST_STABLE &&
	    (work->transport == TRANSPORT_DC || is_masked(work) || work->op == OP_FILL))
		work->post = POST_EXP;
}

static const char *objection(const struct workload *work)
{
	bool rc = work->transport == TRANSPORT_RC, dc = work->transport == TRANSPORT_DC;
	bool uc = work->transport == TRANSPORT_UC;
	bool stable_creation = work->post == POST_WR || work->transport == TRANSPORT_XRC;
	bool exp_creation = work->single_threaded || is_masked(work) || dc ||
			    work->memory == MEMORY_INDIRECT || work->op == OP_RELAY;
	const struct {
		bool broken;
		const char *rule;
	} rules[] = {
		{ work->transport == TRANSPORT_UD && (work->op != OP_SEND || work->size > 4096),
		  "UD carries only sends of up to 4 KiB" },
		{ uc && !carries_payload(work), "UC carries only sends and writes" },
		{ is_atomic(work) && (work->offset || work->sge > 1),
		  "an atomic has one aligned SGE" },
		{ is_atomic(work) && !is_masked(work) && work->size != 8, "atomics have 8 bytes" },
		{ is_masked(work) &&
			  (work->size < 4 || work->size > 32 || (work->size & (work->size - 1))),
		  "masked atomics have 4, 8, 16 or 32 bytes" },
		{ work->with == WITH_ISAL && !is_coding(work), "ISA-L does only erasure coding" },
		{ work->sge > work->size, "there are more SGEs than bytes" },
		{ work->list > work->depth, "the list is longer than the depth" },
		{ work->list > 1 && work->mode == MODE_LATENCY, "latency is timed without lists" },
		{ work->post == POST_BURST && (work->op != OP_SEND || !(rc || uc)),
		  "the burst family has only sends on RC and UC" },
		{ work->poll == POLL_FAMILY && work->op == OP_WRITE_IMM,
		  "the CQ family does not report immediate data" },
		{ stable_creation && exp_creation,
		  "post=wr and XRC use ibv_create_qp_ex, which has no exp attributes" },
		{ work->poll == POLL_EX && work->single_threaded,
		  "ibv_create_cq_ex takes no resource domain" },
		{ work->memory == MEMORY_DEVICE && (consumes_receives(work) || is_ping_pong(work)),
		  "the CPU cannot watch device memory" },
		{ work->memory == MEMORY_INDIRECT && !(rc || dc), "UMR needs RC or DC" },
		{ work->regions > 1 &&
			  (work->memory == MEMORY_DEVICE || work->memory == MEMORY_INDIRECT),
		  "regions= needs host memory" },
		{ work->op == OP_FRAMES && (work->size < 60 || work->size > 9600),
		  "frames have from 60 to 9600 bytes" },
		{ work->queues & (work->queues - 1), "queues= needs a power of two" },
		{ !rc && work->op >= OP_RELAY, "this op is measured on RC only" },
		{ work->op >= OP_QP_BYTES && work->op <= OP_QP_MAPS && work->qps < 2,
		  "this op needs qps= of 2 or more" },
	};

	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if (rules[i].broken)
			return rules[i].rule;
	return NULL;
}

struct workload workload_parse(const char *words)
{
	struct workload work = { .size = 8,
				 .list = 1,
				 .depth = 128,
				 .sge = 1,
				 .qps = 1,
				 .regions = 1,
				 .rules = 1,
				 .queues = 1,
				 .processes = 2,
				 .device = "soft_0" };
	char *copy = strdup(words), *rest = copy;
	const char *rule;

	if (!copy)
		err(1, "strdup");
	for (char *word; (word = strsep(&rest, " "));)
		if (*word)
			apply_word(&work, word);
	free(copy);
	complete(&work);
	rule = objection(&work);
	if (rule)
		errx(2, "%s: %s", words + strspn(words, " "), rule);
	return work;
}

void workload_print_keys(FILE *out)
{
	for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++)
		fprintf(out, "  %s=%s\n\t%s\n", key->name, key->choices ? key->choices : "N",
			key->help);
	fprintf(out, "  device=NAME\n\tany verbs device (soft_0)\n");
}

const char *workload_unit(const struct workload *work)
{
	if (work->op < OP_QP_BYTES)
		return "ns";
	return work->op == OP_QP_BYTES ? "bytes" : "";
}
