/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The software device's settings. */
#include "verbs/settings.h"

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
};

int soft_read_fabric(struct ibv_context *context, uint64_t *fabric_id)
{
	char name[VERBS_MAX_ENV_VAL];
	int error = verbs_exp_read_text(context, &soft_settings[SOFT_SETTING_FABRIC], name,
					sizeof(name));

	/* Only a hash of the name reaches the file system. */
	if (!error)
		*fabric_id = soft_fabric_id(name);
	return error;
}
