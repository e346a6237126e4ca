// SPDX-License-Identifier: GPL-2.0
/* The optional header sections. Pipe mode sends the same bytes as records. */
#include <sys/utsname.h>

#include "arch/arch.h"
#include "perfdata/internal.h"
#include "util/alloc.h"

static const char *padded_string(struct bytes *body)
{
	u32 size = bytes_u32(body);
	const char *text = bytes_take(body, size);

	return text && memchr(text, '\0', size) ? text : "";
}

int build_id_record_parse(struct perfdata *data, u16 misc, struct bytes body)
{
	struct perfdata_build_id_body entry;
	const char *path;

	bytes_copy(&body, &entry, sizeof(entry));
	path = bytes_string(&body);
	if (body.overrun)
		return perfdata_damaged(data, "a build id is cut short");
	if (!(misc & PERFDATA_MISC_BUILD_ID_SIZE)) {
		/* Old files pad a 16-byte id with zeroes, and do not say so. */
		entry.size = PERFDATA_BUILD_ID_SIZE;
		if (!memcmp(entry.build_id + 16, "\0\0\0", 4))
			entry.size = 16;
	}
	tasks_set_build_id(&data->tasks, path, entry.build_id, entry.size);
	return 0;
}

static int parse_build_ids(struct perfdata *data, struct bytes body)
{
	while (body.left) {
		struct perf_event_header header;
		const void *entry;

		bytes_copy(&body, &header, sizeof(header));
		entry = bytes_take(&body, header.size - sizeof(header));
		if (!entry)
			return perfdata_damaged(data, "the list of build ids is cut short");
		if (build_id_record_parse(data, header.misc,
					  bytes_over(entry, header.size - sizeof(header))))
			return -1;
	}
	return 0;
}

static int parse_event_names(struct perfdata *data, struct bytes body)
{
	u32 count = bytes_u32(&body);
	u32 attr_size = bytes_u32(&body);

	for (size_t i = 0; i < count && !body.overrun; i++) {
		const char *name;
		u32 nr_ids;

		bytes_take(&body, attr_size);
		nr_ids = bytes_u32(&body);
		name = padded_string(&body);
		bytes_take_array(&body, nr_ids, sizeof(u64));
		if (i < data->nr_events)
			event_set_name(data->events[i], name);
	}
	return body.overrun ? perfdata_damaged(data, "the list of events is cut short") : 0;
}

static bool is_running_release(const char *release)
{
	struct utsname machine;

	return !uname(&machine) && !strcmp(release, machine.release);
}

int feature_parse(struct perfdata *data, u64 feature, struct bytes body)
{
	switch (feature) {
	case PERFDATA_FEATURE_TRACING_DATA:
		return tracing_data_parse(data, body);
	case PERFDATA_FEATURE_BUILD_ID:
		return parse_build_ids(data, body);
	case PERFDATA_FEATURE_EVENT_DESC:
		return parse_event_names(data, body);
	case PERFDATA_FEATURE_OSRELEASE:
		data->tasks.of_running_kernel = is_running_release(padded_string(&body));
		return 0;
	case PERFDATA_FEATURE_ARCH:
		data->summary.arch = arch_named(padded_string(&body));
		return 0;
	case PERFDATA_FEATURE_CPUID:
		free(data->summary.cpuid);
		data->summary.cpuid = xstrdup(padded_string(&body));
		return 0;
	case PERFDATA_FEATURE_NR_CPUS:
		bytes_u32(&body);
		data->summary.nr_cpus = bytes_u32(&body);
		return 0;
	case PERFDATA_FEATURE_DIR_FORMAT:
		data->summary.has_parts = true;
		return 0;
	default:
		return 0;
	}
}
