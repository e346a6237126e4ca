# SPDX-License-Identifier: GPL-2.0
#
# make [O=DIR] [all | tests | check | install | flags | clean]
#
# Every C file in the folders of LAYERS, but *.bpf.c, is part of the tool, and
# every tests/*.c is a Check program. A *.mk file may add to CPPFLAGS_TOOL, LIBS
# and GENERATED (made before any object).

# A folder includes only those before it; scripts/check-layers reads this line.
LAYERS	:= util model arch host symbols stack perfdata source analysis view cmd

PREFIX	?= /usr/local
CFLAGS	?= -O2 -g
OUT	:= $(or $(O),build)
TOOL	:= $(if $(O),$(O)/)lbrtool
Q	:= $(if $(V),,@)

WARNINGS	:= -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes
CPPFLAGS_TOOL	:= -std=gnu11 -D_GNU_SOURCE -iquote $(CURDIR) -iquote $(abspath $(OUT)) \
		   -iquote $(abspath ../../include/uapi)
LIBS		:= -ldw -lelf -liberty -lncursesw -ltinfo -lzstd -lz -pthread
GENERATED	:=
MACHINE		:= $(shell $(CC) -dumpmachine)

all: $(TOOL)

include $(wildcard arch/*/arch.mk)
ifeq ($(HOST_ARCH),)
$(error lbrtool runs on x86-64 and arm64, and $(CC) builds for '$(MACHINE)')
endif
# "user-regs.h" is that of the machine that we build for.
CPPFLAGS_TOOL += -DHOST_ARCH=$(HOST_ARCH) -iquote $(abspath $(HOST_ARCH_DIR))
LIBS += $(PT_LIBS)

PT_MISSING := source/file/branches/pt_missing.c
ALL_SRCS := $(sort $(shell find $(LAYERS) -name '*.c'))
SRCS	:= $(filter-out %.bpf.c cmd/main.c $(if $(PT_LIBS),$(PT_MISSING),%/pt.c),$(ALL_SRCS))
TESTS	:= $(patsubst %.c,$(OUT)/%,$(wildcard tests/*.c))

include $(wildcard *.mk)

OBJS	:= $(patsubst %.c,$(OUT)/%.o,$(SRCS))
LIBRARY	:= $(OUT)/liblbrtool.a

$(OUT)/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CPPFLAGS_TOOL) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(LIBRARY): $(OBJS)
	$(Q)$(RM) $@ && $(AR) qcs $@ $^

# Renamed into place, so that a running copy is never overwritten.
$(TOOL): $(OUT)/cmd/main.o $(LIBRARY)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $(OUT)/lbrtool.new $^ $(LIBS) && mv $(OUT)/lbrtool.new $@

$(TESTS): %: %.o $(LIBRARY)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) $(shell pkg-config --libs check)

# For the suites and the benchmark.
$(OUT)/make-recording: $(OUT)/tests/programs/make-recording.o $(LIBRARY)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

# The assembler includes these (PAGE_ASSET), so the compiler does not list them.
$(patsubst %.c,$(OUT)/%.o,$(shell grep -l '^PAGE_ASSET' view/*.c)): $(wildcard view/page/*)

tests: $(TESTS)

# ONLY=NAME runs tests/NAME.c alone.
check: $(if $(ONLY),$(OUT)/tests/$(ONLY),$(TESTS))
	$(Q)export LBRTOOL_NO_BPF=1; status=0; for test in $^; do $$test || status=1; done; exit $$status

install: $(TOOL)
	install -D -m 755 $(TOOL) $(DESTDIR)$(PREFIX)/bin/lbrtool
	install -D -m 644 lbrtool.1 $(DESTDIR)$(PREFIX)/share/man/man1/lbrtool.1
	install -D -m 644 lbrtool.bash $(DESTDIR)$(PREFIX)/share/bash-completion/completions/lbrtool
	sed 's|@PREFIX@|$(PREFIX)|' lbrtool-keep.service >$(OUT)/lbrtool-keep.service
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/lib/systemd/system $(OUT)/lbrtool-keep.service

# The compiler flags, for clang-tidy.
flags: $(GENERATED)
	@echo $(CPPFLAGS_TOOL)

# The directory that O names is the user's, and may hold anything.
clean:
	$(Q)$(RM) $(TOOL) $(LIBRARY) $(TESTS) $(GENERATED) \
		$(foreach object,$(OBJS) $(BPF_OBJS) $(OUT)/cmd/main.o $(TESTS:=.o),$(object:.o=.[od]))
	$(if $(O),,$(Q)$(RM) -r build)

.PHONY: all tests check install flags clean
.DELETE_ON_ERROR:

-include $(OBJS:.o=.d) $(OUT)/cmd/main.d $(TESTS:=.d) $(OUT)/tests/programs/make-recording.d
