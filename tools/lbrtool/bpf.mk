# SPDX-License-Identifier: GPL-2.0
#
# Each NAME.bpf.c becomes the skeleton "NAME.skel.h". Nothing is read from the
# running kernel: host/bpf-types.h has the types, and libbpf relocates them.

CLANG		?= clang
BPFTOOL		?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)

SYSROOT		:= $(patsubst --sysroot=%,%,$(filter --sysroot=%,$(CC)))

# For <asm/types.h>, which Debian keeps in a directory for each architecture.
BPF_CPPFLAGS	:= -target bpf -mcpu=v3 -std=gnu11 -iquote $(CURDIR) \
		   -iquote $(abspath $(HOST_ARCH_DIR)) -iquote $(abspath ../../include/uapi) \
		   -idirafter $(SYSROOT)/usr/include/$(shell $(CC) -print-multiarch)
BPF_OBJS	:= $(patsubst %.c,$(OUT)/%.o,$(filter %.bpf.c,$(ALL_SRCS)))

LIBS		+= -lbpf
# As a system header, since bpftool's code is not ours to warn about.
CPPFLAGS_TOOL	+= -isystem $(abspath $(OUT))/skeletons
GENERATED	+= $(patsubst %.bpf.o,$(OUT)/skeletons/%.skel.h,$(notdir $(BPF_OBJS)))

# Linking drops the DWARF, and keeps the BTF.
$(BPF_OBJS): $(OUT)/%.o: %.c
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_CPPFLAGS) -Wall -Wextra -Werror -O2 -g -MMD -MP -MT $@ -MF $(@:.o=.d) \
		-c -o $@.dwarf $<
	$(Q)$(BPFTOOL) gen object $@ $@.dwarf

$(OUT)/skeletons/%.skel.h: $(BPF_OBJS)
	@mkdir -p $(@D)
	$(Q)$(BPFTOOL) gen skeleton $(filter %/$*.bpf.o,$^) name $*_bpf >$@

# -MMD leaves system headers out.
$(patsubst %.c,$(OUT)/%.o,$(shell grep -l -E 'skel\.h|bpf/(program|places|sums)\.h' $(SRCS))): $(GENERATED)

bpf-flags:
	@echo $(BPF_CPPFLAGS)

.PHONY: bpf-flags

-include $(BPF_OBJS:.o=.d)
