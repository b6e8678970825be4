/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Renders the report for a terminal of 80 columns. */
#include <ctype.h>

#include "info.h"

enum {
	WIDTH = 80,
	VALUE_COLUMN = 17,
	NAME_WIDTH = 26,
};

/* Fills lines with words. Those after the first line start at @indent. */
struct paragraph {
	int indent;
	int column;
};

static const char *string_of(json_t *object, const char *key)
{
	const char *string = json_string_value(json_object_get(object, key));

	return string ? string : "";
}

static long long number_of(json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static struct paragraph begin(const char *label, int indent)
{
	return (struct paragraph){ indent, printf("  %-*s", indent - 2, label) };
}

static void add_words(struct paragraph *paragraph, const char *words)
{
	while (*(words += strspn(words, " \n"))) {
		int length = (int)strcspn(words, " \n");

		if (paragraph->column > paragraph->indent) {
			if (paragraph->column + 1 + length < WIDTH)
				paragraph->column += printf(" ");
			else
				paragraph->column = printf("\n%*s", paragraph->indent, "") - 1;
		}
		paragraph->column += printf("%.*s", length, words);
		words += length;
	}
}

static void print_capabilities(json_t *names)
{
	struct paragraph line = begin("capabilities", VALUE_COLUMN);

	for (size_t i = 0; i < json_array_size(names); i++)
		add_words(&line, json_string_value(json_array_get(names, i)));
	puts(json_array_size(names) ? "" : "none");
}

/* Prints the members of an object, two to a line if @paired. */
static void print_table(const char *title, json_t *table, bool paired)
{
	const char *name;
	json_t *value;
	int column = 0;

	if (!json_object_size(table))
		return;
	printf("\n  %s\n", title);
	json_object_foreach(table, name, value) {
		bool second = column > 0;

		column += printf("%*s%-*s", second ? WIDTH / 2 + 2 - column : 4, "", NAME_WIDTH,
				 name);
		column += json_is_string(value) ? printf("%s", json_string_value(value))
						: printf("%lld", json_integer_value(value));
		if (second || !paired || column > WIDTH / 2 + 1)
			column = printf("\n") - 1;
	}
	if (column)
		putchar('\n');
}

void print_device(json_t *device)
{
	json_t *ports = json_object_get(device, "ports");

	printf("%s\n", string_of(device, "name"));
	printf("  node GUID      %s\n", string_of(device, "node_guid"));
	printf("  model          vendor %#llx, part %lld, firmware %s\n",
	       number_of(device, "vendor_id"), number_of(device, "part_id"),
	       string_of(device, "firmware"));
	for (size_t i = 0; i < json_array_size(ports); i++) {
		json_t *port = json_array_get(ports, i);

		printf("  port %-9lld %s, %s, LID %lld, MTU %lld\n", number_of(port, "port"),
		       string_of(port, "state"), string_of(port, "link_layer"),
		       number_of(port, "lid"), number_of(port, "mtu"));
	}
	print_capabilities(json_object_get(device, "capabilities"));
	print_table("limits", json_object_get(device, "limits"), true);
	print_table("verbs (ibv_exp_*)", json_object_get(device, "verbs"), true);
	print_table("verbs from plug-ins", json_object_get(device, "plugins"), false);
	putchar('\n');
}

void print_settings(json_t *settings, bool with_help)
{
	puts("settings");
	for (size_t i = 0; i < json_array_size(settings); i++) {
		json_t *setting = json_array_get(settings, i);
		struct paragraph help;

		printf("  %s=%s%s\n", string_of(setting, "name"), string_of(setting, "value"),
		       json_is_true(json_object_get(setting, "set")) ? "  (set)" : "");
		if (!with_help)
			continue;
		help = begin("", 6);
		add_words(&help, string_of(setting, "help"));
		printf("\n      (%s, default \"%s\", %s)\n", string_of(setting, "type"),
		       string_of(setting, "default"), string_of(setting, "takes_effect"));
	}
}

/* How far one 32-bit counter is ahead of another. */
static long long gap(json_t *queue, const char *ahead, const char *behind)
{
	return (uint32_t)(number_of(queue, ahead) - number_of(queue, behind));
}

static void print_queue(json_t *queue)
{
	struct paragraph reason;

	printf("  %06llx %-7s %-5s %06llx %10lld %7lld %10lld %7lld %8lld/%lld\n",
	       number_of(queue, "number"), string_of(queue, "type"), string_of(queue, "state"),
	       number_of(queue, "peer"), number_of(queue, "sends_posted"),
	       gap(queue, "sends_posted", "sends_completed"), number_of(queue, "receives_posted"),
	       gap(queue, "receives_posted", "receives_used"), number_of(queue, "send_cq_unpolled"),
	       number_of(queue, "recv_cq_unpolled"));
	if (number_of(queue, "retries") || number_of(queue, "rnr_retries"))
		printf("         retrying: %lld timeouts, %lld RNR\n", number_of(queue, "retries"),
		       number_of(queue, "rnr_retries"));
	if (*string_of(queue, "reason")) {
		reason = begin("", strlen("  000000 "));
		add_words(&reason, string_of(queue, "reason"));
		putchar('\n');
	}
}

void print_context(json_t *context)
{
	json_t *queues = json_object_get(context, "queues");

	printf("process %lld", number_of(context, "pid"));
	if (!queues) {
		puts(" is not answering; it may be stopped\n");
		return;
	}
	fputs(" (", stdout);
	/* A process chooses its own name, which must not drive the terminal. */
	for (const char *byte = string_of(context, "program"); *byte; byte++)
		putchar(iscntrl((unsigned char)*byte) ? '?' : *byte);
	printf(") on %s\n", string_of(context, "device"));
	printf("  PDs %lld, MRs %lld, CQs %lld, SRQs %lld, Q_Key violations %lld\n",
	       number_of(context, "pds"), number_of(context, "mrs"), number_of(context, "cqs"),
	       number_of(context, "srqs"), number_of(context, "qkey_violations"));
	for (long long down = number_of(context, "ports_down"), port = 1; down; down >>= 1, port++)
		if (down & 1)
			printf("  port %lld is down\n", port);

	if (json_array_size(queues))
		puts("  number type    state peer        sends pending   receives  unused unpolled s/r");
	for (size_t i = 0; i < json_array_size(queues); i++)
		print_queue(json_array_get(queues, i));
	putchar('\n');
}
