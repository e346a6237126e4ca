// SPDX-License-Identifier: GPL-2.0
// Time from left to right: its axis, and the timeline of threads.

const GUTTER = 160;
const THREAD_ROW = 16;
const MAX_THREAD_ROWS = 400;
const AXIS_HEIGHT = 18;
const KIND_COLORS = ['sleeping', 'uninterruptible', 'runqueue'];

/**
 * @param {HTMLElement} canvas
 * @param {TimeRange} range
 * @param {number} time
 */
const timeToX = (canvas, range, time) => GUTTER + (canvas.clientWidth - GUTTER) *
	Math.min(1, Math.max(0, (time - range.start) / (range.end - range.start)));

/**
 * @param {HTMLElement} canvas
 * @param {TimeRange} range
 * @param {number} x
 */
const xToTime = (canvas, range, x) => range.start + (range.end - range.start) *
	Math.min(1, Math.max(0, (x - GUTTER) / (canvas.clientWidth - GUTTER)));

/**
 * @param {CanvasRenderingContext2D} context
 * @param {TimeRange} range
 * @param {number} height of the chart above it
 */
function drawTimeAxis(context, range, height) {
	const rough = (range.end - range.start) / 8;
	const decade = 10 ** Math.floor(Math.log10(rough));
	const step = decade * ([1, 2, 5].find(factor => factor * decade >= rough) ?? 10);
	const digits = Math.max(0, 9 - Math.floor(Math.log10(step)));

	context.textAlign = 'center';
	for (let tick = Math.ceil(range.start / step); tick * step <= range.end; tick++) {
		const x = timeToX(context.canvas, range, tick * step);

		context.fillStyle = themeColor('line');
		context.fillRect(x, 0, 1, height + 4);
		context.fillStyle = themeColor('faint');
		if (x < context.canvas.clientWidth - 30)
			context.fillText(`${(tick * step / 1e9).toFixed(digits)} s`, x, height + 12);
	}
}

/**
 * Scrolls a chart as little as will show a part of it.
 * @param {HTMLElement} canvas
 * @param {number} top
 * @param {number} height
 */
function scrollToRow(canvas, top, height) {
	const frame = /** @type {HTMLElement} */ (canvas.parentElement);

	frame.scrollTop = clamp(frame.scrollTop, top + height - frame.clientHeight, top);
}

/**
 * A heading for each process, and its threads below. A lone thread is its own heading.
 * @typedef {{label: string, pid: number, tid: number, heading: boolean, spans: Span[]}} Row
 * @param {Span[]} spans
 */
function timelineRows(spans) {
	const all = [...groupBy(spans, span => span.tid).values()];
	// Where not all fit, those that block most often say most.
	const kept = all.sort((a, b) => b.length - a.length).slice(0, MAX_THREAD_ROWS)
		.sort(([a], [b]) => a.pid - b.pid || a.tid - b.tid);
	/** @type {Row[]} */
	const rows = [];

	for (const [pid, threads] of groupBy(kept, ([first]) => first.pid)) {
		const heading = { label: processLabel(pid), pid, tid: 0, heading: true, spans: [] };

		if (PROCESSES.get(pid)?.size === 1 && threads[0][0].tid === pid) {
			rows.push({ ...heading, spans: threads[0] });
			continue;
		}
		rows.push(heading, ...threads.map(own => ({
			label: threadLabel(own[0]), pid, tid: own[0].tid, heading: false, spans: own,
		})));
	}
	return { rows, nrThreads: all.length };
}

/**
 * Returns a function that finds the row and the span at a point.
 * @param {HTMLCanvasElement} canvas
 * @param {Row[]} rows
 * @param {TimeRange} range
 * @param {(span: Span) => boolean} isChosen
 * @param {Span | undefined} picked
 */
function drawTimeline(canvas, rows, range, isChosen, picked) {
	const context = resetCanvas(canvas, Math.max(rows.length, 1) * THREAD_ROW);
	const colors = KIND_COLORS.map(themeColor), textColor = themeColor('text');

	context.strokeStyle = textColor;
	context.lineWidth = 2;
	rows.forEach(({ label, heading, spans }, row) => {
		const indent = heading ? 0 : 12;

		context.globalAlpha = 1;
		context.fillStyle = textColor;
		context.font = heading ? `600 ${FONT}` : FONT;
		drawFitted(context, label, indent, (row + 0.5) * THREAD_ROW, GUTTER - 8 - indent);
		for (const span of spans) {
			const x = timeToX(canvas, range, span.start);
			const width = timeToX(canvas, range, span.end) - x;
			const filled = clamp(span.time / (span.end - span.start || 1), 0.25, 1);

			context.globalAlpha = filled * (isChosen(span) ? 1 : 0.15);
			context.fillStyle = colors[span.path.kind];
			// The gap keeps two long blocks in a row apart.
			context.fillRect(x, row * THREAD_ROW + 2, width > 3 ? width - 1 : Math.max(width, 0.5),
					 THREAD_ROW - 4);
		}
		if (picked && spans.includes(picked)) {
			const x = timeToX(canvas, range, picked.start);

			context.globalAlpha = 1;
			context.strokeRect(x, row * THREAD_ROW + 1, timeToX(canvas, range, picked.end) - x,
					   THREAD_ROW - 2);
			scrollToRow(canvas, row * THREAD_ROW, THREAD_ROW);
		}
	});
	return (/** @type {number} */ x, /** @type {number} */ y) => {
		const row = rows[Math.floor(y / THREAD_ROW)];
		const within = (/** @type {number} */ slack) => row?.spans.find(span =>
			timeToX(canvas, range, span.start) <= x + slack &&
			timeToX(canvas, range, span.end) >= x - slack);

		return { row, span: within(0) ?? within(2) };
	};
}
