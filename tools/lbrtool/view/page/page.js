// SPDX-License-Identifier: GPL-2.0
// What every page shares. Names from a traced program reach the page only as
// textContent or canvas text, never as markup.
'use strict';

/** @param {string} id */
const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));

const DATA = JSON.parse(byId('data').textContent ?? '');
const FONT = '12px system-ui, sans-serif';

/** @param {string} name a colour of page.css, without its dashes */
const themeColor = name => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** @param {string} id */
function addOverlay(id) {
	return document.body.appendChild(Object.assign(document.createElement('div'),
						       { id, hidden: true }));
}

const tooltip = addOverlay('tooltip');
const selection = addOverlay('selection');

/** @param {number} ns */
function formatTime(ns) {
	const [scale, unit] = ns >= 1e9 ? [1e9, 's'] : ns >= 1e6 ? [1e6, 'ms'] :
			      ns >= 1e3 ? [1e3, 'µs'] : [1, 'ns'];

	return `${Number((ns / scale).toPrecision(3))} ${unit}`;
}

/**
 * Clears a canvas and fits it to its element and the screen's density.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 */
function resetCanvas(canvas, height) {
	const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));

	canvas.style.height = `${height}px`;
	canvas.width = canvas.clientWidth * devicePixelRatio;
	canvas.height = height * devicePixelRatio;
	context.scale(devicePixelRatio, devicePixelRatio);
	context.font = FONT;
	context.textBaseline = 'middle';
	return context;
}

/**
 * Draws as much of a text as fits.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {number} width
 */
function drawFitted(context, text, x, y, width) {
	const needed = context.measureText(text).width;
	const kept = Math.floor(text.length * width / needed) - 2;

	if (needed <= width)
		context.fillText(text, x, y);
	else if (kept > 1)
		context.fillText(`${text.slice(0, kept)}…`, x, y, width);
}

/**
 * @param {string | undefined} text with none, the tooltip goes
 * @param {number} x in the window
 * @param {number} y
 */
function showTooltip(text, x = 0, y = 0) {
	tooltip.hidden = !text;
	tooltip.textContent = text ?? '';
	tooltip.style.left = `${Math.min(x + 14, innerWidth - tooltip.offsetWidth - 20)}px`;
	tooltip.style.top = `${Math.max(0, Math.min(y + 14, innerHeight - tooltip.offsetHeight))}px`;
}

/**
 * @param {HTMLElement} element
 * @param {(x: number, y: number) => string | undefined} describe
 */
function onHover(element, describe) {
	element.addEventListener('pointerleave', () => { tooltip.hidden = true; });
	element.addEventListener('pointermove', event => showTooltip(
		event.buttons ? undefined : describe(event.offsetX, event.offsetY),
		event.clientX, event.clientY));
}

/**
 * Lets the user drag out a horizontal range, or with `boxes`, a box. A drag that stays
 * level has no top and bottom.
 * @param {HTMLElement} element
 * @param {(left: number, right: number, top?: number, bottom?: number) => void} selected
 * @param {{boxes?: boolean, clicked?: (x: number, y: number) => void}} options
 */
function onDrag(element, selected, { boxes, clicked } = {}) {
	const SLACK = 3;
	let anchor = { x: 0, y: 0 }, dragging = false;
	const isBox = (/** @type {PointerEvent} */ event) =>
		boxes && Math.abs(anchor.y - event.clientY) > 2 * SLACK;

	element.addEventListener('pointerdown', event => {
		anchor = { x: event.clientX, y: event.clientY };
		dragging = !event.button;
		if (dragging)
			element.setPointerCapture(event.pointerId);
	});
	element.addEventListener('pointermove', event => {
		const whole = (element.parentElement ?? element).getBoundingClientRect();

		selection.hidden = !dragging;
		Object.assign(selection.style, {
			left: `${Math.min(anchor.x, event.clientX)}px`,
			width: `${Math.abs(anchor.x - event.clientX)}px`,
			top: `${isBox(event) ? Math.min(anchor.y, event.clientY) : whole.top}px`,
			height: `${isBox(event) ? Math.abs(anchor.y - event.clientY) : whole.height}px`,
		});
	});
	element.addEventListener('pointercancel', () => {
		dragging = false;
		selection.hidden = true;
	});
	element.addEventListener('pointerup', event => {
		const origin = element.getBoundingClientRect();
		const [left, right] = [anchor.x, event.clientX].map(x => x - origin.left).sort((a, b) => a - b);
		const [top, bottom] = [anchor.y, event.clientY].map(y => y - origin.top).sort((a, b) => a - b);

		selection.hidden = true;
		if (!dragging)
			return;
		dragging = false;
		if (isBox(event))
			selected(left, right, top, bottom);
		else if (right - left > SLACK)
			selected(left, right);
		else
			clicked?.(left, top);
	});
}
