/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Every row that the benchmark measures, with its peer and its target. */
#include "suite.h"

#include <stddef.h>

#define UCX "with=ucx"
#define MEMCPY "with=floor"
#define PROCESS_VM "with=process_vm"
#define SOFT_ROCE "device=rxe0 gid=1"
#define WITHIN(factor) (1 / (factor))

/* ucx_perftest runs in UCX's single-thread mode, so the rows against it say the same. */
#define SINGLE " threads=single"
#define ALLOCATED " memory=allocated"
#define RELAXED ALLOCATED " order=relaxed"

static const struct row targets[] = {
	{ "send-latency", "op=send mode=latency" SINGLE, UCX, 1 },
	{ "send-rate", "op=send list=32" SINGLE, UCX, 2 },
	{ "send-4k", "op=send size=4k list=8" SINGLE, UCX, 1 },
	{ "send-64k", "op=send size=64k" SINGLE, UCX, 2 },
	{ "send-1m", "op=send size=1M" SINGLE, UCX, 2 },
	{ "write-64k", "op=write size=64k", PROCESS_VM, 2 },
	{ "write-1m", "op=write size=1M", PROCESS_VM, 2 },
	{ "read-64k", "op=read size=64k", PROCESS_VM, 2 },
	{ "read-1m", "op=read size=1M", PROCESS_VM, 2 },
	{ "write-latency", "op=write mode=latency", PROCESS_VM, WITHIN(1.25) },
	{ "alloc-write-latency", "op=write mode=latency" ALLOCATED SINGLE, UCX, WITHIN(1.1) },
	{ "alloc-write-rate", "op=write list=32" ALLOCATED SINGLE, UCX, 2 },
	{ "alloc-fadd-rate", "op=fadd list=32" ALLOCATED SINGLE, UCX, 2 },
	{ "alloc-write-64k", "op=write size=64k" ALLOCATED, MEMCPY, 0.75 },
	{ "alloc-write-1m", "op=write size=1M" ALLOCATED, MEMCPY, 0.75 },
	{ "alloc-read-64k", "op=read size=64k" ALLOCATED, MEMCPY, 0.75 },
	{ "alloc-read-1m", "op=read size=1M" ALLOCATED, MEMCPY, 0.75 },
	{ "relaxed-write-64k", "op=write size=64k" RELAXED, MEMCPY, 0.9 },
	{ "relaxed-write-1m", "op=write size=1M" RELAXED, MEMCPY, 0.9 },
	{ "relaxed-read-64k", "op=read size=64k" RELAXED, MEMCPY, 0.9 },
	{ "relaxed-read-1m", "op=read size=1M" RELAXED, MEMCPY, 0.9 },
	{ 0 },
};

#define EXP " post=exp poll=exp"
#define STABLE "post=stable poll=stable"

static const struct row overheads[] = {
	{ "exp-latency", "op=send mode=latency" EXP, STABLE, WITHIN(1.1) },
	{ "exp-rate", "op=send list=32" EXP, STABLE, WITHIN(1.1) },
	{ "dc-latency", "op=send mode=latency transport=dc" EXP, "transport=rc", WITHIN(1.25) },
	{ "dc-rate", "op=send list=32 transport=dc" EXP, "transport=rc", WITHIN(1.25) },
	{ "dc-write-64k", "op=write size=64k transport=dc" EXP, "transport=rc", WITHIN(1.25) },
	{ "dc-alloc-write-rate", "op=write list=32 transport=dc" ALLOCATED EXP, "transport=rc",
	  WITHIN(1.25) },
	{ "fallback-latency", "op=send mode=latency driver_ops=off" EXP, STABLE, NO_TARGET },
	{ "fallback-rate", "op=send list=32 driver_ops=off" EXP, STABLE, NO_TARGET },
	{ "ec-encode-4k", "op=ec-encode size=4k", "with=isal", 0.9 },
	{ "ec-encode-1m", "op=ec-encode size=1M", "with=isal", 0.9 },
	{ "ec-decode-4k", "op=ec-decode size=4k", "with=isal", 0.9 },
	{ "ec-decode-1m", "op=ec-decode size=1M", "with=isal", 0.9 },
	{ "ec-update-4k", "op=ec-update size=4k", "with=isal", 0.9 },
	{ "ec-update-1m", "op=ec-update size=1M", "with=isal", 0.9 },
	{ 0 },
};

static const struct row scale[] = {
	{ "latency-1000-qps", "op=send mode=latency qps=1000", "qps=1", WITHIN(1.25) },
	{ "latency-10000-qps", "op=send mode=latency qps=10000", "qps=1", WITHIN(1.25) },
	{ "bytes-per-qp-1000", "op=qp-bytes qps=1000", NULL, 16384 },
	{ "bytes-per-qp-10000", "op=qp-bytes qps=10000", NULL, 16384 },
	{ "fds-per-qp-1000", "op=qp-fds qps=1000", NULL, 0.02 },
	{ "fds-per-qp-10000", "op=qp-fds qps=10000", NULL, 0.02 },
	{ "maps-per-qp-1000", "op=qp-maps qps=1000", NULL, 0.02 },
	{ "maps-per-qp-10000", "op=qp-maps qps=10000", NULL, 0.02 },
	{ "10000-regions", "op=write list=32 regions=10000", "regions=2", NO_TARGET },
	/* A search would slow with ten times the keys. A table loses only what the caches do. */
	{ "100000-regions", "op=write list=32 regions=100000", "regions=10000", WITHIN(1.5) },
	{ "10000-rules", "op=frames size=64 rules=10000", "rules=10", WITHIN(1.5) },
	{ "all-to-all-3", "op=all-to-all processes=3", "processes=2", 0.25 },
	{ "all-to-all-32", "op=all-to-all processes=32", "processes=2", 0.25 },
	{ "all-to-all-32-4k", "op=all-to-all processes=32 size=4k", "processes=2", 0.25 },
	{ "open", "op=open", NULL, NO_TARGET },
	{ "first-use", "op=first-use", NULL, NO_TARGET },
	{ "connect", "op=connect", NULL, NO_TARGET },
	{ "register", "op=register size=4k", NULL, NO_TARGET },
	{ "idle-wakeups", "op=wakeups", NULL, 0 },
	{ 0 },
};

#define VARIANTS(name, work)                                                                       \
	{                                                                                          \
		name, work, NULL, NO_TARGET                                                        \
	}
#define TRANSPORTS " transport=rc,uc,ud,xrc,dc"
#define POSTS " post=stable,wr,exp,burst"
#define POLLS " poll=stable,ex,exp,family,event"
#define MEMORIES " memory=ordinary,allocated,device,on-demand,indirect"
#define ATOMIC_WIDTHS " size=4,8,16,32"

static const struct row width[] = {
	VARIANTS("transport-latency", "op=send mode=latency" TRANSPORTS),
	VARIANTS("transport-rate", "op=send list=32" TRANSPORTS),
	VARIANTS("transport-4k", "op=send size=4k list=8" TRANSPORTS),
	VARIANTS("transport-1m", "op=send size=1M transport=rc,uc,xrc,dc"),
	VARIANTS("transport-write", "op=write size=64k transport=rc,uc,xrc,dc"),
	VARIANTS("transport-read", "op=read size=64k transport=rc,xrc,dc"),
	VARIANTS("transport-fadd", "op=fadd list=32 transport=rc,xrc,dc"),
	VARIANTS("transport-wr", "op=send list=32 post=wr transport=rc,uc,ud,xrc"),
	VARIANTS("transport-exp", "op=send list=32 post=exp" TRANSPORTS),
	VARIANTS("transport-burst", "op=send list=32 post=burst poll=family transport=rc,uc"),
	VARIANTS("post-latency", "op=send mode=latency" POSTS),
	VARIANTS("post-rate", "op=send list=32" POSTS),
	VARIANTS("post-write", "op=write list=32" ALLOCATED " post=stable,wr,exp"),
	VARIANTS("post-read", "op=read list=32" ALLOCATED " post=stable,wr,exp"),
	VARIANTS("post-cswap", "op=cswap list=32" ALLOCATED " post=stable,wr,exp"),
	VARIANTS("poll-latency", "op=send mode=latency" POLLS),
	VARIANTS("poll-rate", "op=send list=32" POLLS),
	VARIANTS("lists", "op=send list=1,2,8,32"),
	VARIANTS("threads", "op=send threads=safe,single"),
	VARIANTS("op-latency", "mode=latency op=send,write,write-imm,read,fadd,cswap"),
	VARIANTS("op-rate", "list=32 op=send,write,write-imm,read,fadd,cswap"),
	VARIANTS("op-alloc-latency",
		 "mode=latency" ALLOCATED " op=write,write-imm,read,fadd,cswap"),
	VARIANTS("memory-write-rate", "op=write list=32" MEMORIES),
	VARIANTS("memory-write-16k", "op=write size=16k depth=8" MEMORIES),
	VARIANTS("memory-read-16k", "op=read size=16k depth=8" MEMORIES),
	VARIANTS("memory-fadd", "op=fadd list=32" MEMORIES),
	VARIANTS("sge-send", "op=send size=1000 list=8 sge=1,2,7,16"),
	VARIANTS("sge-write", "op=write size=100001 sge=1,2,7,16"),
	VARIANTS("sge-alloc-read", "op=read size=100001" ALLOCATED " sge=1,2,7,16"),
	VARIANTS("unaligned-send", "op=send size=65535 offset=0,1,33,2047"),
	VARIANTS("unaligned-write", "op=write size=65535 offset=0,1,33,2047"),
	VARIANTS("unaligned-alloc", "op=write size=65535" ALLOCATED " offset=0,1,33,2047"),
	VARIANTS("masked-fadd", "op=masked-fadd list=32" ATOMIC_WIDTHS),
	VARIANTS("masked-alloc-fadd", "op=masked-fadd list=32" ALLOCATED ATOMIC_WIDTHS),
	VARIANTS("masked-alloc-cswap", "op=masked-cswap list=32" ALLOCATED ATOMIC_WIDTHS),
	VARIANTS("umr-fill", "op=fill list=1,32"),
	VARIANTS("cross-channel", "mode=latency op=send,relay"),
	VARIANTS("raw-frames", "op=frames size=64,1500,9000"),
	VARIANTS("rss", "op=frames size=64 rules=1000 queues=1,2,16"),
	VARIANTS("tags-eager", "op=tagged size=8,4k,64k"),
	VARIANTS("tags-rendezvous", "op=rendezvous size=4k,64k,1M"),
	VARIANTS("peer-direct", "op=peer-direct mode=latency size=8,64k"),
	VARIANTS("no-vm-latency", "op=write mode=latency process_vm=on,off"),
	VARIANTS("no-vm-write", "op=write size=1M process_vm=on,off"),
	VARIANTS("no-vm-busy-write", "op=write size=1M target=spinning process_vm=on,off"),
	VARIANTS("no-vm-busy-read", "op=read size=1M target=spinning process_vm=on,off"),
	VARIANTS("no-direct-write", "op=write size=64k" ALLOCATED " direct=on,off"),
	{ 0 },
};

/* No step between neighbouring sizes may cost more than twice what the bytes explain. */
#define CURVE(name, work)                                                                          \
	{                                                                                          \
		name, work " size=all", NULL, 2                                                    \
	}

static const struct row sizes[] = {
	CURVE("send", "op=send"),
	CURVE("ping-pong", "op=send mode=latency"),
	CURVE("dc-send", "op=send transport=dc"),
	CURVE("write", "op=write"),
	CURVE("read", "op=read"),
	CURVE("alloc-write", "op=write" ALLOCATED),
	CURVE("alloc-read", "op=read" ALLOCATED),
	{ 0 },
};

static const struct row soft_roce[] = {
	{ "rxe-send-latency", "with=perftest op=send mode=latency", SOFT_ROCE, 10 },
	{ "rxe-send-rate", "with=perftest op=send", SOFT_ROCE, 10 },
	{ "rxe-write-64k", "with=perftest op=write size=64k", SOFT_ROCE, 10 },
	{ "rxe-open", "op=open", SOFT_ROCE, 1 },
	{ "rxe-first-use", "op=first-use", SOFT_ROCE, NO_TARGET },
	{ "rxe-connect", "op=connect", SOFT_ROCE, 1 },
	{ "rxe-register", "op=register size=4k", SOFT_ROCE, 1 },
	{ "rxe-detours", "op=detours " SOFT_ROCE, NULL, 0 },
	{ 0 },
};

const struct section sections[] = {
	{ "targets", "Against UCX and the machine", LAYOUT_TARGETS, true, false, targets },
	{ "overheads", "Exp verbs, DC and fallbacks", LAYOUT_TARGETS, false, false, overheads },
	{ "scale", "Scale", LAYOUT_TARGETS, false, false, scale },
	{ "width", "Transports, interfaces and features", LAYOUT_VARIANTS, false, false, width },
	{ "sizes", "From 1 byte to 256 MiB", LAYOUT_CURVES, false, false, sizes },
	{ "soft-roce", "Against Soft-RoCE", LAYOUT_TARGETS, false, true, soft_roce },
	{ 0 },
};
