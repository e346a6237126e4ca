// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/stat.h>

#include "source/file/coredump/core.h"
#include "source/file/source.h"
#include "stack/build.h"
#include "stack/kernel_record.h"
#include "symbols/elf_file.h"
#include "util/alloc.h"
#include "util/error.h"
#include "util/hashmap.h"

#define COMM_SIZE	16
#define SIGINFO_CODE	8

/* Offsets in the kernel's notes, by word size. System headers describe only our own size. */
static const struct note_layout {
	size_t status_tid, status_registers;
	size_t psinfo_pid, psinfo_comm;
	size_t siginfo_address;
} layout_64 = { 32, 112, 24, 40, 16 }, layout_32 = { 24, 72, 12, 28, 12 };

struct core_note {
	const u8 *data;
	size_t size;
};

struct core_reader {
	struct core core;
	const struct arch *arch;
	const struct note_layout *layout;
	struct snapshot *history;
	struct core_note psinfo, siginfo, auxv, files;
	struct hashmap statuses;	/* tid -> its NT_PRSTATUS */
	pid_t dumping_tid;
	u64 note_bytes;
};

static bool is_core_dump(const struct file_input *input)
{
	const u8 *head = input->stream.buffer;

	return !input->perf && stream_buffered(&input->stream) >= sizeof(Elf32_Ehdr) &&
	       !memcmp(head, ELFMAG, SELFMAG) &&
	       load_number(head + offsetof(Elf32_Ehdr, e_type), sizeof(Elf32_Half)) == ET_CORE;
}

static void add_status(struct core_reader *reader, struct core_note note)
{
	pid_t tid;

	if (note.size < reader->layout->status_registers +
	    reader->arch->regset.count * reader->core.word_size)
		return;
	tid = (pid_t)load_number(note.data + reader->layout->status_tid, sizeof(tid));
	hashmap_insert(&reader->statuses, &tid, sizeof(tid))->value = (void *)note.data;
	if (!reader->dumping_tid)
		reader->dumping_tid = tid;
}

static void keep_kernel_note(struct core_reader *reader, u32 type, struct core_note note)
{
	if (type == NT_PRSTATUS)
		add_status(reader, note);
	else if (type == NT_PRPSINFO)
		reader->psinfo = note;
	else if (type == NT_SIGINFO)
		reader->siginfo = note;
	else if (type == NT_AUXV)
		reader->auxv = note;
	else if (type == NT_FILE)
		reader->files = note;
}

static int add_record(struct core_reader *reader, struct core_note note)
{
	struct thread *thread = array_add(reader->history->threads, reader->history->nr_threads);
	char *problem = record_parse(note.data, note.size, &thread->record, &thread->tid);

	if (!problem)
		return 0;
	pr_err("%s: %s note %zu is damaged or too new: %s", reader->core.name, LBR_STACK_NOTE_NAME,
	       reader->history->nr_threads, problem);
	free(problem);
	return -1;
}

static bool is_named(const GElf_Nhdr *header, const u8 *name, const char *wanted)
{
	return header->n_namesz == strlen(wanted) + 1 && !memcmp(name, wanted, header->n_namesz);
}

static int read_notes(struct core_reader *reader, Elf *elf, const GElf_Phdr *segment)
{
	Elf_Data *data = elf_getdata_rawchunk(elf, (s64)segment->p_offset, segment->p_filesz,
					      ELF_T_NHDR);
	size_t next, name_at, note_at;
	GElf_Nhdr header;

	if (!data) {
		pr_err("%s is cut short inside its notes; check 'ulimit -c' and the free disk space",
		       reader->core.name);
		return -1;
	}
	/* A small file could list the same notes many times over, and fill our memory. */
	reader->note_bytes += data->d_size;
	if (reader->note_bytes > reader->core.size)
		return pr_err("%s is damaged: its segments of notes overlap", reader->core.name);
	for (size_t at = 0; at < data->d_size; at = next) {
		const u8 *notes = data->d_buf;
		struct core_note note;

		next = gelf_getnote(data, at, &header, &name_at, &note_at);
		if (!next) {
			pr_err("%s: the note at byte %zu is damaged: it overruns its segment",
			       reader->core.name, (size_t)segment->p_offset + at);
			return -1;
		}
		note = (struct core_note){ notes + note_at, header.n_descsz };
		if (is_named(&header, notes + name_at, "CORE"))
			keep_kernel_note(reader, header.n_type, note);
		else if (is_named(&header, notes + name_at, LBR_STACK_NOTE_NAME) &&
			 header.n_type == NT_LBR_STACK && add_record(reader, note))
			return -1;
	}
	return 0;
}

static int compare_segments(const void *left, const void *right)
{
	const GElf_Phdr *a = left, *b = right;

	return compare_u64(a->p_vaddr, b->p_vaddr);
}

static int read_segments(struct core_reader *reader, Elf *elf)
{
	struct core *core = &reader->core;
	GElf_Phdr segment;
	size_t count;

	if (elf_getphdrnum(elf, &count) || !count || !gelf_getphdr(elf, 0, &segment))
		return pr_err("%s is damaged or cut short: its program headers cannot be read",
			      core->name);
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_NOTE && read_notes(reader, elf, &segment))
			return -1;
		if (segment.p_type != PT_LOAD)
			continue;
		*array_add(core->segments, core->nr_segments) = segment;
	}
	if (core->nr_segments)
		qsort(core->segments, core->nr_segments, sizeof(segment), compare_segments);
	return 0;
}

static void read_crash(const struct core_reader *reader, struct crash *crash)
{
	size_t address_at = reader->layout->siginfo_address;
	const u8 *info = reader->siginfo.data;

	crash->tid = reader->dumping_tid;
	if (reader->siginfo.size >= address_at + reader->core.word_size)
		crash_set_signal(crash, (int)load_number(info, sizeof(int)),
				 (int)load_number(info + SIGINFO_CODE, sizeof(int)),
				 load_number(info + address_at, reader->core.word_size));
}

static bool read_memory(void *context, u64 address, void *data, size_t size)
{
	size_t present;
	const u8 *memory = core_memory(context, address, &present);

	if (!memory || present < size)
		return false;
	memcpy(data, memory, size);
	return true;
}

static void finish_thread(struct core_reader *reader, const struct address_space *space,
			  struct thread *thread)
{
	struct capture capture = {
		.space = space, .arch = reader->arch, .record = &thread->record,
		.read = read_memory, .context = &reader->core, .policy = CAPTURE_CRASHED,
	};
	const u8 *status = hashmap_get(&reader->statuses, &thread->tid, sizeof(thread->tid));
	const struct note_layout *layout = reader->layout;
	const u8 *psinfo = reader->psinfo.data;

	if (reader->psinfo.size >= layout->psinfo_comm + COMM_SIZE) {
		thread->pid = (pid_t)load_number(psinfo + layout->psinfo_pid, sizeof(pid_t));
		memcpy(thread->comm, psinfo + layout->psinfo_comm, COMM_SIZE);
	}
	if (status)
		arch_load_registers(reader->arch, &reader->arch->regset,
				    status + layout->status_registers, &capture.registers);
	record_resolve(&thread->record, space);
	thread->stack = stack_build(&capture);
}

static int finish_history(struct core_reader *reader)
{
	struct snapshot *history = reader->history;
	const struct core *core = &reader->core;
	struct address_space space = {};
	int result = 0;

	if (!history->nr_threads) {
		pr_err("%s has no branch records: no thread was armed, or the kernel lacks CONFIG_LBR_STACK; start the program with 'lbrtool run --mode branches -- CMD', or use 'lbrtool arm'",
		       core->name);
		return -1;
	}
	history->source = "core";
	read_crash(reader, &history->crash);
	if (!reader->files.data)
		pr_warn("%s does not list its mapped files, so it has no names; raise the sysctl kernel.core_file_note_size_limit",
			core->name);
	else if (!core_map_files(core, reader->files.data, reader->files.size, &space))
		result = pr_err("%s: the NT_FILE note, which lists the mapped files, is damaged",
				core->name);
	core_map_vdso(core, reader->auxv.data, reader->auxv.size, &space);
	for (size_t i = 0; !result && i < history->nr_threads; i++)
		finish_thread(reader, &space, &history->threads[i]);
	space_clear(&space);
	return result;
}

static int read_elf(struct core_reader *reader, Elf *elf)
{
	GElf_Ehdr header;

	if (!elf || !gelf_getehdr(elf, &header))
		return pr_err("%s is damaged or cut short: %s", reader->core.name, elf_errmsg(-1));
	reader->arch = elf_arch(elf);
	if (!reader->arch)
		return pr_err("%s is the core dump of a machine that lbrtool cannot decode",
			      reader->core.name);
	reader->core.word_size = reader->arch->word_size;
	reader->layout = reader->core.word_size == sizeof(u64) ? &layout_64 : &layout_32;
	reader->core.bytes = (const u8 *)elf_rawfile(elf, &reader->core.size);
	return read_segments(reader, elf) ?: finish_history(reader);
}

static int load_core_dump(struct file_input *input, const struct file_output *output)
{
	struct core_reader reader = { .core.name = input->name, .history = output->history };
	struct stat status;
	int result;
	Elf *elf;

	if (fstat(input->stream.fd, &status) || !S_ISREG(status.st_mode)) {
		pr_err("%s is a core dump, which cannot be read from a pipe; save it to a file",
		       input->name);
		return -1;
	}
	reader.core.written = status.st_mtime;
	elf_version(EV_CURRENT);
	elf = elf_begin(input->stream.fd, ELF_C_READ_MMAP, NULL);
	result = read_elf(&reader, elf);
	elf_end(elf);
	hashmap_clear(&reader.statuses, NULL);
	free(reader.core.segments);
	return result;
}

const struct file_source core_dump_source = {
	CONTENT_HISTORY, .recognizes = is_core_dump, .load = load_core_dump,
};
