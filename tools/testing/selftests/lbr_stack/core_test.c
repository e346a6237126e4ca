// SPDX-License-Identifier: GPL-2.0
/* The notes in a core dump. */
#include <fcntl.h>
#include <linux/elf.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "lib/harness.h"
#include "lib/mounts.h"
#include "lib/verdict.h"

/* NOLINTBEGIN(bugprone-suspicious-semicolon): the harness's checks end in an empty loop */

#define MAX_NOTES	4
#define NOTE_ALIGN(size) (((size) + 3) & ~3UL)

/* Notes are only 4-byte aligned. */
struct record {
	struct lbr_stack_header header;
	struct lbr_stack_entry entries[];
} __packed;

struct core {
	const struct record *records[MAX_NOTES];
	int nr;
};

static void find_records(struct core *core, const char *at, size_t size)
{
	const char *end = at + size;

	while (at < end) {
		const struct elf64_note *header = (const void *)at;
		const char *name = at + sizeof(*header);
		const struct record *record = (const void *)name + NOTE_ALIGN(header->n_namesz);

		at = (const char *)record + NOTE_ALIGN(header->n_descsz);
		if (at > end)
			die("a note runs past the end of its segment");
		if (header->n_type != NT_LBR_STACK || strcmp(name, LBR_STACK_NOTE_NAME))
			continue;
		if (record->header.version != LBR_STACK_VERSION ||
		    record->header.header_size != sizeof(record->header) ||
		    record->header.entry_size != sizeof(*record->entries) ||
		    header->n_descsz < sizeof(*record) +
				       record->header.nr_entries * sizeof(*record->entries))
			die("note %d has the wrong version or size", core->nr);
		if (core->nr == MAX_NOTES)
			die("too many notes");
		core->records[core->nr++] = record;
	}
}

/* Kills @pid with @signal, or else lets @puppet crash, and reads the core. */
static struct core read_core(pid_t pid, int signal, struct puppet *puppet)
{
	const struct rlimit unlimited = { RLIM_INFINITY, RLIM_INFINITY };
	const char *directory = mount_private("tmpfs");
	struct core core = {};
	const char *image;
	struct stat info;
	int status, fd;

	require(directory, "needs CONFIG_TMPFS");
	require_file("/proc/sys/kernel/core_pattern", "CONFIG_COREDUMP");
	setting_set("/proc/sys/kernel/core_pattern", text("%s/core.%%p", directory));
	file_set(process_file(pid, "coredump_filter"), "0");
	if (prlimit(pid, RLIMIT_CORE, &unlimited, NULL))
		die("cannot allow a core dump: %m");
	if (signal)
		kill(pid, signal);
	else
		puppet_release(puppet, OP_CRASH);
	if (waitpid(pid, &status, 0) != pid || !WCOREDUMP(status))
		die("task %d left no core dump", pid);

	fd = open(text("%s/core.%d", directory, pid), O_RDONLY);
	if (fd < 0 || fstat(fd, &info))
		die("cannot open the core dump: %m");
	image = mmap(NULL, info.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	/* The notes are the first segment. */
	if (image[EI_CLASS] == ELFCLASS64) {
		const struct elf64_hdr *header = (const void *)image;
		const struct elf64_phdr *notes = (const void *)image + header->e_phoff;

		find_records(&core, image + notes->p_offset, notes->p_filesz);
	} else {
		const struct elf32_hdr *header = (const void *)image;
		const struct elf32_phdr *notes = (const void *)image + header->e_phoff;

		find_records(&core, image + notes->p_offset, notes->p_filesz);
	}
	return core;
}

static bool is_stack_of(const struct record *record, const struct puppet *puppet)
{
	struct lbr_stack_header header = record->header;
	bool right = header.tid == puppet_tid(puppet) && header.status == LBR_STACK_STATUS_OK &&
		     header.mode == LBR_STACK_MODE_CALL_STACK &&
		     header.nr_entries == puppet->stage->depth &&
		     !(header.flags & FLAGS_INCOMPLETE);

	for (unsigned int i = 0; right && i < header.nr_entries; i++) {
		const struct lbr_stack_entry *frame = puppet_frame(puppet, i);
		struct lbr_stack_entry entry = record->entries[i];

		right = is_frame(frame, entry.from, entry.to) && entry.kind == frame->kind &&
			!entry.flags;
	}
	if (right)
		return true;
	note("task %d is %u deep; the note has task %d, status %u, mode %u, flags %#x, %u proven",
	     puppet_tid(puppet), puppet->stage->depth, header.tid, header.status, header.mode,
	     header.flags, header.nr_proven);
	for (unsigned int i = 0; i < header.nr_entries; i++)
		note("%4u true %llx, noted %llx", i,
		     i < puppet->stage->depth ? puppet_frame(puppet, i)->from : 0,
		     record->entries[i].from);
	return false;
}

static void check_crash(struct __test_metadata *_metadata, const char *program)
{
	struct puppet *leader = puppet_start_program(sibling_file(program), "call-stack", NULL);
	struct puppet *unarmed = puppet_start_thread(leader);
	struct puppet *crasher = puppet_start_thread(leader);
	struct core core;

	arm_thread(puppet_tid(unarmed), "off");
	puppet_step_to(leader, 40, safe_stride());
	puppet_step_to(crasher, 4, safe_stride());
	/* No switch sees these. */
	puppet_go_to(crasher, 3);
	puppet_queue(crasher, OP_SIGNAL, 0);
	puppet_go_to(crasher, 6);

	core = read_core(puppet_tid(leader), 0, crasher);
	ASSERT_EQ(2, core.nr);
	EXPECT_TRUE(is_stack_of(core.records[0], crasher));
	EXPECT_TRUE(core.records[0]->header.flags & LBR_STACK_FLAG_FROZEN);
	EXPECT_TRUE(is_stack_of(core.records[1], leader));
	EXPECT_EQ(leader->stage->sp, (uint64_t)core.records[1]->header.sp);
}

TEST_F(calls, note_for_each_armed_thread)
{
	check_crash(_metadata, "puppet64");
}

TEST_F(calls, notes_of_a_32_bit_task)
{
	require(puppet32_runs(), "needs CONFIG_IA32_EMULATION");
	check_crash(_metadata, "puppet32");
}

TEST_F(history, ends_with_the_last_branch)
{
	struct walker *walker = &self->walker;
	const struct record *record;
	struct core core;

	ASSERT_TRUE(walker_shows_newest(walker, 1, INT32_MAX));
	core = read_core(walker->pid, SIGABRT, NULL);
	ASSERT_EQ(1, core.nr);
	record = core.records[0];
	ASSERT_EQ(walker->capture.nr, (int)record->header.nr_entries);
	EXPECT_EQ(walker->capture.branches, (uint64_t)record->header.branches);
	for (int i = 0; i < walker->capture.nr; i++) {
		ASSERT_EQ(walker->capture.entries[i].from, (uint64_t)record->entries[i].from);
		ASSERT_EQ(walker->capture.entries[i].to, (uint64_t)record->entries[i].to);
	}
}

TEST_F(plain, unarmed_task_has_no_note)
{
	EXPECT_EQ(0, read_core(spawn_sleeper(NULL), SIGABRT, NULL).nr);
}

/* NOLINTEND(bugprone-suspicious-semicolon) */

TEST_HARNESS_MAIN
