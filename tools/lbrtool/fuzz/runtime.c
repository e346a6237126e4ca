// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a language runtime's reader on the blocked process LBR_FUZZ_PID. The input is a
 * list of damages to the pages that the reader needs. The process itself is left alone.
 */
#include <string.h>

#include "fuzz/fuzz.h"
#include "stack/runtime/runtime.h"
#include "stack/unwind.h"
#include "symbols/dso.h"
#include "util/alloc.h"
#include "util/file.h"

#define PAGE_WORDS (REMOTE_PAGE_SIZE / sizeof(u64))

struct damage {
	u16 page, word;
	u8 how;
	u64 value;
} __packed;

struct kept_page {
	u64 address;
	u64 words[PAGE_WORDS];
	u64 intact[PAGE_WORDS];
};

static struct address_space space;
static struct runtime_thread *threads;
static struct kept_page **pages;
static struct hashmap pages_by_address;
static size_t nr_threads, nr_pages;
static bool is_damaged;
static int memory_fd;

static ssize_t read_page(void *context __maybe_unused, u64 address, void *data,
			 size_t size __maybe_unused)
{
	struct kept_page *page = hashmap_get(&pages_by_address, &address, sizeof(address));
	ssize_t count = REMOTE_PAGE_SIZE;

	if (page)
		memcpy(data, page->words, count);
	else
		count = pread(memory_fd, data, count, (off_t)address);
	if (!page && !is_damaged && count > 0) {
		page = xmalloc(sizeof(*page));
		page->address = address;
		memcpy(page->words, data, count);
		memcpy(page->intact, data, count);
		*array_add(pages, nr_pages) = page;
		hashmap_insert(&pages_by_address, &address, sizeof(address))->value = page;
	}
	return count;
}

/* Returns how many of the runtime's frames and tasks it found. */
static size_t read_thread(struct runtime_process *process, const struct runtime_thread *thread)
{
	struct capture capture = runtime_capture(process, &thread->registers);
	const struct runtime *runtime = process->runtime;
	struct runtime_lock lock = { };
	struct stack stack = { };
	size_t found = 0;

	remote_begin(&process->memory, RUNTIME_STACK_READS);
	if (thread->registers.known)
		unwind_stack(&capture, &stack);
	if (runtime->add_frames)
		runtime->add_frames(process, thread, &stack);
	remote_begin(&process->memory, RUNTIME_STACK_READS);
	if (runtime->thread_name)
		free(runtime->thread_name(process, thread->tid));
	if (runtime->find_lock)
		runtime->find_lock(process, thread, &lock);
	for (size_t i = 0; i < stack.nr_frames; i++)
		found += stack.frames[i].domain == FRAME_RUNTIME;
	free(lock.words);
	stack_clear(&stack);
	return found;
}

static size_t read_process(void)
{
	struct runtime_process process = { .memory.read = read_page, .space = &space };
	struct runtime_tasks tasks = { };
	size_t found = 0;

	runtime_open(&process);
	for (size_t i = 0; process.runtime && i < nr_threads; i++) {
		found += read_thread(&process, &threads[i]);
		found += read_thread(&process, &(struct runtime_thread){ .tid = threads[i].tid });
	}
	runtime_list_tasks(&process, &tasks);
	found += tasks.count;
	runtime_tasks_clear(&tasks);
	runtime_close(&process);
	return found;
}

/* The file has the system call, its 6 arguments, sp and ip. */
static void add_thread(pid_t tid)
{
	char *text = file_read(NULL, "/proc/%d/syscall", tid), *at = text;
	struct runtime_thread thread = { .tid = tid };
	u64 numbers[9] = { };

	for (size_t i = 0; at && i < ARRAY_SIZE(numbers); i++)
		numbers[i] = strtoull(at, &at, 0);
	thread.futex = numbers[1];
	registers_set(&thread.registers, REGISTER_SP, numbers[7]);
	registers_set(&thread.registers, REGISTER_IP, numbers[8]);
	*array_add(threads, nr_threads) = thread;
	free(text);
}

static void look_at_process(void)
{
	pid_t pid = (pid_t)strtol(getenv("LBR_FUZZ_PID") ?: "", NULL, 10), *tids;
	ssize_t nr = file_list_ids(&tids, "/proc/%d/task", pid);
	char *maps = file_read(NULL, "/proc/%d/maps", pid);

	memory_fd = file_open(O_RDONLY, "/proc/%d/mem", pid);
	space_parse_maps(&space, pid, maps ?: "");
	for (ssize_t i = 0; i < nr; i++)
		add_thread(tids[i]);
	/* A process in which nothing is found would test nothing. */
	if (!read_process())
		abort();
	is_damaged = true;
	free(maps);
	free(tids);
}

static void apply(struct damage damage)
{
	struct kept_page *page = pages[damage.page % nr_pages];
	u64 *word = &page->words[damage.word % PAGE_WORDS];

	switch (damage.how % 4) {
	case 0:
		*word = damage.value;
		break;
	case 1:
		*word ^= BIT(damage.value % 64);
		break;
	case 2:
		*word = page->intact[damage.value % PAGE_WORDS];
		break;
	default:
		/* A pointer to the start of its own structure makes a cycle. */
		*word = page->address +
			(damage.word % PAGE_WORDS - damage.value % 16) * sizeof(u64);
	}
}

int fuzz_one(const u8 *data, size_t size)
{
	if (!is_damaged)
		look_at_process();
	for (size_t i = 0; i < size / sizeof(struct damage); i++)
		apply(((const struct damage *)data)[i]);
	read_process();
	for (size_t i = 0; i < nr_pages; i++)
		memcpy(pages[i]->words, pages[i]->intact, REMOTE_PAGE_SIZE);
	return 0;
}
