# SPDX-License-Identifier: GPL-2.0
# The puppet has no C library, so the 32-bit one needs no 32-bit libraries.

TEST_GEN_FILES += puppet64 puppet32

PUPPET_FLAGS := -O2 -g -Wall -Wextra -ffreestanding -nostdlib -mgeneral-regs-only -mno-red-zone
PUPPET_FLAGS += -fno-stack-protector -fcf-protection=none -fomit-frame-pointer
PUPPET_FLAGS += -fno-asynchronous-unwind-tables -fno-ipa-icf -fno-jump-tables
PUPPET_FLAGS += -idirafter /usr/include/$(shell $(CC) -print-multiarch)
PUPPET_FLAGS += $(KERNEL_HEADERS) $(USERCFLAGS)

$(OUTPUT)/puppet64: PUPPET_FLAGS += -fPIE -static-pie
$(OUTPUT)/puppet32: PUPPET_FLAGS += -m32 -fno-pie -static
$(OUTPUT)/puppet64 $(OUTPUT)/puppet32: $(wildcard puppet/*) puppet.mk
	$(call msg,CC,,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(PUPPET_FLAGS) $(filter %.c %.S,$^) -o $@
