/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The software device's settings. */
#include "verbs/settings.h"

#include <ctype.h>

#include "base/limits.h"
#include "fabric/address.h"

const struct verbs_exp_setting soft_settings[SOFT_SETTINGS] = {
	[SOFT_SETTING_DEVICES] = {
		.name = "IBV_SOFT_DEVICES",
		.type = VERBS_EXP_SETTING_TEXT,
		.default_value = "auto",
		.takes_effect = "at listing",
		.help = "The software devices, as NAME[:ib|:eth],... or none; auto lists soft_0 where there is no other device.",
	},
	[SOFT_SETTING_FABRIC] = {
		.name = "IBV_SOFT_FABRIC",
		.type = VERBS_EXP_SETTING_TEXT,
		.default_value = "default",
		.takes_effect = "at open",
		.help = "The fabric to join. Only a user's processes that give the same name reach each other.",
	},
	[SOFT_SETTING_PART_ID] = {
		.name = "IBV_SOFT_PART_ID",
		.type = VERBS_EXP_SETTING_NUMBER,
		.default_value = "1",
		.takes_effect = "at each query",
		.help = "The vendor_part_id to report. With 4119, perftest uses inline data and ibv_wr_*.",
		.max = UINT32_MAX,
	},
	[SOFT_SETTING_DM_SIZE] = {
		.name = "IBV_SOFT_DM_SIZE",
		.type = VERBS_EXP_SETTING_SIZE,
		.default_value = "256 KiB",
		.takes_effect = "at each query and allocation",
		.help = "How much device memory a context has.",
		.max = UINT64_C(1) << 40,
	},
	[SOFT_SETTING_MAX_INLINE_RECV] = {
		.name = "IBV_SOFT_MAX_INLINE_RECV",
		.type = VERBS_EXP_SETTING_SIZE,
		.default_value = "64",
		.takes_effect = "at each QP creation",
		.help = "The most that a QP is granted as max_inl_recv.",
		.max = SOFT_MAX_INLINE_RECV,
	},
	[SOFT_SETTING_DIRECT] = {
		.name = "IBV_SOFT_DIRECT",
		.type = VERBS_EXP_SETTING_BOOL,
		.default_value = "yes",
		.takes_effect = "at open",
		.help = "Whether one-sided requests may map a peer's allocated memory.",
	},
	[SOFT_SETTING_PROCESS_VM] = {
		.name = "IBV_SOFT_PROCESS_VM",
		.type = VERBS_EXP_SETTING_BOOL,
		.default_value = "yes",
		.takes_effect = "at open",
		.help = "Whether one-sided requests may use process_vm_readv and process_vm_writev.",
	},
	[SOFT_SETTING_FAULTS] = {
		.name = "IBV_SOFT_FAULTS",
		.type = VERBS_EXP_SETTING_TEXT,
		.default_value = "",
		.takes_effect = "at once",
		.help = "Faults to inject and limits to lower, such as send:3:RETRY_EXC_ERR, recv:3:LOC_PROT_ERR, drop:5%, delay:1+:2ms, rnr:1-3, port_down:1s:50ms, qp_fatal:100, device_fatal:now, max_qp=4, seed=7.",
	},
};

int soft_read_fabric(struct ibv_context *context, uint64_t *fabric_id)
{
	char name[VERBS_MAX_ENV_VAL];
	int error = verbs_exp_read_text(context, &soft_settings[SOFT_SETTING_FABRIC], name,
					sizeof(name));

	/* Only a hash of the name reaches the file system. */
	return error ? error : soft_fabric_id(name, fabric_id);
}

char *soft_trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, " \t\r\n");
}
