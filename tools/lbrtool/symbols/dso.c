// SPDX-License-Identifier: GPL-2.0
/* The table of known files, and their layout. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "symbols/go_table.h"
#include "symbols/internal.h"
#include "util/alloc.h"
#include "util/error.h"

/* A process's view of the file system. Equal views have the same file at the same path. */
struct file_view {
	u64 mount_namespace;	/* 0 if the process cannot be asked */
	u64 root_device;
	u64 root_inode;
};

struct dso_key {
	struct file_view view;
	u64 pid;
	u64 map_start;
	u64 inode;
	u8 build_id[BUILD_ID_MAX];
	char path[];
};

static struct hashmap dsos, file_views;
static struct dso *first_unnamed;

static struct file_view read_file_view(const char *process)
{
	struct stat namespace, root;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%s/root", process);
	if (stat(path, &root))
		return (struct file_view){ };
	snprintf(path, sizeof(path), "/proc/%s/ns/mnt", process);
	if (stat(path, &namespace))
		namespace.st_ino = 0;
	return (struct file_view){ namespace.st_ino, root.st_dev, root.st_ino };
}

/* Pid 0 is this process. */
static const struct file_view *file_view_of(pid_t pid)
{
	struct hashmap_entry *entry = hashmap_insert(&file_views, &pid, sizeof(pid));

	if (!entry->value) {
		struct file_view view;
		char name[16];

		snprintf(name, sizeof(name), "%d", pid);
		view = read_file_view(pid ? name : "self");
		entry->value = xmemdup(&view, sizeof(view));
	}
	return entry->value;
}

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
	if (!id->build_id_size && id->pid) {
		key->view = *file_view_of(id->pid);
		key->inode = id->inode;
		/* The path of a deleted file may mean another file in each process. */
		if (path_is_deleted(id->path)) {
			key->pid = id->pid;
			key->map_start = id->map_end ? id->map_start : 0;
		}
	}
	if (!strcmp(id->path, "[vdso]"))
		key->map_start = id->map_start && id->map_start <= UINT32_MAX;
	entry = hashmap_insert(&dsos, key, size);
	free(key);
	return entry;
}

struct dso *dso_get(const struct dso_id *id)
{
	struct hashmap_entry *entry = find_or_add(id);
	struct dso *dso = entry->value;

	if (dso)
		return dso;
	dso = xcalloc(1, sizeof(*dso));
	dso->id = *id;
	dso->id.path = xstrdup(id->path);
	dso->id.build_id_size = min_u64(id->build_id_size, BUILD_ID_MAX);
	format_build_id(dso);
	if (id->pid) {
		const struct file_view *view = file_view_of(id->pid), *own = file_view_of(0);

		dso->foreign_mounts = view->mount_namespace &&
				      view->mount_namespace != own->mount_namespace;
		dso->other_root = memcmp(view, own, sizeof(*own));
	}
	entry->value = dso;
	return dso;
}

struct dso *dso_get_jit(pid_t pid)
{
	char path[32];
	struct dso *dso;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
	dso = dso_get(&(struct dso_id){ .path = path, .pid = pid });
	dso->is_jit = true;
	dso->opened = true;
	return dso;
}

static void dso_free(void *value)
{
	struct dso *dso = value;

	hashmap_clear(&dso->layouts, free);
	hashmap_clear(&dso->return_sites, free);
	go_table_free(dso->go);
	dso_free_cfi(dso);
	dso_free_lines(dso);
	symtab_free(&dso->symtab);
	dwfl_end(dso->session);
	elf_file_close(&dso->file);
	free(dso->jit_text);
	free(dso->segments);
	free((char *)dso->id.path);
	free(dso);
}

void dso_free_all(void)
{
	hashmap_clear(&dsos, dso_free);
	hashmap_clear(&file_views, free);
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

bool dso_open(struct dso *dso)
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

const char *dso_path(const struct dso *dso)
{
	return dso->id.path;
}

const char *dso_build_id(struct dso *dso)
{
	if (!dso->id.build_id_size)
		dso_open(dso);
	return dso->id.build_id_size ? dso->build_id : NULL;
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
	const GElf_Phdr *segment = dso_open(dso) ? segment_at(dso, offset) : NULL;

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
	if (!first_unnamed && dso->file.elf && dso->id.path[0] == '/')
		first_unnamed = dso;
}

void dso_hint_missing_symbols(void)
{
	static bool hinted;

	if (hinted || !first_unnamed)
		return;
	hinted = true;
	pr_hint("%s has no names for some frames: %s", first_unnamed->id.path,
		"install its debug symbols (-dbgsym or -debuginfo), or set DEBUGINFOD_URLS");
}
