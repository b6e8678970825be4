# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# A manual page for each family of verbs, installed with a link for each further verb.

verb_pages = \
	man/ibv_exp_alloc_dm.3 \
	man/ibv_exp_alloc_ec_calc.3 \
	man/ibv_exp_bind_mw.3 \
	man/ibv_exp_create_cq.3 \
	man/ibv_exp_create_dct.3 \
	man/ibv_exp_create_flow.3 \
	man/ibv_exp_create_mr.3 \
	man/ibv_exp_create_qp.3 \
	man/ibv_exp_create_res_domain.3 \
	man/ibv_exp_create_srq.3 \
	man/ibv_exp_create_wq.3 \
	man/ibv_exp_get_device_list.3 \
	man/ibv_exp_peer_commit_qp.3 \
	man/ibv_exp_post_send.3 \
	man/ibv_exp_post_task.3 \
	man/ibv_exp_query_device.3 \
	man/ibv_exp_query_intf.3 \
	man/ibv_exp_query_values.3 \
	man/ibv_exp_reg_mr.3 \
	man/ibv_exp_setenv.3
dist_man_MANS += $(verb_pages) man/libibverbs-exp.7 man/ibv_soft.7 \
	man/ibv_soft_ethernet.7 man/ibv_soft_tags.7

list_aliases = (cd '$(srcdir)' && man/page-names $(verb_pages)) | awk '$$1 != $$2'

INSTALL_DATA_HOOKS += install-page-aliases
install-page-aliases:
	$(list_aliases) | while read -r alias page; do \
		ln -sf "$$page" '$(DESTDIR)$(mandir)/man3/'"$$alias" || exit; \
	done

UNINSTALL_HOOKS += uninstall-page-aliases
uninstall-page-aliases:
	$(list_aliases) | while read -r alias page; do rm -f '$(DESTDIR)$(mandir)/man3/'"$$alias"; done
.PHONY: install-page-aliases uninstall-page-aliases

EXTRA_DIST += man/page-names
dist_check_SCRIPTS += man/complete.sh
TESTS += man/complete.sh
