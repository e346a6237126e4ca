// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "host/arming.h"
#include "host/features.h"
#include "tests/unit.h"

/* Whether status says that source bpf lacks something, in words that hold @text. */
static bool bpf_lacks(struct machine machine, const char *text)
{
	struct status status = { .machine = machine };
	bool found = false;

	status_assess(&status);
	for (size_t i = 0; i < status.nr_findings; i++) {
		const struct finding *finding = &status.findings[i];

		if (!strcmp(finding->topic, "bpf") && finding->fix && strstr(finding->detail, text))
			found = true;
	}
	status_clear(&status);
	return found;
}

START_TEST(names_the_capabilities_that_bpf_needs)
{
	struct machine stock = { .has_btf = true };
	struct machine patched = { .has_btf = true, .has_lbr_stack = true };

	ck_assert(bpf_lacks(patched, "CAP_BPF and CAP_PERFMON"));
	patched.may_load_bpf = true;
	ck_assert(!bpf_lacks(patched, ""));

	ck_assert(bpf_lacks(stock, "CAP_SYS_ADMIN"));
	stock.may_load_bpf = true;
	ck_assert(bpf_lacks(stock, "CAP_SYS_ADMIN"));
	stock.may_read_kernel_stacks = true;
	ck_assert(!bpf_lacks(stock, ""));
}

START_TEST(an_empty_name_is_not_the_root_cgroup)
{
	ck_assert_ptr_null(cgroup_directory(""));
}

int main(void)
{
	const TTest *tests[] = {
		names_the_capabilities_that_bpf_needs, an_empty_name_is_not_the_root_cgroup,
	};

	return run_tests("machine", tests, ARRAY_SIZE(tests));
}
