// SPDX-License-Identifier: GPL-2.0
/* Whole core dumps, of this very program. */
#include <link.h>
#include <signal.h>
#include <sys/procfs.h>

#include "tests/report_fixture.h"
#include "tests/switch_file.h"

NAMED_FUNCTION(parse)
NAMED_FUNCTION(copy_name)

#define PID		10
#define PAGE_BYTES	4096
#define STACK_START	0x7000000
#define STACK_BYTES	256
#define NR_ENTRIES	2

static void put_note(FILE *out, const char *name, u32 type, const void *data, u32 size)
{
	const Elf64_Nhdr header = { strlen(name) + 1, size, type };

	fwrite(&header, sizeof(header), 1, out);
	fwrite(name, header.n_namesz, 1, out);
	fwrite("\0\0", -header.n_namesz % 4, 1, out);
	fwrite(data, size, 1, out);
	fwrite("\0\0", -size % 4, 1, out);
}

static u32 record_flags;

static void put_record(FILE *out, enum lbr_stack_mode mode)
{
	const struct lbr_stack_entry calls[NR_ENTRIES] = {
		{ .from = AT(parse) + INSIDE, .to = AT(copy_name) },
		{ .from = AT(_start) + INSIDE, .to = AT(parse) },
	}, branches[NR_ENTRIES] = { { .from = AT(copy_name) + INSIDE }, calls[0] };
	struct {
		struct lbr_stack_header header;
		struct lbr_stack_entry entries[NR_ENTRIES];
	} note = { .header = {
		.version = LBR_STACK_VERSION, .header_size = sizeof(note.header),
		.entry_size = sizeof(*calls), .mode = mode, .nr_entries = NR_ENTRIES, .tid = PID,
		.sp = STACK_START, .flags = record_flags,
	} };

	memcpy(note.entries, mode == LBR_STACK_MODE_CALL_STACK ? calls : branches, sizeof(calls));
	put_note(out, LBR_STACK_NOTE_NAME, NT_LBR_STACK, &note, sizeof(note));
}

/* The program is one mapping, from its ELF header on. */
static void put_process_notes(FILE *out, const struct mapping *program)
{
	struct {
		u64 count, page_size, start, end, offset;
		char path[256];
	} files = { 1, PAGE_BYTES, program->start, program->end, 0, "" };
	const prpsinfo_t process = { .pr_pid = PID, .pr_fname = "app" };
	const siginfo_t signal = { .si_signo = SIGSEGV, .si_code = SEGV_MAPERR };
	const u64 auxv[] = { AT_SYSINFO_EHDR, STACK_START + STACK_BYTES / 2 };
	const prstatus_t status = { .pr_pid = PID };

	snprintf(files.path, sizeof(files.path), "%s", dso_path(program->dso));
	put_note(out, "CORE", NT_PRSTATUS, &status, sizeof(status));
	put_note(out, "CORE", NT_PRPSINFO, &process, sizeof(process));
	put_note(out, "CORE", NT_SIGINFO, &signal, sizeof(signal));
	put_note(out, "CORE", NT_AUXV, auxv, sizeof(auxv));
	put_note(out, "CORE", NT_FILE, &files, sizeof(files));
}

/* The segment of notes is listed @copies times. */
static int make_core(enum lbr_stack_mode mode, u16 copies)
{
	struct address_space space = own_space();
	struct mapping program = *space_find(&space, AT(parse));
	Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3,
			     ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		.e_type = ET_CORE, .e_machine = EM_X86_64, .e_version = EV_CURRENT,
		.e_phoff = sizeof(header), .e_phentsize = sizeof(Elf64_Phdr), .e_phnum = 2 + copies,
	};
	u64 memory_at = sizeof(header) + header.e_phnum * sizeof(Elf64_Phdr);
	u64 notes_at = memory_at + PAGE_BYTES + STACK_BYTES;
	Elf64_Phdr segment;
	int fd = new_file();
	FILE *out = fdopen(dup(fd), "w");

	program.start -= program.offset;
	fseek(out, (long)memory_at, SEEK_SET);
	fwrite((const void *)program.start, PAGE_BYTES, 1, out);
	fseek(out, (long)notes_at, SEEK_SET);
	put_process_notes(out, &program);
	put_record(out, mode);
	segment = (Elf64_Phdr){ PT_NOTE, .p_offset = notes_at, .p_filesz = ftell(out) - notes_at };

	fseek(out, 0, SEEK_SET);
	fwrite(&header, sizeof(header), 1, out);
	while (copies--)
		fwrite(&segment, sizeof(segment), 1, out);
	fwrite((Elf64_Phdr[]){
		{ PT_LOAD, PF_X, memory_at, program.start, 0, PAGE_BYTES,
		  program.end - program.start, 0 },
		{ PT_LOAD, PF_W, memory_at + PAGE_BYTES, STACK_START, 0, STACK_BYTES,
		  STACK_BYTES, 0 },
	}, sizeof(segment), 2, out);
	ck_assert_int_eq(fclose(out), 0);
	space_clear(&space);
	return fd;
}

TEST(branches_name_the_function_that_went_astray)
{
	assert_has(report(make_core(LBR_STACK_MODE_BRANCHES, 1), "text")->out,
		   "Thread 10 died of SIGSEGV at address 0x0: copy_name+0x8 ");
}

TEST(calls_that_the_stack_does_not_confirm_are_kept_and_marked)
{
	int fd = make_core(LBR_STACK_MODE_CALL_STACK, 1);

	assert_has(report(fd, "text")->out, "app (pid 10, tid 10): call stack, unverified");
	assert_has(report(fd, "text")->out, "where there is no code. A function that returned");
	assert_has(report(fd, "folded")->out, "_start;parse;copy_name;0x0 1\n");
	assert_has(report(fd, "folded")->err, "thread 10 are unverified");
	assert_has(report(fd, "html")->out, "\"unverified\":true");
}

TEST(folded_marks_a_stack_that_lacks_its_outer_calls)
{
	record_flags = LBR_STACK_FLAG_TRUNCATED | LBR_STACK_FLAG_PARTIAL;
	assert_has(report(make_core(LBR_STACK_MODE_CALL_STACK, 1), "folded")->out,
		   "app;[truncated];[partial];_start;");
}

TEST(every_cut_gives_one_line)
{
	int fd = make_core(LBR_STACK_MODE_BRANCHES, 1);

	for (off_t size = lseek(fd, 0, SEEK_END) - 1; size > 0; size -= 29) {
		ck_assert_int_eq(ftruncate(fd, size), 0);
		assert_refused(fd, "lbrtool: ");
	}
}

TEST(notes_that_are_listed_many_times_are_refused)
{
	assert_refused(make_core(LBR_STACK_MODE_BRANCHES, 20), "notes overlap");
}
