// SPDX-License-Identifier: GPL-2.0
/*
 * libdwfl finds and reads what was stripped from a file: debug files, by build id,
 * debug link or debuginfod; MiniDebugInfo; and compressed sections.
 */
#include <elfutils/libdwelf.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "host/proc.h"
#include "symbols/internal.h"
#include "util/alloc.h"

#define SYSTEM_DEBUG_DIR	"/usr/lib/debug"
#define DEBUG_DIR_VARIABLE	"LBRTOOL_DEBUG_DIR"

/* Unless *@found is open already, opens it if @path, which this frees, is the dso's debug file. */
static void try_path(const struct dso *dso, GElf_Word link_checksum, int *found, char *path)
{
	int fd = *found < 0 ? open_regular_file("", path) : -1;
	struct elf_file file = { };
	bool matches = fd >= 0 && elf_file_from_fd(&file, dup(fd));
	const u8 *bytes;
	size_t size;

	if (matches && dso->id.build_id_size) {
		matches = dso_has_build_id_of(dso, file.elf);
	} else if (matches) {
		bytes = (const u8 *)elf_rawfile(file.elf, &size);
		matches = bytes && crc32_z(0, bytes, size) == link_checksum;
	}
	elf_file_close(&file);
	free(path);
	if (matches)
		*found = fd;
	else if (fd >= 0)
		close(fd);
}

/*
 * Searches the places that the traced program controls: beside its file, and in
 * its container. libdwfl must not, since it would open a FIFO or a device there.
 */
static int search_untrusted(const struct dso *dso, const char *root, const char *link,
			    GElf_Word checksum)
{
	const char * const debug_dirs[] = { getenv(DEBUG_DIR_VARIABLE), SYSTEM_DEBUG_DIR };
	const char *path = dso->id.path, *id = dso->build_id;
	int dir_length = (int)(basename(path) - path), fd = -1;

	for (size_t i = 0; *root && i < ARRAY_SIZE(debug_dirs); i++) {
		if (debug_dirs[i] && *id)
			try_path(dso, checksum, &fd, xasprintf("%s%s/.build-id/%.2s/%s.debug", root,
							       debug_dirs[i], id, id + 2));
		if (debug_dirs[i] && link)
			try_path(dso, checksum, &fd, xasprintf("%s%s%.*s%s", root, debug_dirs[i],
							       dir_length, path, link));
	}
	if (link) {
		try_path(dso, checksum, &fd, xasprintf("%s%.*s%s", root, dir_length, path, link));
		try_path(dso, checksum, &fd,
			 xasprintf("%s%.*s.debug/%s", root, dir_length, path, link));
	}
	return fd;
}

static int find_debug_file(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base,
			   const char *path, const char *link, GElf_Word checksum, char **found)
{
	const struct dso *dso = *context;
	char *root = xasprintf("/proc/%d/root", dso->id.pid);
	int fd = -1;

	/* libdwfl also asks here for the file that dwz made, whose link has no checksum. */
	if (!link || checksum) {
		fd = search_untrusted(dso, "", link, checksum);
		if (fd < 0 && dso->other_root)
			fd = search_untrusted(dso, root, link, checksum);
	}
	free(root);
	if (fd >= 0)
		return fd;
	/* Without a link, libdwfl would trust a file by its name. With "..", it would stray. */
	path = link && !strchr(link, '/') && !strstr(dso->id.path, "/..") ? dso->id.path : NULL;
	return dwfl_standard_find_debuginfo(module, context, name, base, path, path ? link : NULL,
					    checksum, found);
}

/* The file is open already; libdwfl gets another reference to it. */
static int lend_file(Dwfl_Module *module __maybe_unused, void **context,
		     const char *name __maybe_unused, Dwarf_Addr base __maybe_unused,
		     char **path __maybe_unused, Elf **elf)
{
	const struct dso *dso = *context;

	*elf = elf_begin(-1, ELF_C_READ_MMAP, dso->file.elf);
	return -1;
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

bool dso_download(struct dso *dso)
{
	static const Dwfl_Callbacks callbacks = { .debuginfo_path = &search_path };
	const char *urls = getenv("DEBUGINFOD_URLS");
	Dwfl_Module *module;
	Dwfl *session;
	char *path = NULL;
	Elf *elf = NULL;
	int fd = -1;

	if (!urls || !*urls)
		return false;
	module = begin_session(dso, &callbacks, &session);
	if (!dwfl_module_report_build_id(module, dso->id.build_id, dso->id.build_id_size, 0))
		fd = dwfl_build_id_find_elf(module, NULL, NULL, 0, &path, &elf);
	elf_end(elf);
	free(path);
	dwfl_end(session);
	return elf_file_from_fd(&dso->file, fd) && dso_keep_if_matching(dso);
}
