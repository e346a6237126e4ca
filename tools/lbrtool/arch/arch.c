// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "arch/arch.h"
#include "util/bytes.h"

static const struct arch * const arches[] = {
	&arch_x86_64,
	&arch_i386,
	&arch_arm64,
};

const struct arch *arch_find(unsigned int elf_machine, unsigned int word_size)
{
	for (size_t i = 0; i < ARRAY_SIZE(arches); i++)
		if (arches[i]->elf_machine == elf_machine && arches[i]->word_size == word_size)
			return arches[i];
	return NULL;
}

const struct arch *arch_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(arches); i++)
		if (!strcmp(arches[i]->name, name))
			return arches[i];
	return NULL;
}

const struct arch *arch_host(void)
{
	return &HOST_ARCH;
}

unsigned int arch_column_of(const struct arch *arch, unsigned int reg)
{
	const u8 *found = memchr(arch->dwarf.registers, (int)reg, arch->dwarf.count);

	return found - arch->dwarf.registers;
}

unsigned int arch_return_column(const struct arch *arch)
{
	return arch_column_of(arch, __builtin_ctzl(arch->link_register ?: BIT(REGISTER_IP)));
}

void arch_load_registers(const struct arch *arch, const struct register_map *map, const void *data,
			 struct registers *registers)
{
	const u8 *word = data;

	for (size_t i = 0; i < map->count; i++, word += arch->word_size)
		if (map->registers[i] != NO_REGISTER)
			registers_set(registers, map->registers[i],
				      load_number(word, arch->word_size));
}

u64 arch_perf_regs_mask(const struct arch *arch)
{
	u64 mask = 0;

	for (size_t i = 0; i < arch->perf_regs.count; i++)
		if (arch->perf_regs.registers[i] != NO_REGISTER)
			mask |= BIT(i);
	return mask;
}

void arch_load_perf_regs(const struct arch *arch, u64 mask, const u64 *values,
			 struct registers *registers)
{
	for (size_t i = 0; i < arch->perf_regs.count; i++) {
		if (!(mask & BIT(i)))
			continue;
		if (arch->perf_regs.registers[i] != NO_REGISTER)
			registers_set(registers, arch->perf_regs.registers[i], *values);
		values++;
	}
}
