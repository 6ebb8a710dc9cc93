// @ts-check
"use strict";

/**
 * @typedef {object} Box
 * @property {SVGSVGElement} element
 * @property {string} name
 * @property {string} figures
 * @property {number} start In percent of the whole profile, as is `width`.
 * @property {number} width
 * @property {number} y Callers have a smaller one.
 */

/** Positions are rounded in the file. No box is anywhere near this narrow. */
const SLACK = 1e-4;
/** In pixels. */
const NARROWEST_LABEL = 24;
const HELP = "Point at a frame for its figures, and click to zoom.";

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
function byId(id) {
	return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {Element} element
 * @returns {Box}
 */
function readBox(element) {
	const [name, figures] = (element.firstElementChild?.textContent ?? "").split("\n");
	/** @type {(attribute: string) => number} */
	const number = (attribute) => parseFloat(element.getAttribute(attribute) ?? "0");

	return {
		element: /** @type {SVGSVGElement} */ (element),
		name,
		figures,
		start: number("x"),
		width: number("width"),
		y: number("y"),
	};
}

const boxes = Array.from(document.querySelectorAll(".box"), readBox);
const boxOf = new Map(boxes.map((box) => [/** @type {Element} */ (box.element), box]));
const field = /** @type {HTMLInputElement} */ (byId("search"));
let focused = boxes[0];

/**
 * @param {Box} outer
 * @param {Box} inner
 * @returns {boolean}
 */
function spans(outer, inner) {
	return (
		inner.start > outer.start - SLACK &&
		inner.start + inner.width < outer.start + outer.width + SLACK
	);
}

/**
 * Stretches a box across the window, with its callers above it and its callees below.
 * @param {Box} target
 * @returns {void}
 */
function zoom(target) {
	focused = target;
	for (const box of boxes) {
		const outer = box.y < target.y && spans(box, target);
		const inner = box.y >= target.y && spans(target, box);
		const start = inner ? (box.start - target.start) / target.width : 0;
		const width = inner ? box.width / target.width : 1;

		box.element.classList.toggle("hidden", !outer && !inner);
		box.element.classList.toggle("outer", outer);
		box.element.classList.toggle("narrow", width * window.innerWidth < NARROWEST_LABEL);
		box.element.setAttribute("x", `${100 * start}%`);
		box.element.setAttribute("width", `${100 * width}%`);
	}
}

/**
 * Names are full of brackets and stars, so the text matches both as it is and as a pattern.
 * @param {string} text
 * @returns {(name: string) => boolean}
 */
function matcher(text) {
	try {
		const pattern = new RegExp(text, "i");

		return (name) => name.includes(text) || pattern.test(name);
	} catch {
		return (name) => name.includes(text);
	}
}

/**
 * Marks the matches, and adds up their share with nested ones counted once.
 * @returns {void}
 */
function search() {
	const matches = matcher(field.value);
	const found = boxes.filter((box) =>
		box.element.classList.toggle(
			"match",
			field.value !== "" && box !== boxes[0] && matches(box.name),
		),
	);
	let share = 0;
	let end = 0;

	for (const box of found.sort((a, b) => a.start - b.start)) {
		share += Math.max(0, box.start + box.width - Math.max(end, box.start));
		end = Math.max(end, box.start + box.width);
	}
	byId("matched").textContent = field.value ? `Matched: ${share.toFixed(1)}%` : "";
}

/** @returns {void} */
function reset() {
	field.value = "";
	search();
	zoom(boxes[0]);
}

/**
 * @param {Event} event
 * @returns {Box | undefined}
 */
function boxAt(event) {
	const element = /** @type {Element} */ (event.target).closest(".box");

	return element ? boxOf.get(element) : undefined;
}

document.addEventListener("click", (event) => zoom(boxAt(event) ?? focused));
document.addEventListener("mouseover", (event) => {
	const box = boxAt(event);

	byId("details").textContent = box ? `${box.figures}: ${box.name}` : HELP;
});
document.addEventListener("keydown", (event) => {
	if (event.key === "Escape") {
		reset();
	} else if (event.key === "/" && event.target !== field) {
		event.preventDefault();
		field.focus();
	}
});
window.addEventListener("resize", () => zoom(focused));
field.addEventListener("input", search);
byId("reset").addEventListener("click", reset);
byId("details").textContent = HELP;
zoom(focused);
