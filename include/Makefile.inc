# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# The application headers. They install under a directory of their own, and so shadow nothing.
apidir = $(pkgincludedir)/infiniband
api_HEADERS = \
	include/infiniband/arch.h \
	include/infiniband/driver.h \
	include/infiniband/peer_ops.h \
	include/infiniband/verbs.h \
	include/infiniband/verbs_exp.h

apifamilydir = $(apidir)/exp
apifamily_HEADERS = \
	include/infiniband/exp/ah.h \
	include/infiniband/exp/caps.h \
	include/infiniband/exp/clock.h \
	include/infiniband/exp/context.h \
	include/infiniband/exp/cq.h \
	include/infiniband/exp/dc.h \
	include/infiniband/exp/device.h \
	include/infiniband/exp/dm.h \
	include/infiniband/exp/ec.h \
	include/infiniband/exp/flow.h \
	include/infiniband/exp/intf.h \
	include/infiniband/exp/mr.h \
	include/infiniband/exp/mw.h \
	include/infiniband/exp/qp.h \
	include/infiniband/exp/query.h \
	include/infiniband/exp/res_domain.h \
	include/infiniband/exp/send.h \
	include/infiniband/exp/slots.h \
	include/infiniband/exp/srq.h \
	include/infiniband/exp/stock.h \
	include/infiniband/exp/task.h \
	include/infiniband/exp/umr.h \
	include/infiniband/exp/wc.h \
	include/infiniband/exp/wq.h
