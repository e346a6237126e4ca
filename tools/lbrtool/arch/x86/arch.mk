# SPDX-License-Identifier: GPL-2.0

ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
HOST_ARCH	:= arch_x86_64
HOST_ARCH_DIR	:= arch/x86
endif

LIBS += -lZydis

# The names of system calls, as array initializers, from the kernel's headers.

GENERATED += $(OUT)/syscalls_64.h $(OUT)/syscalls_32.h

$(OUT)/syscalls_%.h:
	@mkdir -p $(@D)
	$(Q)$(CC) -E -dM -include asm/unistd_$*.h - </dev/null | \
		sed -n 's/^#define __NR_\([a-z0-9_]*\) \([0-9]*\)$$/[\2] = "\1",/p' >$@
