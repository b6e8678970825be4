# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# The manual, installed with its layout so that its links work, and the tests that keep it true.
nobase_dist_doc_DATA = CONTRIBUTING.md README.md docs/architecture.md docs/performance.md docs/performance.svg \
	docs/porting.md docs/providers.md docs/settings.md docs/testing-your-code.md

dist_check_SCRIPTS += tests/docs/check
TESTS += tests/docs/check
EXTRA_DIST += docs/settings-page tests/docs/assumed.h

.PHONY: settings-page
settings-page: ibv_exp_info
	$(srcdir)/docs/settings-page ./ibv_exp_info $(srcdir)/docs/settings.md >settings.md.new
	mv settings.md.new $(srcdir)/docs/settings.md
