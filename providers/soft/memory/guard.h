/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Stores to another process's memory that cannot come after it has taken the memory back.
 *
 * Each is a restartable sequence: compare the owner's epoch, then store. If the thread loses its
 * CPU in between, the kernel sends it back to the comparison. The store is the sequence's last
 * instruction, so it happens once or not at all. Where this is not available, rings do the work.
 */
#ifndef SOFT_MEMORY_GUARD_H
#define SOFT_MEMORY_GUARD_H

#include "base/util.h"

struct soft_guard {
	const _Atomic uint64_t *epoch;
	uint64_t expected;
};

typedef uint8_t soft_bytes16 __attribute__((vector_size(16)));
typedef uint8_t soft_bytes32 __attribute__((vector_size(32)));

#if defined(__x86_64__) && __has_include(<sys/rseq.h>)
#include <sys/rseq.h>

/* Whether the kernel restarts sequences for the calling thread. */
static inline bool soft_guard_is_available(void)
{
	const struct rseq *area = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);

	return (int32_t)area->cpu_id >= 0;
}

/* clang-format off */
#define SOFT_GUARDED(commit, revoked)                                                              \
	".pushsection __rseq_cs, \"aw\"\n"                                                         \
	".balign 32\n"                                                                             \
	"3: .long 0, 0\n"                                                                          \
	".quad 1f, 2f - 1f, 4f\n"                                                                  \
	".popsection\n"                                                                            \
	"0: leaq 3b(%%rip), %%r11\n"                                                               \
	"movq %%r11, %%fs:8(%[area])\n"                                                            \
	"1: cmpq %[expected], %[epoch]\n"                                                          \
	"jne " revoked "\n"                                                                        \
	commit "\n"                                                                                \
	"2:\n"                                                                                     \
	".pushsection __rseq_failure, \"ax\"\n"                                                    \
	".byte 0x0f, 0xb9, 0x3d\n"                                                                 \
	".long %c[signature]\n"                                                                    \
	"4: jmp 0b\n"                                                                              \
	".popsection\n"

#define SOFT_GUARD_OPERANDS(guard)                                                                 \
	[area] "r"(__rseq_offset), [signature] "i"(RSEQ_SIG),                                      \
	[expected] "r"((guard)->expected), [epoch] "m"(*(const uint64_t *)(guard)->epoch)

/* The registers count its progress, so an interrupted copy goes on from exactly where it was. */
#define soft_guarded_string_copy(guard, target, source, left)                                      \
	__asm__ volatile(SOFT_GUARDED("rep movsb", "2f")                                           \
		: "+D"(target), "+S"(source), "+c"(left) : SOFT_GUARD_OPERANDS(guard)              \
		: "r11", "cc", "memory")

/* These jump to the caller's label "revoked" if the epoch has moved on. */
#define soft_guarded_store(guard, instruction, constraint, target, value)                          \
	__asm__ volatile goto(SOFT_GUARDED(instruction " %[in], %[out]", "%l[revoked]")            \
		: : SOFT_GUARD_OPERANDS(guard), [in] constraint(value),                            \
		    [out] "m"(*(const char *)(target))                                             \
		: "r11", "cc", "memory" : revoked)

#define soft_guarded_fetch_add(guard, target, value)                                               \
	__asm__ volatile goto(SOFT_GUARDED("lock xadd %[in], (%[out])", "%l[revoked]")             \
		: [in] "+r"(value) : SOFT_GUARD_OPERANDS(guard), [out] "r"(target)                 \
		: "r11", "cc", "memory" : revoked)

/* Leaves what it found in @seen. */
#define soft_guarded_compare_swap(guard, target, seen, value)                                      \
	__asm__ volatile goto(SOFT_GUARDED("lock cmpxchg %[in], (%[out])", "%l[revoked]")          \
		: "+a"(seen) : SOFT_GUARD_OPERANDS(guard), [in] "r"(value), [out] "r"(target)      \
		: "r11", "cc", "memory" : revoked)

#define soft_guarded_compare_swap16(guard, target, seen, value)                                    \
	__asm__ volatile goto(SOFT_GUARDED("lock cmpxchg16b (%[out])", "%l[revoked]")              \
		: "+a"((seen)[0]), "+d"((seen)[1])                                                 \
		: SOFT_GUARD_OPERANDS(guard), "b"((value)[0]), "c"((value)[1]), [out] "r"(target)  \
		: "r11", "cc", "memory" : revoked)
/* clang-format on */

#else

static inline bool soft_guard_is_available(void)
{
	return false;
}

#define soft_guarded_string_copy(...) ((void)0)
#define soft_guarded_store(...) goto revoked
#define soft_guarded_fetch_add(...) goto revoked
#define soft_guarded_compare_swap(...) goto revoked
#define soft_guarded_compare_swap16(...) goto revoked

#endif

#endif
