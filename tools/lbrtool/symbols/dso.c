// SPDX-License-Identifier: GPL-2.0
/* The table of known files, and their layout. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "symbols/go_table.h"
#include "symbols/internal.h"
#include "util/alloc.h"
#include "util/error.h"

/* A recording from another machine may lack every one of its files. */
#define MAX_WARNINGS 5
/* A row of an unwind table takes nearly 3 KiB. */
#define MAX_CACHED 1024

struct dso_key {
	const struct root *root;
	u64 pid;
	u64 map_start;
	u64 inode;
	u64 stamp;
	u64 recorded_ns;
	u8 build_id[BUILD_ID_MAX];
	char path[];
};

static struct hashmap dsos;
static struct hashmap overwritten;	/* a set of the dsos that newer ones have replaced */
static struct dso *first_unnamed;
static unsigned int nr_warnings;
static bool has_doubted;

static void format_build_id(struct dso *dso)
{
	for (size_t i = 0; i < dso->id.build_id_size; i++)
		snprintf(dso->build_id + 2 * i, 3, "%02x", dso->id.build_id[i]);
}

static struct hashmap_entry *find_or_add(const struct dso_id *id)
{
	size_t length = strlen(id->path), size = offsetof(struct dso_key, path) + length;
	struct dso_key *key = xcalloc(1, sizeof(*key) + length);
	struct hashmap_entry *entry;

	memcpy(key->path, id->path, length);
	memcpy(key->build_id, id->build_id, min_u64(id->build_id_size, BUILD_ID_MAX));
	if (!id->build_id_size)
		key->stamp = id->stamp;
	if (!id->build_id_size && !id->stamp) {
		key->root = root_of(id->pid);
		key->inode = id->inode;
		key->recorded_ns = id->recorded_ns;
		/* The path of a deleted file may mean another file in each process. */
		if (id->pid && path_is_deleted(id->path)) {
			key->pid = id->pid;
			key->map_start = id->map_end ? id->map_start : 0;
		}
		if (!strcmp(id->path, "[vdso]"))
			key->map_start = id->map_start && id->map_start <= UINT32_MAX;
	}
	entry = hashmap_insert(&dsos, key, size);
	free(key);
	return entry;
}

/* A later process with the same file may lead to it, where the first did not. */
static void use_process(struct dso *dso, const struct dso_id *id)
{
	dso->id.pid = id->pid;
	dso->id.map_start = id->map_start;
	dso->id.map_end = id->map_end;
	dso->root = root_of(id->pid);
	dso->opened = false;
	dso->symtab_loaded = false;
}

struct dso *dso_get(const struct dso_id *id)
{
	struct hashmap_entry *entry = find_or_add(id);
	struct dso *dso = entry->value;

	if (!dso) {
		dso = xcalloc(1, sizeof(*dso));
		dso->id = *id;
		dso->id.path = xstrdup(id->path);
		dso->id.build_id_size = min_u64(id->build_id_size, BUILD_ID_MAX);
		dso->root = root_of(id->pid);
		format_build_id(dso);
		entry->value = dso;
	} else if (id->pid && id->pid != dso->id.pid && !dso->file.elf && !dso->is_jit) {
		use_process(dso, id);
	}
	return dso;
}

bool dso_was_overwritten(const struct dso *dso)
{
	struct stat now;
	int fd = dso_reopen(dso, &now);

	if (fd < 0)
		return false;
	close(fd);
	return now.st_size != dso->status.st_size ||
	       timespec_ns(now.st_mtim) != timespec_ns(dso->status.st_mtim);
}

struct dso *dso_get_current(const struct dso_id *id)
{
	struct dso *dso = dso_get(id);

	/* cp keeps the inode of the file that it overwrites. */
	if (!id->build_id_size && dso_was_overwritten(dso)) {
		hashmap_insert(&overwritten, &dso, sizeof(void *))->value = dso;
		find_or_add(id)->value = NULL;
		dso = dso_get(id);
	}
	dso_hold(dso);
	return dso;
}

struct dso *dso_get_jit_of(const struct address_space *space, bool use_file)
{
	char path[32];
	struct dso *dso;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", space->pid);
	dso = dso_get(&(struct dso_id){
		.path = path, .pid = use_file ? space->pid : 0,
		.recorded_ns = space->recorded_ns, .stamp = use_file ? 0 : STAMP_UNKNOWN,
	});
	dso->is_jit = true;
	dso->opened = true;
	return dso;
}

struct dso *dso_get_jit(pid_t pid)
{
	return dso_get_jit_of(&(struct address_space){ .pid = pid }, true);
}

static size_t count_cached(const struct dso *dso)
{
	return dso->cfi_rows.count + dso->layouts.count + (dso->go ? dso->go->rows.count : 0);
}

static void clear_caches(struct dso *dso)
{
	hashmap_clear(&dso->layouts, free);
	hashmap_clear(&dso->return_sites, free);
	dso_free_cfi_rows(dso);
	if (dso->go)
		hashmap_clear(&dso->go->rows, free);
}

void dso_trim_caches(void)
{
	const struct hashmap_entry *entry;
	size_t cached = 0, cursor = 0;

	while ((entry = hashmap_next(&dsos, &cursor)))
		cached += count_cached(entry->value);
	for (cursor = 0; cached > MAX_CACHED && (entry = hashmap_next(&dsos, &cursor));)
		clear_caches(entry->value);
}

static void dso_free(void *value)
{
	struct dso *dso = value;

	clear_caches(dso);
	go_table_free(dso->go);
	dwarf_cfi_end(dso->cfi);
	dso_free_lines(dso);
	symtab_free(&dso->symtab);
	dwfl_end(dso->session);
	elf_file_close(&dso->file);
	jit_free(dso->jit);
	kept_free(dso->kept);
	free(dso->debug_path);
	free(dso->segments);
	free((char *)dso->id.path);
	free(dso);
}

void dso_free_all(void)
{
	hashmap_clear(&dsos, dso_free);
	hashmap_clear(&overwritten, dso_free);
	root_free_all();
	nr_warnings = 0;
	has_doubted = false;
	first_unnamed = NULL;
}

static void read_segments(struct dso *dso)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(dso->file.elf, i, &header); i++) {
		if (header.p_type == PT_GNU_EH_FRAME)
			dso->eh_frame_hdr = header.p_offset;
		if (header.p_type != PT_LOAD)
			continue;
		*array_add(dso->segments, dso->nr_segments) = header;
	}
}

bool dso_hold(struct dso *dso)
{
	if (!dso)
		return false;
	if (dso->opened)
		return dso->file.elf;
	dso->opened = true;
	if (!dso_find_file(dso))
		return false;

	dso->code.bytes = (const u8 *)elf_rawfile(dso->file.elf, &dso->code.size);
	dso->code.arch = elf_arch(dso->file.elf);
	read_segments(dso);
	dso->id.build_id_size = elf_build_id(dso->file.elf, dso->id.build_id);
	memset(dso->build_id, 0, sizeof(dso->build_id));
	format_build_id(dso);
	return true;
}

void dso_warn(struct dso *dso, const char *fmt, ...)
{
	char message[8192];
	va_list args;

	if (dso->has_warned)
		return;
	dso->has_warned = true;
	va_start(args, fmt);
	vsnprintf(message, sizeof(message), fmt, args);
	va_end(args);
	if (++nr_warnings <= MAX_WARNINGS)
		pr_warn("%s", message);
	else if (nr_warnings == MAX_WARNINGS + 1)
		pr_warn("more files lack their names or lines; they are not listed");
}

static void warn_of_doubt(const struct dso *dso)
{
	has_doubted = true;
	pr_warn("names from %s and other files may be wrong: the recording has no build ids, and they are copies, or of another machine; give perf record the option --buildid-mmap",
		dso->id.path);
}

bool dso_open(struct dso *dso)
{
	if (dso_hold(dso)) {
		if (dso->is_doubted && !has_doubted)
			warn_of_doubt(dso);
		return true;
	}
	if (dso && dso->problem && !dso->kept)
		dso_warn(dso, "%s %s%s%s", dso->id.path, dso->problem,
			 *dso->build_id ? "; its build id is " : "", dso->build_id);
	return false;
}

const char *dso_path(const struct dso *dso)
{
	return dso->id.path;
}

const char *dso_build_id(struct dso *dso)
{
	if (!dso->id.build_id_size)
		dso_hold(dso);
	return dso->id.build_id_size ? dso->build_id : NULL;
}

size_t build_id_parse(const char *hex, u8 build_id[BUILD_ID_MAX])
{
	size_t size = 0;

	for (; hex[0] && hex[1] && size < BUILD_ID_MAX; hex += 2)
		build_id[size++] = strtoul((char[]){ hex[0], hex[1], 0 }, NULL, 16);
	return size;
}

u64 dso_stamp(struct dso *dso)
{
	if (dso_build_id(dso))
		return 0;
	return dso->id.stamp ?: dso->status.st_ino ? file_stamp(&dso->status) : STAMP_UNKNOWN;
}

const u8 *dso_bytes(struct dso *dso, u64 offset, size_t *size)
{
	if (!dso_open(dso) || offset >= dso->code.size)
		return NULL;
	*size = dso->code.size - offset;
	return dso->code.bytes + offset;
}

/* Each segment is looked up, because lld gives each its own distance from offset to address. */
static const GElf_Phdr *segment_at(const struct dso *dso, u64 offset)
{
	for (size_t i = 0; i < dso->nr_segments; i++)
		if (offset - dso->segments[i].p_offset < dso->segments[i].p_filesz)
			return &dso->segments[i];
	return NULL;
}

const GElf_Phdr *dso_code_segment(struct dso *dso, u64 offset)
{
	const GElf_Phdr *segment = kept_code_segment(dso, offset);

	if (!segment && dso_open(dso))
		segment = segment_at(dso, offset);
	return segment && (segment->p_flags & PF_X) ? segment : NULL;
}

bool dso_offset_to_vaddr(const struct dso *dso, u64 offset, u64 *vaddr)
{
	const GElf_Phdr *segment = segment_at(dso, offset);

	if (segment)
		*vaddr = offset - segment->p_offset + segment->p_vaddr;
	return segment;
}

bool dso_vaddr_to_offset(const struct dso *dso, u64 vaddr, u64 *offset)
{
	for (size_t i = 0; i < dso->nr_segments; i++) {
		const GElf_Phdr *segment = &dso->segments[i];

		if (vaddr - segment->p_vaddr < segment->p_filesz) {
			*offset = vaddr - segment->p_vaddr + segment->p_offset;
			return true;
		}
	}
	return false;
}

void dso_note_missing_symbols(struct dso *dso)
{
	if (!first_unnamed && (dso->file.elf || dso->kept) && dso->id.path[0] == '/')
		first_unnamed = dso;
}

void dso_hint_missing_symbols(void)
{
	static bool hinted;

	jit_hint_missing_names();
	if (hinted || !first_unnamed)
		return;
	hinted = true;
	pr_hint("%s has no names for some frames: %s", first_unnamed->id.path,
		"install its debug symbols (-dbgsym or -debuginfo), or set DEBUGINFOD_URLS");
}
