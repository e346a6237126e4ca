# SPDX-License-Identifier: GPL-2.0

ifneq ($(filter x86_64-%,$(MACHINE)),)
HOST_ARCH	:= arch_x86_64
HOST_ARCH_DIR	:= arch/x86
SYSCALL_HEADER_64 := asm/unistd_64.h
SYSCALL_HEADER_32 := asm/unistd_32.h
# Intel's decoder of PT traces is packaged only for x86.
PT_LIBS		:= -lipt
endif

SYSCALL_TABLES	+= 64 32
LIBS		+= -lZydis
