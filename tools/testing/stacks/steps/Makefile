# SPDX-License-Identifier: GPL-2.0
# The kernel's prover as a user program:  make KERNEL_SRC=TREE OUTPUT=DIRECTORY

ROOT := $(abspath ../../../..)
PROVER := $(ROOT)/arch/x86/events/lbr_stack/steps
X86 := $(KERNEL_SRC)/tools/arch/x86
# kernel-shim.h stands for these.
EMPTY := $(addprefix $(OUTPUT)/,linux/minmax.h linux/limits.h linux/unaligned.h asm/page_types.h)

FLAGS := -D_GNU_SOURCE -include $(CURDIR)/kernel-shim.h -I$(PROVER) -I$(ROOT)/include -I$(OUTPUT)
FLAGS += -isystem $(KERNEL_SRC)/tools/include -isystem $(X86)/include -Wno-unused-parameter

$(OUTPUT)/check-steps: $(wildcard *.[ch] $(PROVER)/*) $(OUTPUT)/insn.o $(OUTPUT)/inat.o | $(EMPTY)
	$(CC) -O2 -g -Wall -Wextra -Wno-sign-compare -Wno-missing-field-initializers $(FLAGS) \
		$(CFLAGS) -o $@ $(filter %.c %.o,$^) -ldw -lelf

$(OUTPUT)/%.o: $(X86)/lib/%.c $(OUTPUT)/inat-tables.c
	$(CC) -O2 -g -I$(OUTPUT) -I$(KERNEL_SRC)/tools/include -c -o $@ $<

$(OUTPUT)/inat-tables.c:
	awk -f $(X86)/tools/gen-insn-attr-x86.awk $(X86)/lib/x86-opcode-map.txt >$@

$(EMPTY):
	mkdir -p $(@D) && touch $@

.PHONY: flags
flags: $(EMPTY)
	@echo $(FLAGS)
