// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the runtime's variables and the members of its structures without symbols or DWARF.
 * The runtime's functions still have names, and their code has the addresses of what they
 * use. One of those is the description of the type g, which names each member for reflection.
 */
#include "stack/runtime/go/go.h"
#include "symbols/contents.h"

#define WORD			sizeof(u64)
#define MAX_FUNCTION_SIZE	16384UL

/* In the description of a type. */
#define TYPE_KIND		23
#define KIND_MASK		31
#define KIND_POINTER		22
#define KIND_STRUCT		25
#define TYPE_POINTEE		48
#define TYPE_MEMBERS		56
#define MAX_MEMBERS		256

struct go_member_type {
	u64 name, type, offset;
};

struct go_operands {
	u64 *addresses;
	size_t count;
};

/* From the start of g, or from where g.m points. */
static const char * const paths[NR_GO_FIELDS][2] = {
	[G_THREAD]		= { "m" },
	[G_SAVED_SP]		= { "sched", "sp" },
	[G_SAVED_PC]		= { "sched", "pc" },
	[G_SAVED_LINK]		= { "sched", "lr" },
	[G_SYSCALL_SP]		= { "syscallsp" },
	[G_SYSCALL_PC]		= { "syscallpc" },
	[G_OUTERMOST_SP]	= { "stktopsp" },
	[G_STATUS]		= { "atomicstatus" },
	[G_ID]			= { "goid" },
	[G_WAIT_REASON]		= { "waitreason" },
	[G_START_PC]		= { "startpc" },
	[M_TID]			= { "m", "procid" },
	[M_GOROUTINE]		= { "m", "curg" },
};

/*
 * The words that a function @loads, or else all addresses that it uses. Other bytes may look
 * like such an instruction, so each address is only a candidate.
 */
static void add_operands(struct go *go, const char *name, bool loads, struct go_operands *found)
{
	struct code code = { .arch = go->table->arch };
	struct go_function function;
	struct bytes bytes;

	if (!go_function_named(go->table, name, &function))
		return;
	bytes = dso_bytes_at(go->process->file, function.entry);
	code.bytes = bytes.at;
	code.size = min_u64(bytes.left, min_u64(function.size, MAX_FUNCTION_SIZE));
	for (u64 at = 0; at < code.size; at += code.arch->instruction_alignment) {
		struct data_use use = code.arch->data_use(&code, at, function.entry + at);

		for (u64 i = 0; use.address && i < (loads ? use.nr_loaded : 1); i++)
			*array_add(found->addresses, found->count) =
				go->process->bias + use.address + i * WORD;
	}
}

/* The one operand that passes the test; else 0. */
static u64 only_operand(struct go *go, struct go_operands *operands,
			bool (*test)(struct go *go, const struct go_operands *all, u64 address))
{
	bool is_unique = true;
	u64 found = 0;

	for (size_t i = 0; i < operands->count; i++) {
		remote_begin(go->memory, go->memory->allowance);
		if (!test(go, operands, operands->addresses[i]) || go->memory->failed)
			continue;
		is_unique &= !found || found == operands->addresses[i];
		found = operands->addresses[i];
	}
	remote_begin(go->memory, go->memory->allowance);
	free(operands->addresses);
	return is_unique ? found : 0;
}

char *go_string(struct go *go, u64 address)
{
	return remote_utf8(go->memory, remote_u64(go->memory, address),
			   remote_u64(go->memory, address + WORD));
}

static bool has_operand(const struct go_operands *operands, u64 address)
{
	for (size_t i = 0; i < operands->count; i++)
		if (operands->addresses[i] == address)
			return true;
	return false;
}

/* To append to a slice, a function loads its pointer, length and capacity. */
static bool is_slice(struct go *go __maybe_unused, const struct go_operands *loads, u64 address)
{
	return has_operand(loads, address + WORD) && has_operand(loads, address + 2 * WORD);
}

/* The first reason is "", and the second has been the same in each version. */
static bool is_wait_reasons(struct go *go, const struct go_operands *all __maybe_unused, u64 array)
{
	char *second = go_string(go, array + 2 * WORD);
	bool found = !remote_u64(go->memory, array + WORD) && !strcmp(second, "GC assist marking");

	free(second);
	return found;
}

static bool is_kind(struct go *go, u64 type, u8 kind)
{
	return (remote_u8(go->memory, type + TYPE_KIND) & KIND_MASK) == kind;
}

/* Fails the walk if the structure has no such member. A name has flags, a length and the text. */
static struct go_member_type find_member(struct go *go, u64 type, const char *name)
{
	u64 members = remote_u64(go->memory, type + TYPE_MEMBERS);
	u64 count = remote_u64(go->memory, type + TYPE_MEMBERS + WORD);
	struct go_member_type member = { };
	bool found = false;

	remote_expect(go->memory, is_kind(go, type, KIND_STRUCT) && count <= MAX_MEMBERS);
	for (u64 i = 0; i < count && !found && !go->memory->failed; i++) {
		char *text;

		remote_read(go->memory, members + i * sizeof(member), &member, sizeof(member));
		text = remote_utf8(go->memory, member.name + 2,
				   remote_u8(go->memory, member.name + 1));
		found = !strcmp(text, name);
		free(text);
	}
	remote_expect(go->memory, found);
	return member;
}

static u64 find_offset(struct go *go, u64 type, const char * const path[2])
{
	struct go_member_type outer = find_member(go, type, path[0]);

	if (!path[1])
		return outer.offset;
	if (!is_kind(go, outer.type, KIND_POINTER))
		return outer.offset + find_member(go, outer.type, path[1]).offset;
	return find_member(go, remote_u64(go->memory, outer.type + TYPE_POINTEE), path[1]).offset;
}

static bool is_type_of_g(struct go *go, const struct go_operands *all __maybe_unused, u64 type)
{
	return find_offset(go, type, paths[G_ID]);
}

bool go_find_layout(struct go *go)
{
	struct go_operands loads = { }, arrays = { }, types = { };
	u64 type;

	add_operands(go, "runtime.allgadd", true, &loads);
	go->goroutines = only_operand(go, &loads, is_slice);
	/* The first may have been inlined into the second. */
	add_operands(go, "runtime.waitReason.String", false, &arrays);
	add_operands(go, "runtime.goroutineheader", false, &arrays);
	go->wait_reasons = only_operand(go, &arrays, is_wait_reasons);
	add_operands(go, "runtime.malg", false, &types);
	type = only_operand(go, &types, is_type_of_g);
	for (size_t field = 0; field < NR_GO_FIELDS; field++)
		go->offsets[field] = find_offset(go, type, paths[field]);
	return go->goroutines && go->wait_reasons && !go->memory->failed;
}
