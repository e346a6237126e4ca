// SPDX-License-Identifier: GPL-2.0
/*
 * Runs the kernel's prover on every call in some ELF files, and on a sample of their
 * other instructions, and compares each step with the file's unwind table.
 *
 * The stack is made up. The true slot holds the return address of a call of the
 * function, and a third of the other aligned words hold other return addresses of
 * the same file, as the remains of old calls do.
 *
 * usage: check-steps [-v] [-a ADDRESS] [-s STRIDE] FILE...
 */
#include <err.h>
#include <stdio.h>
#include <unistd.h>

#include <asm/insn.h>

#include "image.h"
#include "steps.h"

#define BASE		0x10000000UL
#define SLOT		(0x70000000UL - image.word_size)
#define ALLOCA_BYTES	0x400
#define LEAF_STRIDE	16
#define BUDGET		16384

enum trial { CALLED_DIRECTLY, CALLED_INDIRECTLY, INTERRUPTED, NR_TRIALS };

static const char * const trial_names[] = { "direct", "indirect", "interrupted" };

static struct tally {
	long right, unknown, wrong, decoded;
} tallies[NR_TRIALS];

struct site {
	unsigned long	address;
	size_t		range;
	bool		in_call;
};

static struct image image;
static struct lbr_prover prover;
static struct site *sites;
static size_t nr_sites, *parents;
static unsigned long true_return;
static const char *path;
static unsigned long only;
static bool verbose;

bool lbr_stack_peek(struct lbr_query *query, unsigned long addr, void *buf, size_t size)
{
	if (addr - BASE >= image.size)
		return false;
	memcpy(buf, image.bytes + (addr - BASE), size);
	return true;
}

bool lbr_stack_peek_file(struct lbr_query *query, unsigned long addr, void *buf, size_t size)
{
	return false;
}

bool lbr_stack_peek_slot(const struct lbr_query *query, unsigned long slot, unsigned long *word)
{
	unsigned long random = (slot ^ query->place.ip << 20) * 0x9e3779b97f4a7c15UL >> 24;
	const struct site *old = &sites[random / 3 % nr_sites];

	if (slot == SLOT)
		*word = true_return;
	else
		*word = (SLOT - slot) % 16 || random % 3 || !old->in_call ? 0 : BASE + old->address;
	return true;
}

bool lbr_stack_find_slot(const struct lbr_query *query, struct lbr_step step, unsigned long *slot)
{
	*slot = (step.kind == LBR_STEP_SP ? query->place.sp : query->place.fp) + step.offset;
	return step.kind <= LBR_STEP_FP && *slot >= query->place.sp;
}

unsigned long lbr_stack_seen_target(unsigned long return_address)
{
	return 0;
}

unsigned long lbr_stack_seen_inside(unsigned long slot, unsigned long return_address)
{
	return 0;
}

static size_t range_of(unsigned long address)
{
	size_t low = 0, high = image.nr_starts;

	while (high - low > 1)
		*(image.starts[(low + high) / 2] <= address ? &low : &high) = (low + high) / 2;
	return low;
}

static void add_site(unsigned long address, size_t range, bool in_call)
{
	if (!(nr_sites & (nr_sites - 1)))
		sites = reallocarray(sites, 2 * nr_sites + 1, sizeof(*sites));
	if (!sites)
		err(1, "reallocarray");
	sites[nr_sites++] = (struct site){ address, range, in_call };
}

static bool is_entry(size_t range)
{
	struct truth truth;

	return image_truth(&image, image.starts[range], &truth) && !truth.from_bp && !truth.offset;
}

/* The prover has a short cut past the kernel's decoder. */
static void check_length(unsigned long address, int length)
{
	struct insn insn;

	if (insn_decode(&insn, image.bytes + address, MAX_INSN_SIZE,
			image.word_size == 8 ? INSN_MODE_64 : INSN_MODE_32) ||
	    insn.length != length)
		errx(1, "%s: the instruction at %#lx is not %d bytes long", path, address, length);
}

/* Also notes which function each cold part belongs to. */
static void list_sites(size_t range)
{
	static struct lbr_query query;
	unsigned long end = range + 1 < image.nr_starts ? image.starts[range + 1] : image.spare;
	unsigned long at = image.starts[range];
	struct lbr_op op;

	query = (struct lbr_query){ .word_size = image.word_size, .budget = INT_MAX };
	prover.query = &query;
	prover.window_size = 0;
	for (; at < end && image_covers(&image, at) && lbr_decode(&prover, BASE + at, &op);
	     at += op.length) {
		check_length(at, op.length);
		if (op.kind == OP_CALL || op.kind == OP_CALL_INDIRECT)
			add_site(at + op.length, range, true);
		else if (op.kind != OP_PADDING && !(at % LEAF_STRIDE))
			add_site(at, range, false);

		if ((op.kind == OP_JUMP || op.kind == OP_BRANCH) && is_entry(range) &&
		    !is_entry(range_of(op.target - BASE)))
			parents[range_of(op.target - BASE)] = range;
	}
}

/* Writes the call that the true slot returns to. */
static void place_caller(unsigned long entry, bool direct)
{
	unsigned long end = image.spare + 16;
	int32_t distance = (int32_t)(entry - end);

	memcpy(image.bytes + end - 5, direct ? "\xe8...." : "\x90\x90\x90\xff\xd0", 5);
	if (direct)
		memcpy(image.bytes + end - 4, &distance, sizeof(distance));
	true_return = BASE + end;
}

/* Within a prologue, a table may not yet say that bp is saved. Both places have it then. */
static bool agrees_on_bp(const struct site *site, const struct truth *truth, struct lbr_step step)
{
	return step.saved_fp == truth->saved_bp || (!site->in_call && !truth->saved_bp);
}

static void try_site(const struct site *site, const struct truth *truth, enum trial trial)
{
	struct tally *tally = &tallies[trial];
	struct lbr_query query = {
		.place = {
			.ip = BASE + site->address,
			.sp = SLOT - truth->offset - (truth->from_bp ? ALLOCA_BYTES : 0),
			.fp = truth->from_bp ? SLOT - truth->offset : 0,
			.in_call = site->in_call,
		},
		.word_size = image.word_size,
		.budget = BUDGET,
	};
	unsigned long slot = 0;
	long *count;

	place_caller(image.starts[parents[site->range]], trial != CALLED_INDIRECTLY);
	arch_lbr_stack_prove(&query, &prover);

	/* The table does not say where sp is in such a frame. */
	if (truth->from_bp && query.step.kind == LBR_STEP_SP)
		return;

	if (!lbr_stack_find_slot(&query, query.step, &slot))
		count = &tally->unknown;
	else if (slot == SLOT && agrees_on_bp(site, truth, query.step))
		count = &tally->right;
	else
		count = &tally->wrong;
	++*count;
	tally->decoded += BUDGET - query.budget;

	if (verbose && count != &tally->right)
		printf("%s %s %s %#lx in %#lx: %d%+d bp %d, table %d%+ld bp %ld, %d decoded\n",
		       count == &tally->wrong ? "wrong" : "unknown", trial_names[trial], path,
		       site->address, image.starts[parents[site->range]], query.step.kind,
		       query.step.offset, query.step.saved_fp, truth->from_bp, truth->offset,
		       truth->saved_bp, BUDGET - query.budget);
}

static void check_image(size_t stride)
{
	struct truth truth;

	parents = calloc(image.nr_starts, sizeof(*parents));
	if (!parents)
		err(1, "calloc");
	for (size_t range = 0; range < image.nr_starts; range++)
		parents[range] = range;

	nr_sites = 0;
	for (size_t range = 0; range < image.nr_starts; range++)
		list_sites(range);

	for (const struct site *site = sites; site < sites + nr_sites; site += stride) {
		if ((only && site->address != only) || !is_entry(parents[site->range]) ||
		    !image_truth(&image, site->address - site->in_call, &truth))
			continue;

		try_site(site, &truth, site->in_call ? CALLED_DIRECTLY : INTERRUPTED);
		if (site->in_call)
			try_site(site, &truth, CALLED_INDIRECTLY);
	}
	free(parents);
}

int main(int argc, char **argv)
{
	size_t stride = 1;
	int option;

	while ((option = getopt(argc, argv, "va:s:")) != -1) {
		verbose |= option == 'v';
		if (option == 'a')
			only = strtoul(optarg, NULL, 16);
		if (option == 's')
			stride = strtoul(optarg, NULL, 10);
		if (option == '?' || !stride)
			errx(2, "usage: check-steps [-v] [-a ADDRESS] [-s STRIDE] FILE...");
	}

	for (; optind < argc; optind++) {
		path = argv[optind];
		if (image_open(&image, path))
			check_image(stride);
		image_close(&image);
	}

	for (int trial = 0; trial < NR_TRIALS; trial++) {
		const struct tally *tally = &tallies[trial];

		printf("%s: right %ld unknown %ld wrong %ld decoded %ld\n", trial_names[trial],
		       tally->right, tally->unknown, tally->wrong, tally->decoded);
	}
	return 0;
}
