// SPDX-License-Identifier: GPL-2.0
// The recording that the blocked-time page shows, and sums over parts of it.
// Times are in nanoseconds from the start of the recording.

/**
 * @typedef {{name: string, kind: string, file: string, source?: string, line?: number, gap?: boolean,
 *   unnamed?: boolean}} Site
 * @typedef {object} Place a thread's name and stack
 * @property {string} comm
 * @property {string[]} marks
 * @property {number[]} kernel indexes of sites, innermost first
 * @property {number[]} user the same
 * @typedef {object} PathDetails
 * @property {number} kind 0 sleeping, 1 uninterruptible, 2 preempted
 * @property {boolean} estimated
 * @property {boolean} idle
 * @property {Site[]} stack for the flame graph: the thread's name, then outermost first
 * @typedef {Place & PathDetails} Path
 * @typedef {object} Step one step in a chain of wakers
 * @property {Step} [previous] absent for the path's own waker
 * @property {Place} [waited] where the previous step's thread slept
 * @property {Place} [place] where the wake-up came from
 * @typedef {object} Span one block, or several that were merged
 * @property {number} id
 * @property {number} pid
 * @property {number} tid
 * @property {Path} path
 * @property {number} start
 * @property {number} end
 * @property {number} time blocked, between start and end
 * @property {number} queued the part of time in the run queue
 * @property {number} count
 * @property {Step} [waker] the last step of its chain
 * @typedef {{start: number, end: number}} TimeRange
 * @typedef {{time: number, count: number}} Share
 * @typedef {Share & {queued: number, start: number, steps: Map<Step, Share>}} Total
 */

const WHOLE = { start: 0, end: Math.max(DATA.duration, 1) };
const KIND_WORDS = ['sleeping', 'uninterruptible', 'preempted'];

/** @type {(value: number, least: number, most: number) => number} */
const clamp = (value, least, most) => Math.min(most, Math.max(least, value));

/**
 * @template Item, Key
 * @param {Item[]} items
 * @param {(item: Item) => Key} keyOf
 */
function groupBy(items, keyOf) {
	/** @type {Map<Key, Item[]>} */
	const groups = new Map();

	for (const item of items)
		groups.get(keyOf(item))?.push(item) ?? groups.set(keyOf(item), [item]);
	return groups;
}

/** @type {Path[]} */
const PATHS = [];

for (const path of DATA.paths) {
	PATHS[path.id] = { ...path, stack: [{ name: path.comm, kind: 'thread', file: '' },
		...path.sites.map((/** @type {number} */ id) => DATA.sites[id])] };
}

/** @type {Step[]} */
const STEPS = DATA.steps.map(() => ({}));

/** @type {number[][]} */ (DATA.steps).forEach(([previous, waited, place], index) => Object.assign(
	STEPS[index], { previous: STEPS[previous], waited: DATA.places[waited], place: DATA.places[place] }));

/** @type {Span[]} */
const SPANS = /** @type {number[][]} */ (DATA.spans)
	.map(([tid, path, start, length, time, count], id) => {
		const [pid, queued, step] = DATA.spanDetails[id];

		return { id, pid, tid, path: PATHS[path], start, end: start + length, time, count,
			 queued: PATHS[path].kind === 2 ? time : queued, waker: STEPS[step] };
	})
	.sort((a, b) => a.start - b.start);

/** @type {Map<number, Map<number, Span>>} the last span of each thread of each process, by id */
const PROCESSES = new Map();

for (const span of [...SPANS].sort((a, b) => a.pid - b.pid || a.tid - b.tid))
	PROCESSES.set(span.pid, (PROCESSES.get(span.pid) ?? new Map()).set(span.tid, span));

/** @param {{pid: number, tid: number}} thread */
const threadLabel = ({ pid, tid }) => `${PROCESSES.get(pid)?.get(tid)?.path.comm} ${tid}`;

/** @param {number} pid */
const processLabel = pid =>
	PROCESSES.get(pid)?.has(pid) ? threadLabel({ pid, tid: pid }) : `process ${pid}`;

/** @param {Site} site */
const isFunction = site => site.kind !== 'thread' && site.kind !== 'mark';

/** @param {Span} span */
const meanLength = span => span.time / span.count;

/**
 * @param {TimeRange} range
 * @param {number} start
 * @param {number} end
 */
const overlap = (range, start, end) =>
	Math.max(0, Math.min(end, range.end) - Math.max(start, range.start));

/**
 * The share of a span's blocks that end in a range. Those of a merged span end all along it.
 * @param {Span} span
 * @param {TimeRange} range
 */
function shareEnding(span, range) {
	const firstEnd = span.start + meanLength(span);

	if (span.count > 1 && firstEnd < span.end)
		return overlap(range, firstEnd, span.end) / (span.end - firstEnd);
	return span.end > range.start && span.end <= range.end ? 1 : 0;
}

/**
 * What a range holds of a span: the time inside it, or with `byEnd`, the blocks that end there.
 * @param {Span} span
 * @param {TimeRange} range
 * @param {boolean} byEnd
 */
function partOf(span, range, byEnd) {
	const share = byEnd || span.end === span.start ? shareEnding(span, range) :
		overlap(range, span.start, span.end) / (span.end - span.start);
	// One block is in the run queue at its end.
	const queued = byEnd || span.count > 1 ? span.queued * share :
		overlap(range, span.end - span.queued, span.end);

	return { time: span.time * share, queued, count: Math.ceil(span.count * share) };
}

/**
 * @param {Span[]} spans in order of their start
 * @param {TimeRange} range
 * @param {boolean} byEnd
 */
function sumByPath(spans, range, byEnd) {
	/** @type {Map<Path, Total>} */
	const totals = new Map();

	for (const span of spans) {
		const part = partOf(span, range, byEnd);
		const total = totals.get(span.path) ??
			{ time: 0, queued: 0, count: 0, start: span.start, steps: new Map() };

		total.time += part.time;
		total.queued += part.queued;
		total.count += part.count;
		for (let step = span.waker; step; step = step.previous) {
			const { time, count } = total.steps.get(step) ?? { time: 0, count: 0 };

			total.steps.set(step, { time: time + part.time, count: count + part.count });
		}
		totals.set(span.path, total);
	}
	return totals;
}

/** @param {Iterable<Share>} shares */
const totalTime = shares => [...shares].reduce((sum, share) => sum + share.time, 0);

/** @type {(part: number, whole: number) => string} */
const formatShare = (part, whole) => `${(100 * part / (whole || 1)).toFixed(1)}%`;

/** @param {number} count */
const formatBlocks = count => `${count.toLocaleString('en')} block${count === 1 ? '' : 's'}`;
