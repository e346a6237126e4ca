// SPDX-License-Identifier: GPL-2.0
/*
 * A pattern is the few stack words that decide an unwind: the return addresses, and at times a
 * saved frame pointer. They are found by hiding words while the frames stay the same. The unwinder
 * never guesses, so any stack with those words has those frames.
 */
#include <string.h>

#include "arch/arch.h"
#include "source/collect/bpf/copy.h"
#include "stack/unwind.h"
#include "util/alloc.h"

/* Each frame also saves up to six registers. */
#define MAX_READS (PATTERN_MAX_WORDS * 8)

struct stack_word {
	u64 address;
	u64 value;
	bool hidden;
};

struct lesson {
	const struct stack_event *event;
	struct capture capture;
	struct stack answer;
	struct stack_word words[MAX_READS];	/* all that the first unwind read */
	size_t nr_words;
	bool unfit;
};

static struct stack_word *find_word(struct lesson *lesson, u64 address)
{
	for (size_t i = 0; i < lesson->nr_words; i++)
		if (lesson->words[i].address == address)
			return &lesson->words[i];
	return NULL;
}

static bool read_and_note(void *context, u64 address, void *data, size_t size)
{
	struct lesson *lesson = context;

	if (!copy_read(lesson->event, address, data, size))
		return false;
	if (size != sizeof(u64) || lesson->nr_words == MAX_READS) {
		lesson->unfit = true;
	} else if (!find_word(lesson, address)) {
		struct stack_word *word = &lesson->words[lesson->nr_words++];

		word->address = address;
		memcpy(&word->value, data, size);
	}
	return true;
}

static bool read_unless_hidden(void *context, u64 address, void *data, size_t size)
{
	struct lesson *lesson = context;
	const struct stack_word *word = find_word(lesson, address);

	return word && !word->hidden && size == sizeof(u64) &&
	       copy_read(lesson->event, address, data, size);
}

static bool gives_the_answer(struct lesson *lesson)
{
	const struct stack *answer = &lesson->answer;
	struct stack trial = { };
	bool same;

	unwind_stack(&lesson->capture, &trial);
	same = trial.flags == answer->flags && trial.nr_frames == answer->nr_frames;
	for (size_t i = 0; same && i < trial.nr_frames; i++)
		same = trial.frames[i].address == answer->frames[i].address;
	stack_clear(&trial);
	return same;
}

static bool is_frame_address(const struct stack *stack, u64 value)
{
	for (size_t i = 1; i < stack->nr_frames; i++)
		if (stack->frames[i].address == value)
			return true;
	return false;
}

/* Hides each word that the unwind does not need. False if it needs a register that we lack. */
static bool hide_the_needless(struct lesson *lesson)
{
	struct registers *regs = &lesson->capture.registers;

	regs->known = BIT(REGISTER_IP) | BIT(REGISTER_SP) | arch_host()->link_register;
	for (struct stack_word *word = lesson->words; word < lesson->words +
	     lesson->nr_words; word++)
		word->hidden = !is_frame_address(&lesson->answer, word->value);
	if (gives_the_answer(lesson))
		return true;

	regs->known |= BIT(REGISTER_FP);
	for (size_t i = 0; i < lesson->nr_words; i++)
		lesson->words[i].hidden = false;
	if (!gives_the_answer(lesson))
		return false;
	for (size_t i = 0; i < lesson->nr_words; i++) {
		lesson->words[i].hidden = true;
		lesson->words[i].hidden = gives_the_answer(lesson);
	}
	regs->known &= ~BIT(REGISTER_FP);
	if (!gives_the_answer(lesson))
		regs->known |= BIT(REGISTER_FP);
	return true;
}

static int by_address(const void *a, const void *b)
{
	return compare_u64(((const struct stack_word *)a)->address,
			   ((const struct stack_word *)b)->address);
}

static bool write_pattern(struct pattern *pattern, struct lesson *lesson)
{
	const struct user_regs *regs = &lesson->event->regs;
	struct pattern_word *span = NULL;

	*pattern = (struct pattern){
		.fp = regs->fp,
		.needs_fp = !!(lesson->capture.registers.known & BIT(REGISTER_FP)),
	};
	qsort(lesson->words, lesson->nr_words, sizeof(*lesson->words), by_address);
	for (size_t i = 0; i < lesson->nr_words; i++) {
		s32 offset = lesson->words[i].address - regs->sp;
		struct pattern_word *word;

		if (lesson->words[i].hidden)
			continue;
		if (pattern->nr_words == PATTERN_MAX_WORDS)
			return false;
		word = &pattern->words[pattern->nr_words++];
		if (!span || offset - span->span_offset - span->span_size > PATTERN_MAX_SKIP ||
		    (offset - span->span_offset) % sizeof(u64))
			span = word;
		word->value = lesson->words[i].value;
		word->span_offset = span == word ? offset : span->span_offset;
		word->at = offset - span->span_offset;
		span->span_size = word->at + sizeof(u64);
	}
	return true;
}

bool pattern_learn(struct pattern *pattern, const struct stack_event *event,
		   const struct address_space *space)
{
	struct lesson *lesson = xcalloc(1, sizeof(*lesson));
	bool learned;

	lesson->event = event;
	lesson->capture = copy_capture(event, space);
	lesson->capture.context = lesson;
	lesson->capture.read = read_and_note;
	unwind_stack(&lesson->capture, &lesson->answer);
	lesson->capture.read = read_unless_hidden;
	learned = !lesson->unfit && lesson->answer.nr_frames <= PATTERN_MAX_WORDS + 1 &&
		  hide_the_needless(lesson) && write_pattern(pattern, lesson);
	stack_clear(&lesson->answer);
	free(lesson);
	return learned;
}

bool pattern_holds(const struct pattern *pattern, const struct stack_event *event)
{
	if (pattern->needs_fp && pattern->fp != event->regs.fp)
		return false;
	for (u32 i = 0; i < pattern->nr_words; i++) {
		const struct pattern_word *word = &pattern->words[i];
		u64 address = event->regs.sp + word->span_offset + word->at, value;

		if (!copy_read(event, address, &value, sizeof(value)) || value != word->value)
			return false;
	}
	return true;
}
