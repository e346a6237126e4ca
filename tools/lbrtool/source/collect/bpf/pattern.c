// SPDX-License-Identifier: GPL-2.0
/*
 * The unwinder never guesses. So if it finds the same frames with all of the
 * stack hidden but a few words, it finds them in any stack that has those words:
 * the return addresses, and now and then a saved frame pointer.
 */
#include <string.h>

#include "source/collect/bpf/copy.h"
#include "util/alloc.h"

/* Each frame also saves up to six registers. */
#define MAX_READS (PATTERN_MAX_WORDS * 8)

struct word {
	u64 address;
	u64 value;
	bool hidden;
};

struct lesson {
	const struct stack_event *event;
	struct unwind_target target;
	struct record answer;
	struct word words[MAX_READS];	/* all that the first unwind read */
	size_t nr_words;
	bool unfit;
};

static struct word *find_word(struct lesson *lesson, u64 address)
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
		struct word *word = &lesson->words[lesson->nr_words++];

		word->address = address;
		memcpy(&word->value, data, size);
	}
	return true;
}

static bool read_unless_hidden(void *context, u64 address, void *data, size_t size)
{
	struct lesson *lesson = context;
	const struct word *word = find_word(lesson, address);

	return word && !word->hidden && size == sizeof(u64) &&
	       copy_read(lesson->event, address, data, size);
}

static bool gives_the_answer(struct lesson *lesson)
{
	const struct record *answer = &lesson->answer;
	struct record trial = { };
	bool same;

	unwind_stack(&lesson->target, &trial);
	same = trial.flags == answer->flags && trial.nr_frames == answer->nr_frames;
	for (size_t i = 0; same && i < trial.nr_frames; i++)
		same = trial.frames[i].address == answer->frames[i].address;
	record_clear(&trial);
	return same;
}

static bool is_frame_address(const struct record *record, u64 value)
{
	for (size_t i = 1; i < record->nr_frames; i++)
		if (record->frames[i].address == value)
			return true;
	return false;
}

/* Hides all that it can. False if a register other than bp is needed, as in vfork(). */
static bool hide_the_needless(struct lesson *lesson)
{
	struct unwind_regs *regs = &lesson->target.regs;

	regs->known = BIT(UNWIND_IP) | BIT(UNWIND_SP);
	for (struct word *word = lesson->words; word < lesson->words + lesson->nr_words; word++)
		word->hidden = !is_frame_address(&lesson->answer, word->value);
	if (gives_the_answer(lesson))
		return true;

	regs->known |= BIT(UNWIND_BP);
	for (size_t i = 0; i < lesson->nr_words; i++)
		lesson->words[i].hidden = false;
	if (!gives_the_answer(lesson))
		return false;
	for (size_t i = 0; i < lesson->nr_words; i++) {
		lesson->words[i].hidden = true;
		lesson->words[i].hidden = gives_the_answer(lesson);
	}
	regs->known &= ~BIT(UNWIND_BP);
	if (!gives_the_answer(lesson))
		regs->known |= BIT(UNWIND_BP);
	return true;
}

static int by_address(const void *a, const void *b)
{
	return compare_u64(((const struct word *)a)->address, ((const struct word *)b)->address);
}

static bool write_pattern(struct pattern *pattern, struct lesson *lesson)
{
	const struct user_regs *regs = &lesson->event->regs;
	struct pattern_word *span = NULL;

	*pattern = (struct pattern){
		.bp = regs->bp,
		.needs_bp = !!(lesson->target.regs.known & BIT(UNWIND_BP)),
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
	lesson->target = copy_target(event, space);
	lesson->target.context = lesson;
	lesson->target.read = read_and_note;
	unwind_stack(&lesson->target, &lesson->answer);
	lesson->target.read = read_unless_hidden;
	learned = !lesson->unfit && lesson->answer.nr_frames <= PATTERN_MAX_WORDS + 1 &&
		  hide_the_needless(lesson) && write_pattern(pattern, lesson);
	record_clear(&lesson->answer);
	free(lesson);
	return learned;
}

bool pattern_holds(const struct pattern *pattern, const struct stack_event *event)
{
	if (pattern->needs_bp && pattern->bp != event->regs.bp)
		return false;
	for (u32 i = 0; i < pattern->nr_words; i++) {
		const struct pattern_word *word = &pattern->words[i];
		u64 address = event->regs.sp + word->span_offset + word->at, value;

		if (!copy_read(event, address, &value, sizeof(value)) || value != word->value)
			return false;
	}
	return true;
}
