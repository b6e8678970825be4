# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# The part of the build that lives in tests/tools/.
EXTRA_DIST += tests/tools/harness.sh
