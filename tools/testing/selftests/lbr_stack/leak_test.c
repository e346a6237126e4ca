// SPDX-License-Identifier: GPL-2.0
/* kmemleak finds nothing. Run this after the other tests. */
#include "lib/harness.h"
#include "lib/mounts.h"

#define NO_TIMEOUT		0
/* kmemleak ignores what is younger. */
#define LEAK_AGE_SECONDS	6

TEST_F_TIMEOUT(plain, nothing_has_leaked, NO_TIMEOUT)
{
	const char *debugfs = mount_private("debugfs");
	char *kmemleak;

	require(debugfs, "needs CONFIG_DEBUG_FS");
	kmemleak = strdupa(text("%s/kmemleak", debugfs));
	require(file_exists(kmemleak), "needs CONFIG_DEBUG_KMEMLEAK");
	sleep(LEAK_AGE_SECONDS);
	/* It reports an object only once two scans have seen it unchanged. */
	for (int i = 0; i < 2; i++)
		file_set(kmemleak, "scan");
	EXPECT_STREQ("", file_read(kmemleak));
}

TEST_HARNESS_MAIN
