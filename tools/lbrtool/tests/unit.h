/* SPDX-License-Identifier: GPL-2.0 */
/* Makes a Check program of a file of TEST()s. With CK_TAP_LOG_FILE_NAME=- it prints TAP. */
#ifndef LBRTOOL_TESTS_UNIT_H
#define LBRTOOL_TESTS_UNIT_H

#include <check.h>
#include <errno.h>
#include <stdlib.h>

#include "util/base.h"

static TCase *all_tests;

/* Begins a test, which adds itself to the program. Each test runs in a process of its own. */
#define TEST(name)									\
	static void test_##name(int loop_index);					\
	static __attribute((__constructor__)) void enter_##name(void)			\
	{										\
		static const TTest test = { #name, test_##name, __FILE__, __LINE__ };	\
		all_tests = all_tests ?: tcase_create(program_invocation_short_name);	\
		tcase_add_test(all_tests, &test);					\
	}										\
	static void test_##name(int loop_index __maybe_unused)

int main(void)
{
	Suite *suite = suite_create(program_invocation_short_name);
	SRunner *runner = srunner_create(suite);
	int failed;

	tcase_set_timeout(all_tests, 120);
	suite_add_tcase(suite, all_tests);
	srunner_run_all(runner, CK_ENV);
	failed = srunner_ntests_failed(runner);
	srunner_free(runner);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

#endif /* LBRTOOL_TESTS_UNIT_H */
