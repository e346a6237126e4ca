// SPDX-License-Identifier: GPL-2.0
// The heat map: blocks, counted by when they ended and by their length.

/**
 * @typedef {{column: number, row: number}} Cell row 0 is the lowest
 * @typedef {ReturnType<typeof countHeat>} Heat
 */

const HEAT_HEIGHT = 112;
const HEAT_CELL = 9;
const FAINTEST_CELL = 0.2;

/** @param {number} level the bands of length begin at 1, 2, 5, 10, 20 ns and so on */
const levelStart = level => [1, 2, 5][level % 3] * 10 ** Math.floor(level / 3);

/** @param {number} length */
function levelOf(length) {
	let level = 3 * Math.floor(Math.log10(Math.max(length, 1)));

	while (levelStart(level + 1) <= length)
		level++;
	return level;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Span[]} spans
 * @param {TimeRange} range
 */
function countHeat(canvas, spans, range) {
	const columns = Math.max(1, Math.floor((canvas.clientWidth - GUTTER) / HEAT_CELL));
	const perColumn = (range.end - range.start) / columns;
	const edge = (/** @type {number} */ column) => Math.round(range.start + column * perColumn);
	const columnOf = (/** @type {number} */ time) => Math.floor((time - range.start) / perColumn);
	/** @type {Map<number, Float64Array>} */
	const levels = new Map();

	for (const span of spans.filter(span => shareEnding(span, range))) {
		const level = levelOf(meanLength(span));
		const counts = levels.get(level) ?? new Float64Array(columns);
		const first = Math.max(0, columnOf(Math.min(span.start + meanLength(span), span.end)) - 1);
		const last = Math.min(columns - 1, columnOf(span.end) + 1);

		for (let column = first; column <= last; column++)
			counts[column] += span.count * shareEnding(span, { start: edge(column), end: edge(column + 1) });
		levels.set(level, counts);
	}
	const lowest = Math.min(...levels.keys()), rows = Math.max(0, Math.max(...levels.keys()) - lowest + 1);

	return {
		levels, columns, rows, lowest, edge,
		most: Math.ceil(Math.max(1, ...[...levels.values()].map(counts => Math.max(...counts)))),
		width: (canvas.clientWidth - GUTTER) / columns, height: HEAT_HEIGHT / rows,
	};
}

/**
 * @param {Heat} heat
 * @param {Cell} cell
 * @returns {Cell}
 */
const heatClamp = (heat, { column, row }) =>
	({ column: clamp(column, 0, heat.columns - 1), row: clamp(row, 0, heat.rows - 1) });

/** @type {(heat: Heat, x: number, y: number) => Cell} */
const heatCellAt = (heat, x, y) => ({
	column: Math.floor((x - GUTTER) / heat.width), row: Math.floor((HEAT_HEIGHT - y) / heat.height),
});

/** @type {(heat: Heat, cell: Cell) => number} */
const heatCount = (heat, { column, row }) => Math.ceil(heat.levels.get(heat.lowest + row)?.[column] ?? 0);

/**
 * The box between two cells, as a selection and on the canvas.
 * @param {Heat} heat
 * @param {Cell} from
 * @param {Cell} to
 */
function heatBox(heat, from, to = from) {
	const left = Math.min(from.column, to.column), right = Math.max(from.column, to.column) + 1;
	const low = Math.min(from.row, to.row), high = Math.max(from.row, to.row) + 1;

	return {
		range: { start: heat.edge(left), end: heat.edge(right) },
		// The first band also holds the blocks of no length.
		lengths: { start: heat.lowest + low && levelStart(heat.lowest + low), end: levelStart(heat.lowest + high) },
		x: GUTTER + left * heat.width, y: HEAT_HEIGHT - high * heat.height,
		width: (right - left) * heat.width, height: (high - low) * heat.height,
	};
}

/** @param {TimeRange} lengths */
const formatLengths = ({ start, end }) => `${formatTime(start)} to ${formatTime(end)}`;

/** @type {(heat: Heat, cell: Cell) => string} */
const describeCell = (heat, cell) =>
	`${formatBlocks(heatCount(heat, cell))}\nof ${formatLengths(heatBox(heat, cell).lengths)}`;

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Heat} heat
 */
function drawLengthAxis(context, heat) {
	const every = heat.height >= 14 ? 1 : heat.height >= 4.5 ? 3 : 6;

	context.textAlign = 'right';
	for (let row = 0; heat.rows && row <= heat.rows; row++) {
		const y = HEAT_HEIGHT - row * heat.height;

		if ((heat.lowest + row) % every)
			continue;
		context.fillStyle = themeColor('line');
		context.fillRect(GUTTER - 4, y, context.canvas.clientWidth, 1);
		context.fillStyle = themeColor('faint');
		context.fillText(formatTime(levelStart(heat.lowest + row)), GUTTER - 10, Math.max(y, 6));
	}
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Heat} heat
 * @param {TimeRange} range
 * @param {Cell[]} cursor the corners of the keyboard's box, if it has one
 */
function drawHeatmap(canvas, heat, range, cursor) {
	const context = resetCanvas(canvas, HEAT_HEIGHT + AXIS_HEIGHT);

	drawTimeAxis(context, range, HEAT_HEIGHT);
	drawLengthAxis(context, heat);
	// One colour fades into the background, so the busiest cell stands out most in each theme.
	context.fillStyle = themeColor('heat');
	for (const [level, counts] of heat.levels) {
		counts.forEach((count, column) => {
			const { x, y } = heatBox(heat, { column, row: level - heat.lowest });
			const strength = heat.most > 1 ? Math.log(Math.max(count, 1)) / Math.log(heat.most) : 1;

			context.globalAlpha = FAINTEST_CELL + (1 - FAINTEST_CELL) * strength;
			if (count)
				context.fillRect(x, y, heat.width - 1, heat.height - 1);
		});
	}
	if (cursor.length) {
		const { x, y, width, height } = heatBox(heat, cursor[0], cursor[1]);

		Object.assign(context, { globalAlpha: 1, strokeStyle: themeColor('match'), lineWidth: 2 });
		context.strokeRect(x, y, width - 1, height - 1);
	}
	byId('legend').replaceChildren(...heat.most > 1 ? ['1', document.createElement('i')] : [],
				       `${formatBlocks(heat.most)} a cell`);
}
