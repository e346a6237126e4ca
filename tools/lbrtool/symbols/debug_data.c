// SPDX-License-Identifier: GPL-2.0
/*
 * libdwfl finds and reads what was stripped from a file: debug files, by build id,
 * debug link or debuginfod; MiniDebugInfo; and compressed sections.
 */
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "host/proc.h"
#include "symbols/internal.h"
#include "symbols/kept.h"
#include "util/alloc.h"

#define SYSTEM_DEBUG_DIR	"/usr/lib/debug"
#define DEBUG_DIR_VARIABLE	"LBRTOOL_DEBUG_DIR"

static int download(struct dso *dso, const u8 *build_id, size_t size, bool debug_file);

/* A search for a debug file. It must have the build id, or if there is none, the checksum. */
struct search {
	const struct dso *dso;
	u8 build_id[BUILD_ID_MAX];
	size_t build_id_size;
	GElf_Word checksum;
	int fd;
};

static bool is_wanted(const struct search *search, Elf *elf)
{
	u8 build_id[BUILD_ID_MAX];
	const u8 *bytes;
	size_t size;

	if (search->build_id_size)
		return elf_build_id(elf, build_id) &&
		       !memcmp(build_id, search->build_id, BUILD_ID_MAX);
	bytes = (const u8 *)elf_rawfile(elf, &size);
	return bytes && crc32_z(0, bytes, size) == search->checksum;
}

static void try_in_root(struct search *search, const struct root *root, const char *path)
{
	int fd = search->fd < 0 && path ? root_open_file(root, path) : -1;
	struct elf_file file = { };

	if (fd >= 0 && elf_file_from_fd(&file, dup(fd)) && is_wanted(search, file.elf))
		search->fd = fd;
	else if (fd >= 0)
		close(fd);
	elf_file_close(&file);
}

/* Unless the search has ended, tries @path, which this frees, here and in the process's root. */
static void try_path(struct search *search, char *path)
{
	const struct root *root = search->dso->root;

	try_in_root(search, NULL, path);
	if (root)
		try_in_root(search, root, path);
	if (root && *root->prefix)
		try_in_root(search, root, root_inner_path(root, path));
	free(path);
}

static void try_debug_dirs(struct search *search, char *below)
{
	const char *own_dir = getenv(DEBUG_DIR_VARIABLE);

	if (own_dir)
		try_path(search, xasprintf("%s%s", own_dir, below));
	try_path(search, xasprintf(SYSTEM_DEBUG_DIR "%s", below));
	free(below);
}

static void try_build_id(struct search *search)
{
	char *path = xstrdup("/.build-id/");

	for (size_t i = 0; i < search->build_id_size; i++)
		text_append(&path, i ? "%02x" : "%02x/", search->build_id[i]);
	text_append(&path, ".debug");
	try_debug_dirs(search, path);
}

static int dir_length(const char *path)
{
	return (int)(basename(path) - path);
}

/* The traced program controls these places. libdwfl would open a FIFO or a device there. */
static int search_debug_file(const struct dso *dso, const char *link, GElf_Word checksum)
{
	struct search search = {
		dso, .build_id_size = dso->id.build_id_size, .checksum = checksum, .fd = -1,
	};
	const char *path = dso->id.path;
	const char *inner = dso->root ? root_inner_path(dso->root, path) ?: path : path;

	memcpy(search.build_id, dso->id.build_id, dso->id.build_id_size);
	if (link) {
		try_path(&search, xasprintf("%.*s%s", dir_length(path), path, link));
		try_path(&search, xasprintf("%.*s.debug/%s", dir_length(path), path, link));
	}
	if (search.build_id_size)
		try_build_id(&search);
	if (link)
		try_debug_dirs(&search, xasprintf("%.*s%s", dir_length(inner), inner, link));
	return search.fd;
}

/* dwz moves what several debug files have in common to a shared file, which each links to. */
static int search_shared_file(struct dso *dso, Dwfl_Module *module)
{
	const char *link, *from = dso->debug_path ?: dso->id.path;
	struct search search = { dso, .fd = -1 };
	const void *build_id;
	Dwarf_Addr bias;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwfl_module_getdwarf(module, &bias), &link,
						    &build_id);

	if (size <= 0)
		return -1;
	search.build_id_size = min_u64(size, BUILD_ID_MAX);
	memcpy(search.build_id, build_id, search.build_id_size);
	try_path(&search, xasprintf("%.*s%s", *link == '/' ? 0 : dir_length(from), from, link));
	if (!strncmp(link, SYSTEM_DEBUG_DIR "/", strlen(SYSTEM_DEBUG_DIR "/")))
		try_debug_dirs(&search, xstrdup(link + strlen(SYSTEM_DEBUG_DIR)));
	try_build_id(&search);
	return search.fd >= 0 ? search.fd : download(dso, build_id, size, true);
}

/* Relative links in the DWARF start from where its file really is. */
static void note_debug_path(struct dso *dso, int fd)
{
	char link[32], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	free(dso->debug_path);
	dso->debug_path = readlink(link, path, sizeof(path) - 1) > 0 ? xstrdup(path) : NULL;
}

static int inflate_zstd(struct dso *dso, Elf *elf)
{
	bool failed = false;
	int copy = elf_inflate_zstd(elf, &failed);

	if (failed)
		dso_warn(dso,
			 "%s lacks source lines: its debug data is compressed with zstd, and is damaged or too large",
			 dso->id.path);
	return copy;
}

/* Takes over @fd. Returns it, or a copy of the file that libdw can read. */
static int make_readable(struct dso *dso, int fd)
{
	struct elf_file file = { };
	int copy = fd >= 0 && elf_file_from_fd(&file, dup(fd)) ? inflate_zstd(dso, file.elf) : -1;

	elf_file_close(&file);
	if (copy < 0)
		return fd;
	close(fd);
	return copy;
}

static int find_debug_file(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base,
			   const char *path __maybe_unused, const char *link, GElf_Word checksum,
			   char **found)
{
	struct dso *dso = *context;
	/* libdwfl also asks here for dwz's shared file, whose link has no checksum. */
	bool is_shared = link && !checksum;
	int fd = is_shared ? search_shared_file(dso, module) :
			     search_debug_file(dso, link, checksum);

	/* Without a path, libdwfl looks only by build id, and then asks debuginfod. */
	if (fd < 0 && !is_shared)
		fd = dwfl_standard_find_debuginfo(module, context, name, base, NULL, NULL, 0,
						  found);
	if (fd < 0 && is_shared)
		dso_warn(dso,
			 "%s lacks some inlined calls and source files: %s, which its debug data shares with other files, is missing or of another build",
			 dso->id.path, link);
	if (fd >= 0 && !is_shared)
		note_debug_path(dso, fd);
	return make_readable(dso, fd);
}

/*
 * The file is open already, and libdwfl gets another reference to it. If it has its own DWARF,
 * a descriptor is better, since libdw then looks for .dwo files beside it.
 */
static int lend_file(Dwfl_Module *module __maybe_unused, void **context,
		     const char *name __maybe_unused, Dwarf_Addr base __maybe_unused,
		     char **path __maybe_unused, Elf **elf)
{
	struct dso *dso = *context;
	int fd = inflate_zstd(dso, dso->file.elf);
	struct stat status;
	GElf_Shdr header;

	if (fd < 0 && elf_find_section(dso->file.elf, ".debug_addr", &header)) {
		fd = dso_reopen(dso, &status);
		note_debug_path(dso, fd);
	}
	if (fd < 0)
		*elf = elf_begin(-1, ELF_C_READ_MMAP, dso->file.elf);
	return fd;
}

static char *search_path;

/* Each dso is the only module of a session, which the caller ends. */
static Dwfl_Module *begin_session(struct dso *dso, const Dwfl_Callbacks *callbacks, Dwfl **session)
{
	const char *own_dir = getenv(DEBUG_DIR_VARIABLE);
	Dwfl_Module *module;
	void **context;

	if (!search_path) {
		char *absolute = own_dir ? realpath(own_dir, NULL) : NULL;

		search_path = xasprintf("%s%s" SYSTEM_DEBUG_DIR, absolute ?: "", absolute ? ":" :
					"");
		free(absolute);
		/* libdwfl keeps each debug file open. */
		proc_raise_file_limit();
	}
	*session = dwfl_begin(callbacks);
	module = *session ? dwfl_report_module(*session, dso->id.path, 0, 1) : NULL;
	if (dwfl_module_info(module, &context, NULL, NULL, NULL, NULL, NULL, NULL))
		*context = dso;
	return module;
}

Dwfl_Module *dso_module(struct dso *dso)
{
	static const Dwfl_Callbacks callbacks = {
		.find_elf = lend_file,
		.find_debuginfo = find_debug_file,
		.debuginfo_path = &search_path,
	};

	if (dso_open(dso) && !dso->session)
		dso->module = begin_session(dso, &callbacks, &dso->session);
	return dso->module;
}

static int download(struct dso *dso, const u8 *build_id, size_t size, bool debug_file)
{
	static const Dwfl_Callbacks callbacks = { .debuginfo_path = &search_path };
	const char *urls = getenv("DEBUGINFOD_URLS");
	Dwfl_Module *module;
	Dwfl *session;
	char *path = NULL;
	Elf *elf = NULL;
	int fd = -1;

	if (!urls || !*urls)
		return -1;
	module = begin_session(dso, &callbacks, &session);
	if (!dwfl_module_report_build_id(module, build_id, size, 0))
		fd = debug_file ?
		     dwfl_standard_find_debuginfo(module, NULL, NULL, 0, NULL, NULL, 0, &path) :
		     dwfl_build_id_find_elf(module, NULL, NULL, 0, &path, &elf);
	elf_end(elf);
	free(path);
	dwfl_end(session);
	return fd;
}

bool dso_download(struct dso *dso)
{
	return dso_try_file(dso, download(dso, dso->id.build_id, dso->id.build_id_size, false));
}

void debug_data_stay_offline(void)
{
	unsetenv("DEBUGINFOD_URLS");
}
