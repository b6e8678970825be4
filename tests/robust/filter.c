/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The filter of filter.h. */
#include "filter.h"

#include <linux/filter.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "rig.h"

enum {
	MAX_CALLS = 64
};

int filter_calls(const int *calls, int count, uint32_t action)
{
	struct sock_filter code[MAX_CALLS + 3] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	};
	long result;

	expect(count <= MAX_CALLS);
	for (int i = 0; i < count; i++)
		code[1 + i] =
			(struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, calls[i], count - i, 0);
	code[count + 1] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
	code[count + 2] = (struct sock_filter)BPF_STMT(BPF_RET, action);
	expect_ok(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
			 action == SECCOMP_RET_USER_NOTIF ? SECCOMP_FILTER_FLAG_NEW_LISTENER : 0,
			 &(struct sock_fprog){ count + 3, code });
	if (result < 0)
		skip_test("the kernel refuses the seccomp filter");
	return (int)result;
}
