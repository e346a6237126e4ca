// SPDX-License-Identifier: GPL-2.0
/* The files that take a setting: what they show, and what they refuse. */
#include <fcntl.h>

#include "lib/harness.h"
#include "lib/mounts.h"

/* NOLINTBEGIN(bugprone-suspicious-semicolon): the harness's checks end in an empty loop */

static const char *const modes[] = { "off", "call-stack", "branches", "bts" };

static const char *const bad_words[] = {
	"\n", " ", "on", "1", "call", "call_stack", "call-stacks", "OFF", "off off", "off\noff",
	"branches,bts", "\xff\xfe",
};

static bool refuses(const char *path, const char *value, int expected)
{
	char *before = strdupa(file_read(path));
	int err = file_write(path, value);
	const char *after = file_read(path);

	if (err == -expected && !strcmp(before, after))
		return true;
	note("%s, given '%.40s': %s, wanted %s; was %s, is %s", path, value, strerror(-err),
	     strerror(expected), before, after);
	return false;
}

static bool accepts(const char *path, const char *value)
{
	/* As echo writes it, and as a program does. */
	int err = file_write(path, text("%s\n", value)) ?: file_write(path, value);

	if (!err && !strcmp(file_read(path), value))
		return true;
	note("%s, given '%s': %s, and is %s", path, value, strerror(-err), file_read(path));
	return false;
}

static bool is_mode_file(const char *file)
{
	char *path = strdupa(file);
	bool good = true;

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		if (!mode_available(modes[i])) {
			good &= refuses(path, modes[i], EOPNOTSUPP);
			continue;
		}
		good &= accepts(path, modes[i]);
		for (size_t j = 0; j < ARRAY_SIZE(bad_words); j++)
			good &= refuses(path, bad_words[j], EINVAL);
		good &= refuses(path, text("%s%2000s", modes[i], "x"), EINVAL);
	}
	return good;
}

static bool is_number_file(const char *file, long least, long most)
{
	char *path = strdupa(file);
	bool good = accepts(path, text("%ld", most)) && accepts(path, text("%ld", least));

	good &= refuses(path, text("%ld", most + 1), ERANGE);
	good &= !least || refuses(path, text("%ld", least - 1), ERANGE);
	/* Cut down to 32 bits, this would be in range. */
	good &= refuses(path, text("%ld", (1L << 32) + 64), ERANGE);
	good &= refuses(path, "99999999999999999999999", ERANGE);
	good &= refuses(path, "many", EINVAL) && refuses(path, "64x", EINVAL);
	return good && refuses(path, "\n", EINVAL);
}

TEST_F(plain, describe_the_hardware)
{
	const char *source = text(" %s ", file_read(LBR_SYSFS "source"));

	note("source%s, depth %d, modes %s", source, hardware_depth(),
	     file_read(LBR_SYSFS "available_modes"));
	EXPECT_TRUE(strstr(" none intel-lbr intel-arch-lbr amd-lbr-v2 ", source));
	EXPECT_EQ(0, strncmp(file_read(LBR_SYSFS "available_modes"), "off", 3));
	if (!strcmp(file_read(LBR_SYSFS "source"), "none")) {
		EXPECT_EQ(0, hardware_depth());
		EXPECT_FALSE(mode_available("branches") || mode_available("call-stack"));
		return;
	}
	EXPECT_TRUE(mode_available("branches"));
	if (file_exists("/sys/bus/event_source/devices/cpu/caps/branches"))
		EXPECT_EQ(file_number("/sys/bus/event_source/devices/cpu/caps/branches"),
			  hardware_depth());
	if (!strcmp(file_read(LBR_SYSFS "source"), "amd-lbr-v2"))
		EXPECT_FALSE(mode_available("call-stack"));
}

TEST_F(plain, system_mode)
{
	EXPECT_TRUE(is_mode_file(LBR_SYSFS "mode"));
	EXPECT_TRUE(refuses(LBR_SYSFS "mode", "default", EINVAL));
}

TEST_F(plain, process_mode)
{
	pid_t pid = spawn_sleeper(NULL);

	EXPECT_STREQ("default", file_read(process_file(pid, "lbr_mode")));
	EXPECT_TRUE(is_mode_file(process_file(pid, "lbr_mode")));
	EXPECT_TRUE(accepts(process_file(pid, "lbr_mode"), "default"));
}

TEST_F(plain, thread_mode)
{
	pid_t pid = spawn_sleeper(NULL);

	EXPECT_TRUE(is_mode_file(thread_file(pid, "lbr_mode")));
	EXPECT_TRUE(accepts(thread_file(pid, "lbr_mode"), "default"));
}

TEST_F(plain, cgroup_mode)
{
	const char *cgroup = cgroup_create(NULL);

	require(cgroup, "needs cgroup v2");
	require_file(text("%s/perf_event.lbr_mode", cgroup), "CONFIG_CGROUP_PERF, on cgroup v2");
	EXPECT_STREQ("default", file_read(text("%s/perf_event.lbr_mode", cgroup)));
	EXPECT_TRUE(is_mode_file(text("%s/perf_event.lbr_mode", cgroup)));
	EXPECT_TRUE(accepts(text("%s/perf_event.lbr_mode", cgroup), "default"));
}

TEST_F(plain, max_frames)
{
	setting_set(LBR_SYSFS "max_frames", "128");
	EXPECT_TRUE(is_number_file(LBR_SYSFS "max_frames", 32, 1024));
}

TEST_F(plain, bts_entries)
{
	pid_t pid = spawn_sleeper(NULL);

	require_mode("bts");
	setting_set(LBR_SYSFS "bts_entries", "4096");
	EXPECT_TRUE(is_number_file(LBR_SYSFS "bts_entries", 0, 1048576));
	EXPECT_STREQ("default", file_read(process_file(pid, "lbr_bts_entries")));
	EXPECT_TRUE(is_number_file(process_file(pid, "lbr_bts_entries"), 0, 1048576));
	EXPECT_TRUE(accepts(process_file(pid, "lbr_bts_entries"), "default"));
}

TEST_F(plain, switch_path)
{
	require_any_mode();
	setting_set(LBR_SYSFS "switch_path", "full");
	EXPECT_TRUE(accepts(LBR_SYSFS "switch_path", "full"));
	EXPECT_TRUE(refuses(LBR_SYSFS "switch_path", "faster", EINVAL));
	if (file_write(LBR_SYSFS "switch_path", "fast")) {
		EXPECT_TRUE(refuses(LBR_SYSFS "switch_path", "fast", EOPNOTSUPP));
		return;
	}
	EXPECT_STREQ("fast", file_read(LBR_SYSFS "switch_path"));
}

TEST_F(plain, are_for_root_to_write)
{
	static const char *const files[] = {
		"mode", "override", "max_frames", "switch_path", "bts_entries", "bts_kernel",
	};
	pid_t pid = spawn();

	if (!pid) {
		become_nobody();
		for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
			char *path = strdupa(text(LBR_SYSFS "%s", files[i]));

			/* That one has a configuration option of its own. */
			if (strcmp(files[i], "bts_kernel") || file_exists(path))
				EXPECT_TRUE(refuses(path, file_read(path), EACCES));
		}
		_exit(0);
	}
	EXPECT_EQ(0, reap(pid));
}

/* NOLINTEND(bugprone-suspicious-semicolon) */

TEST_HARNESS_MAIN
