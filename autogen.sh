#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Generates the configure script in a checkout.
exec autoreconf --install --force "$(dirname "$0")"
