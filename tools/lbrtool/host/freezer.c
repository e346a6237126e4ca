// SPDX-License-Identifier: GPL-2.0
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host/freezer.h"
#include "host/proc.h"
#include "util/file.h"

static bool file_has(const char *mount, const char *cgroup, const char *name, const char *text)
{
	char *contents = cgroup ? file_read(NULL, "%s%s/%s", mount, cgroup, name) : NULL;
	bool found = contents && strstr(contents, text);

	free(contents);
	return found;
}

bool freezer_holds(pid_t tid)
{
	char *unified = proc_cgroup(tid, ""), *freezer = proc_cgroup(tid, "freezer");
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;
	bool frozen = false;

	while (!frozen && mounts && (mount = getmntent(mounts))) {
		const char *top = mount->mnt_dir;

		if (!strcmp(mount->mnt_type, "cgroup2"))
			frozen = file_has(top, unified, "cgroup.events", "frozen 1") ||
				 file_has(top, unified, "cgroup.freeze", "1");
		else if (!strcmp(mount->mnt_type, "cgroup") && hasmntopt(mount, "freezer"))
			frozen = file_has(top, freezer, "freezer.state", "FROZEN");
	}
	if (mounts)
		endmntent(mounts);
	free(unified);
	free(freezer);
	return frozen;
}
