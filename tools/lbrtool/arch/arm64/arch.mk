# SPDX-License-Identifier: GPL-2.0

ifneq ($(filter aarch64-%,$(MACHINE)),)
HOST_ARCH	:= arch_arm64
HOST_ARCH_DIR	:= arch/arm64
SYSCALL_HEADER_arm64 := asm/unistd.h
endif

SYSCALL_TABLES	+= arm64
