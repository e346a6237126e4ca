// SPDX-License-Identifier: GPL-2.0
/* The symbol tables, the unwinder and the check of frames, tried on this very process. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "stack/unwind.h"
#include "symbols/code.h"
#include "tests/own_space.h"
#include "tests/unit.h"
#include "view/view.h"

/* Code with a known frame at each label, and no CFI. */
asm(".macro function name\n.type \\name, @function\n\\name:\n.endm\n"
	".text\n"
	"function fixed; push %rbp; mov %rsp, %rbp; push %rbx; sub $40, %rsp\n"
	"  test %edi, %edi; je 1f; push $1; fixed_with_argument: call *%rsi; add $8, %rsp\n"
	"1: fixed_call: call getppid@plt; leave; ret; .size fixed, . - fixed\n"
	"function grows; push %rbp; mov %rsp, %rbp; test %edi, %edi; je 1f; sub %rdi, %rsp\n"
	"1: grows_call: call jumps; leave; ret; .size grows, . - grows\n"
	"function jumps; jmp fixed; .size jumps, . - jumps\n");
#define LABEL(name) ({ void *address; asm("lea " #name "(%%rip), %0" : "=r"(address)); address; })

static struct address_space space;

static struct frame frame_at(const void *address)
{
	struct frame frame = { .address = (uintptr_t)address, .origin = ORIGIN_LBR };

	if (!space.nr_mappings)
		space = own_space();
	space_resolve(&space, &frame);
	return frame;
}

static struct frame call_at(const void *address)
{
	struct frame frame = frame_at(address);
	struct instruction call;

	ck_assert(dso_decode_branch(frame.dso, frame.offset, &call));
	frame.kind = FRAME_CALL;
	if (call.kind == BRANCH_CALL)
		frame.target = frame.address + call.length + call.displacement;
	return frame;
}

static const char *name_at(const void *address)
{
	struct frame frame = frame_at(address);

	return frame_symbol(&frame) ? frame_symbol(&frame)->name : "";
}

TEST(mappings_replace_what_they_overlap)
{
	unsigned int seed = 1;
	u64 offset_of[64] = { };

	for (u64 round = 1; round < 2000; round++) {
		u64 start = rand_r(&seed) % 64, end = min_u64(start + rand_r(&seed) % 9, 64);

		space_map(&space, &(struct mapping){ start, end, round << 8, NULL });
		for (u64 at = 0; at < 64; at++) {
			const struct mapping *found = space_find(&space, at);

			if (at >= start && at < end)
				offset_of[at] = (round << 8) + at - start;
			if (offset_of[at] != (found ? found->offset + at - found->start : 0))
				ck_abort_msg("address %lu is wrong in round %lu", at, round);
		}
	}
	space_clear(&space);
}

TEST(names_the_plt_and_the_vdso)
{
	void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);

	ck_assert_str_eq(name_at((void *)call_at(LABEL(fixed_call)).target), "getppid@plt");
	ck_assert_str_eq(name_at(dlsym(vdso, "__vdso_getcpu")), "getcpu");
}

TEST(another_build_gives_no_name)
{
	struct frame frame = frame_at(LABEL(fixed));
	struct dso_id id = { .path = dso_path(frame.dso), .build_id = { 1 }, .build_id_size = 2 };

	ck_assert_ptr_nonnull(dso_symbol(frame.dso, frame.offset));
	ck_assert_ptr_null(dso_symbol(dso_get(&id), frame.offset));
	ck_assert_str_eq(dso_build_id(dso_get(&id)), "0100");
}

TEST(sees_tail_calls)
{
	struct frame callee = frame_at(LABEL(fixed_call)), left;
	struct frame caller = call_at(LABEL(grows_call));

	ck_assert(frame_tail_call(&caller, &callee, &left));
	ck_assert_str_eq(frame_symbol(&left)->name, "jumps");
	caller = call_at(LABEL(fixed_call));
	ck_assert(!frame_tail_call(&caller, &callee, &left));
}

TEST(threads_that_left_different_functions_are_not_grouped)
{
	struct frame callee = frame_at(LABEL(fixed_call));
	struct frame caller = call_at(LABEL(fixed_with_argument));
	struct frame frames[2][2] = { { callee, caller }, { callee, caller } };
	struct thread threads[] = {
		{ .tid = 1, .stack = { frames[0], .nr_frames = 2 } },
		{ .tid = 2, .stack = { frames[1], .nr_frames = 2 } },
	};
	char text[1024] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");

	frames[0][1].target = (uintptr_t)LABEL(jumps);
	frames[1][1].target = (uintptr_t)LABEL(fixed);
	view_threads_text(&(struct report){
		out, .snapshot = &(struct snapshot){ threads, .nr_threads = ARRAY_SIZE(threads) },
	});
	fclose(out);
	ck_assert_ptr_nonnull(strstr(text, "Thread 2 "));
}

static void load_jit_map(const char *text)
{
	struct dso *dso = dso_get_jit(getpid());
	FILE *map = fopen(dso_path(dso), "w");

	ck_assert_ptr_nonnull(map);
	fputs(text, map);
	fclose(map);
	dso_symbol(dso, 0);
	unlink(dso_path(dso));
}

TEST(new_jit_code_replaces_what_it_overlaps)
{
	load_jit_map("1010 20 old inside\n2000 100 old around\n3000 10 old\n3010 10 beside\n"
		     "1000 100 new around\n2010 20 new inside\n3000 10 new\n");
	ck_assert_str_eq(name_at((void *)0x1018), "new around");
	ck_assert_str_eq(name_at((void *)0x1040), "new around");
	ck_assert_str_eq(name_at((void *)0x2008), "");
	ck_assert_str_eq(name_at((void *)0x2018), "new inside");
	ck_assert_str_eq(name_at((void *)0x3000), "new");
	ck_assert_str_eq(name_at((void *)0x3010), "beside");
}

TEST(jit_maps_may_be_spaced_in_any_way)
{
	load_jit_map("0x1000 0x10 a b\r\n\n  2000\t10\tc\n3000  10  d\n4000 10\t\n5000 10 e\n");
	ck_assert_str_eq(name_at((void *)0x1000), "a b");
	ck_assert_str_eq(name_at((void *)0x2000), "c");
	ck_assert_str_eq(name_at((void *)0x3000), "d");
	ck_assert_str_eq(name_at((void *)0x4000), "");
	ck_assert_str_eq(name_at((void *)0x5000), "e");
}

static const struct frame_layout *layout_at(const void *entry, const void *address)
{
	struct frame first = frame_at(entry);

	return dso_frame_layout(first.dso, first.offset, frame_at(address).offset);
}

TEST(sizes_frames_only_where_certain)
{
	ck_assert_int_eq(layout_at(LABEL(fixed), LABEL(fixed_call))->sp_depth, 64);
	ck_assert_int_eq(layout_at(LABEL(fixed), LABEL(fixed_with_argument))->sp_depth, 72);
	ck_assert_int_eq(layout_at(LABEL(jumps), LABEL(fixed_call))->sp_depth, 64);
	ck_assert_int_eq(layout_at(LABEL(grows), LABEL(grows_call))->sp_depth, LAYOUT_UNKNOWN);
	ck_assert_int_eq(layout_at(LABEL(grows), LABEL(grows_call))->fp_depth, 16);
	ck_assert(!layout_at(LABEL(fixed), LABEL(grows_call))->reached);
}

#define STACK_WORDS 16

static bool read_stack(void *stack, u64 address, void *data, size_t size)
{
	if (address > STACK_WORDS * sizeof(u64) - size)
		return false;
	memcpy(data, (char *)stack + address, size);
	return true;
}

/* fixed() was called by grows(); the record may also have a call that was left by longjmp. */
static void verify_sample(struct stack *calls, u64 *stack, bool with_dead_frame)
{
	struct capture capture = { .space = &space, .read = read_stack, .context = stack };

	registers_set(&capture.registers, REGISTER_SP, 0);
	registers_set(&capture.registers, REGISTER_IP, (uintptr_t)LABEL(fixed_call));
	stack_clear(calls);
	stack_add(calls, frame_at(LABEL(fixed_call)));
	if (with_dead_frame)
		stack_add(calls, call_at(LABEL(fixed_with_argument)));
	stack_add(calls, call_at(LABEL(grows_call)));
	verify_stack(&capture, calls, false);
}

TEST(drops_dead_frames)
{
	u64 stack[STACK_WORDS] = { [7] = (uintptr_t)LABEL(grows_call) + 5 };
	struct stack calls = { };

	/* The dead call's return address is still there, inside the live frame. */
	stack[2] = (uintptr_t)LABEL(fixed_with_argument) + 2;
	verify_sample(&calls, stack, true);
	ck_assert(calls.nr_frames == 2 && !calls.flags);
	ck_assert_uint_eq(calls.frames[1].address, (uintptr_t)LABEL(grows_call));

	stack[7] = 0;
	verify_sample(&calls, stack, false);
	ck_assert(calls.nr_frames == 2 && calls.flags == STACK_FLAG_UNVERIFIED);
	stack_clear(&calls);
}
