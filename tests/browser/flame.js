// @ts-check
"use strict";

/* Works the graph through what is on the screen: hit testing, focus and typed text. */
window.addEventListener("load", () => {
	const page = /** @type {Document} */ (document.querySelector("iframe")?.contentDocument);
	/** @type {string[]} */
	const lines = [];

	/** @type {(what: string, got: unknown, wanted: unknown) => void} */
	const check = (what, got, wanted) => {
		lines.push(`${got}` === `${wanted}` ? `ok - ${what}` : `not ok - ${what}: got ${got}`);
	};
	/** @type {(name: string) => Element[]} */
	const named = (name) =>
		[...page.querySelectorAll(".box")]
			.filter((box) => box.querySelector("title")?.textContent?.startsWith(`${name}\n`))
			.map((box) => /** @type {Element} */ (box.querySelector("rect")));
	/** @type {(name: string) => number[]} In percent of the graph; 0 if hidden. */
	const widths = (name) => {
		const whole = named("all")[0].getBoundingClientRect().width;

		return named(name).map((rect) => Math.round((100 * rect.getBoundingClientRect().width) / whole));
	};
	/** @type {(type: string, element: Element) => void} */
	const mouse = (type, element) => {
		const { x, y, width, height } = element.getBoundingClientRect();

		page.elementFromPoint(x + width / 2, y + height / 2)?.dispatchEvent(
			new MouseEvent(type, { bubbles: true }),
		);
	};
	/** @type {(key: string) => void} */
	const press = (key) => void page.dispatchEvent(new KeyboardEvent("keydown", { key }));
	/** @type {(text: string) => string} */
	const search = (text) => {
		press("/");

		const field = /** @type {HTMLInputElement} */ (page.activeElement);

		field.value = text;
		field.dispatchEvent(new Event("input"));
		return `${page.querySelectorAll(".match").length} ${page.getElementById("matched")?.textContent}`;
	};

	check("widths follow the samples", [widths("step"), widths("solve")], [50, 20, 40, 20]);
	mouse("mouseover", named("a;b")[0]);
	check("pointing gives the figures", page.getElementById("details")?.textContent,
		"10.00%, 10.0 ms, 10 samples, in app: a;b");
	mouse("click", named("step")[0]);
	check("a click zooms", [widths("main"), widths("step"), widths("a;b")], [100, 100, 20]);
	check("other branches are hidden", [widths("walk"), widths("solve")], [0, 0, 80, 0]);
	mouse("click", named("main")[0]);
	check("a click on a caller zooms out", widths("step"), 53);
	mouse("click", /** @type {Element} */ (page.getElementById("reset")));
	check("the button resets", widths("step"), 50);
	check("nested matches count once", search("solve"), "3 Matched: 60.0%");
	check("a pattern matches", search("^(WALK|init)$"), "2 Matched: 45.0%");
	check("text that is a bad pattern matches", search("[](int*"), "1 Matched: 25.0%");
	check("a hostile name is text", [search("<script>"), page.documentElement.id], "1 Matched: 5.0%,");
	press("Escape");
	check("Escape clears the search", page.querySelectorAll(".match").length, 0);

	mouse("click", named("step")[0]);
	search("solve");
	/** @type {Element} */ (document.getElementById("results")).textContent =
		`\n${lines.join("\n")}\n1..${lines.length}\n`;
});
