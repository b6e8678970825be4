# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Builds the plug-in and its client against the installed package, as a vendor would.
CFLAGS ?= -O2 -g -Wall -Wextra
VERBS_FLAGS = $(shell pkg-config --cflags --libs libibverbs-exp)

all: meter.so metered_writes

meter.so: meter.c meter.h
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -fPIC -o $@ $< $(VERBS_FLAGS)

metered_writes: metered_writes.c meter.h
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $< $(VERBS_FLAGS)

clean:
	rm -f meter.so metered_writes

.PHONY: all clean
