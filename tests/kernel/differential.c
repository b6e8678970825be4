/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Compares the software device with a kernel device, and holds differences against the list. */
#include "differential.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	SOFT,
	KERNEL,
	SIDES
};
enum {
	SEQUENCES = 40,
	STEPS = 24,
	STEPS_OUT_OF_RTS = 4,
	SETTLE_MS = 150,
	COMPLETE_MS = 1500
};

static const char *const aspect_names[] = { "result", "sends",	"receives",
					    "events", "states", "memory" };

void append(char *text, const char *format, ...)
{
	size_t used = strlen(text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text + used, TEXT_BYTES - used, format, arguments);
	va_end(arguments);
}

const char *state_name(enum ibv_qp_state state)
{
	static const char *const names[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };

	return names[state];
}

static void open_side(struct side *side, const char *device, enum transport transport)
{
	const struct link link = { 13, 2, 1, 1, 4, REMOTE_RIGHTS };

	pair_create(CONFIG(.device = device, .transport = transport, .global_route = true,
			   .inline_send = 64));
	pair_connect(&link);
	*side = (struct side){ .client = client, .server = server };
	side->client_read_only =
		end_register(client, (struct region){ .rights = IBV_ACCESS_REMOTE_READ });
	side->server_read_only =
		end_register(server, (struct region){ .rights = IBV_ACCESS_REMOTE_READ });
	side->client_stale = end_register(client, (struct region){ .rights = ALL_RIGHTS });
	side->server_stale = end_register(server, (struct region){ .rights = ALL_RIGHTS });
	end_deregister(client, side->client_stale.mr);
	end_deregister(server, side->server_stale.mr);
}

/* Only the members that the specification defines for such a completion. */
static void describe(char *text, const struct ibv_wc *wc)
{
	append(text, "<%s", ibv_wc_status_str(wc->status));
	if (wc->status == OK)
		append(text, " id %d opcode %d", (int)wc->wr_id, wc->opcode);
	if (wc->status == OK && wc->opcode >= IBV_WC_RDMA_READ)
		append(text, " bytes %u", wc->byte_len);
	if (wc->status == OK && (wc->opcode & IBV_WC_RECV) && (wc->wc_flags & IBV_WC_WITH_IMM))
		append(text, " imm %#x", wc->imm_data);
	append(text, "> ");
}

static void observe(struct side *side)
{
	struct end *ends[] = { side->server, side->client };
	struct ibv_async_event event;
	struct ibv_wc wc;

	while (poll_within(side->client, SEND_QUEUE, 0, &wc)) {
		describe(side->seen[SENDS], &wc);
		side->sends_due--;
	}
	for (int i = 0; i < ARRAY_SIZE(ends); i++) {
		while (poll_within(ends[i], RECEIVE_QUEUE, 0, &wc))
			describe(side->seen[RECEIVES], &wc);
		while (readable_within(ends[i]->context->async_fd, 0)) {
			expect_ok(ibv_get_async_event(ends[i]->context, &event));
			append(side->seen[EVENTS], "<%s> ", ibv_event_type_str(event.event_type));
			ibv_ack_async_event(&event);
		}
	}
	snprintf(side->seen[STATES], TEXT_BYTES, "%s/%s ", state_name(end_state(side->client)),
		 state_name(end_state(side->server)));
	snprintf(side->seen[MEMORY], TEXT_BYTES, "%s/%s ",
		 memcmp(side->client->buffer, side->client->model, COMPARED_BYTES) ? "changed"
										   : "same",
		 memcmp(side->server->buffer, side->server->model, COMPARED_BYTES) ? "changed"
										   : "same");
}

static bool agree(const struct side *sides, enum aspect aspect)
{
	if (aspect == MEMORY)
		return !memcmp(sides[SOFT].client->buffer, sides[KERNEL].client->buffer,
			       COMPARED_BYTES) &&
		       !memcmp(sides[SOFT].server->buffer, sides[KERNEL].server->buffer,
			       COMPARED_BYTES);
	return !strcmp(sides[SOFT].seen[aspect], sides[KERNEL].seen[aspect]);
}

/* Waits for the sends, then for agreement. Returns the first aspect without it, or ASPECTS. */
static enum aspect settle(struct side *sides)
{
	uint64_t sends_deadline = deadline_in(COMPLETE_MS);
	uint64_t deadline = deadline_in(SETTLE_MS);

	for (;;) {
		bool late = now_ns() > deadline;
		enum aspect aspect = RESULT;

		sleep_ms(1);
		observe(&sides[SOFT]);
		observe(&sides[KERNEL]);
		while (aspect < ASPECTS && agree(sides, aspect))
			aspect++;
		if (aspect == RESULT)
			return aspect;
		if ((sides[SOFT].sends_due > 0 || sides[KERNEL].sends_due > 0) &&
		    now_ns() < sends_deadline)
			deadline = deadline_in(SETTLE_MS);
		else if (aspect == ASPECTS || late)
			return aspect;
	}
}

static bool is_accepted(const char *difference)
{
	FILE *list = made(fopen(made(getenv("IBV_TEST_DIFFERENCES")), "re"));
	bool accepted = false;
	char pattern[512];

	while (!accepted && fgets(pattern, sizeof(pattern), list)) {
		pattern[strcspn(pattern, "\n")] = '\0';
		accepted = *pattern != '#' && !fnmatch(pattern, difference, FNM_EXTMATCH);
	}
	fclose(list);
	return accepted;
}

struct tally {
	int agreed, accepted, unexplained;
};

/* After a result that differs, everything else follows from it. */
static void judge(const struct side *sides, enum aspect first, struct tally *tally)
{
	for (enum aspect aspect = first; aspect < (first == RESULT ? SENDS : ASPECTS); aspect++) {
		char difference[4 * TEXT_BYTES];

		if (agree(sides, aspect))
			continue;
		snprintf(difference, sizeof(difference), "%s: %s: soft %s| kernel %s|",
			 sides[SOFT].step, aspect_names[aspect], sides[SOFT].seen[aspect],
			 sides[KERNEL].seen[aspect]);
		if (is_accepted(difference)) {
			tally->accepted++;
		} else {
			tally->unexplained++;
			puts(difference);
		}
	}
}

static bool refused(const struct side *side)
{
	return !strstr(side->seen[RESULT], "ok");
}

/* A sequence ends at the first difference that leaves the two sides unlike. */
static void run_sequence(enum transport transport, struct tally *tally)
{
	static const char *const names[] = { [RC] = "RC", [UC] = "UC", [UD] = "UD" };
	uint64_t seed = random_next() >> 40;
	struct side sides[SIDES];
	int out_of_rts = 0;

	for (int i = 0; i < SIDES; i++) {
		random_seed(seed);
		open_side(&sides[i], i == SOFT ? "soft_0" : tested_device(), transport);
		observe(&sides[i]);
	}
	for (uint64_t step = 1; step <= STEPS && out_of_rts < STEPS_OUT_OF_RTS; step++) {
		enum aspect different;

		out_of_rts += strcmp(sides[SOFT].seen[STATES], "RTS/RTS ") != 0;
		for (struct side *side = sides; side < sides + SIDES; side++) {
			*side->step = '\0';
			append(side->step, "%s %s", names[transport], side->seen[STATES]);
			memset(side->seen, 0, sizeof(side->seen));
			side->sends_due = 0;
			end_load(side->client);
			end_load(side->server);
			random_seed(seed + step);
			take_step(side);
		}
		different = settle(sides);
		judge(sides, different, tally);
		tally->agreed += different == ASPECTS;
		if (different != ASPECTS && !(refused(&sides[SOFT]) && refused(&sides[KERNEL])))
			break;
	}
	close_all_ends();
}

TEST_EACH(the_software_device_behaves_as_the_kernels_does, variant, 4)
{
	static const enum transport transports[] = { RC, RC, UC, UD };
	struct tally tally = { 0 };

	expect(!testing_soft_device());
	for (uint64_t sequence = 0; sequence < SEQUENCES; sequence++) {
		random_seed((uint64_t)variant * SEQUENCES + sequence);
		run_sequence(transports[variant], &tally);
	}
	printf("%d steps agreed; %d differences are listed, %d are not\n", tally.agreed,
	       tally.accepted, tally.unexplained);
	expect(tally.agreed > SEQUENCES);
	expect_eq(tally.unexplained, 0);
}
