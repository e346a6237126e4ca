// SPDX-License-Identifier: GPL-2.0
/* The ways to name processes, and thread states, on a command line. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "cmd/options.h"
#include "tests/unit.h"

static bool has_pid(const struct pid_list *list, pid_t pid)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->pids[i] == pid)
			return true;
	return false;
}

/* Starts a line of descent of @count processes, all named @name, and fills @pids. */
static void start_family(const char *name, pid_t *pids, size_t count)
{
	size_t generation = 0;
	int ends[2];

	ck_assert_int_eq(pipe(ends), 0);
	while (generation < count && !fork()) {
		pid_t self = getpid();

		prctl(PR_SET_PDEATHSIG, SIGKILL);
		prctl(PR_SET_NAME, name);
		if (write(ends[1], &self, sizeof(self)) < 0)
			_exit(1);
		generation++;
	}
	if (generation)
		_exit(pause());
	for (size_t i = 0; i < count; i++)
		ck_assert_int_eq(read(ends[0], &pids[i], sizeof(pid_t)), sizeof(pid_t));
}

TEST(a_list_is_split_at_commas_and_white_space)
{
	static const char * const bad[] = { "", ",", "7,x", "7,0", "-7", "7;8", "99999999999" };
	struct pid_list list = { };

	ck_assert(pid_list_parse(&list, "1,2, 3\r\n2,"));
	ck_assert_uint_eq(list.count, 3);
	ck_assert_int_eq(list.pids[2], 3);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		ck_assert_msg(!pid_list_parse(&list, bad[i]) && list.count == 3, "%s", bad[i]);
	free(list.pids);
}

TEST(a_name_matches_whole_or_as_the_kernel_cut_it)
{
	struct pid_list list = { };
	pid_t pids[2];
	char name[64];

	snprintf(name, sizeof(name), "%d-is-a-very-long-name", getpid());
	start_family(name, pids, 2);
	ck_assert_uint_eq(pid_list_add_named(&list, name), 2);
	ck_assert(has_pid(&list, pids[0]) && has_pid(&list, pids[1]));
	name[12] = '\0';
	ck_assert_uint_eq(pid_list_add_named(&list, name), 0);

	list.count = 0;
	pid_list_add_named(&list, program_invocation_short_name);
	ck_assert_msg(has_pid(&list, pids[0]), "a renamed process is found by its program");
	ck_assert(!has_pid(&list, getpid()));
	free(list.pids);
}

TEST(a_tree_has_every_generation_below_and_none_above)
{
	struct pid_list list = { };
	pid_t pids[4];

	start_family("family", pids, 4);
	pid_list_add(&list, pids[1]);
	pid_list_add_descendants(&list);
	ck_assert_uint_eq(list.count, 3);
	ck_assert(has_pid(&list, pids[2]) && has_pid(&list, pids[3]));
	free(list.pids);
}

TEST(states_are_the_letters_of_ps)
{
	const char *letters;

	ck_assert_ptr_null(option_states("RSDTtZXIP", &letters));
	ck_assert_ptr_null(option_states("S,D", &letters));
	ck_assert_ptr_nonnull(option_states("", &letters));
	ck_assert_ptr_nonnull(option_states(",", &letters));
	ck_assert_ptr_nonnull(option_states("SQ", &letters));
}
