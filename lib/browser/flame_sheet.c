/*
 * A flame graph that hangs from its root, a row for each level. Only boxes that are at least a
 * column wide are laid out, so the work follows the screen and not the profile.
 */
#include "browser/sheet.h"

#include "base/saturate.h"
#include "base/text.h"
#include "query/origin.h"
#include "symbol/shorten.h"

#include <math.h>
#include <sys/param.h>

enum {
	LEAST_MEASURED = 3, /* columns of a box that a metric colours */
	TRUNK_PERCENT = 90,
	SMALL_CHANGE = 20, /* one part in this many of a box is no change to colour it for */
};

/* Two modules may each have a function of one name. */
static char *step_of(const struct browser *browser, const struct stacks_node *node)
{
	const struct stacks_name *name = stacks_name(&browser->stacks, node);

	return xasprintf("%s/%s", profile_module_name(browser->profile, name->module), name->text);
}

static bool is_step(const struct browser *browser, const struct stacks_node *node,
		    const struct strings *path)
{
	scoped(freep) char *step = node->depth <= path->len ? step_of(browser, node) : NULL;

	return step && text_equal(step, path->at[node->depth - 1]);
}

/* The boxes down to the one that is zoomed to, each as wide as the screen. Some may have gone. */
static void lay_out_trunk(struct browser *browser, const struct place *place)
{
	const struct stacks *stacks = browser_stacks(browser);

	browser->boxes.len = 0;
	vec_push(&browser->boxes, {stacks_root(stacks), .width = browser->width});
	for (size_t depth = 0; depth < place->zoom && depth + 1 == browser->boxes.len; depth++) {
		struct stacks_nodes children =
			stacks_children(stacks, &browser->boxes.at[depth].node);

		vec_each(child, &children)
			if (child->weight[0] && depth + 1 == browser->boxes.len &&
			    is_step(browser, child, &place->path))
				vec_push(&browser->boxes, {*child, depth, .width = browser->width});
		vec_free(&children);
	}
}

static void make(struct browser *browser)
{
	const struct place *place = browser_place(browser);

	lay_out_trunk(browser, place);

	const size_t trunk = browser->boxes.len - 1;
	const double scale =
		(double)browser->width / (double)browser->boxes.at[trunk].node.weight[0];

	for (size_t i = trunk; i < browser->boxes.len; i++) {
		struct stacks_nodes children =
			stacks_children(&browser->stacks, &browser->boxes.at[i].node);
		uint64_t start = browser->boxes.at[i].start;

		vec_each(child, &children) {
			const size_t left = (size_t)llround((double)start * scale);
			const size_t end =
				(size_t)llround((double)(start + child->weight[0]) * scale);

			if ((double)child->weight[0] * scale >= 1)
				vec_push(&browser->boxes, {*child, i, start, left, end - left});
			start += child->weight[0];
		}
		vec_free(&children);
	}
}

/* The deepest box that is on the place's path. */
static size_t find_selected(const struct browser *browser, const struct place *place)
{
	size_t selected = 0;

	for (size_t i = 1; i < browser->boxes.len; i++)
		if (browser->boxes.at[i].parent == selected &&
		    is_step(browser, &browser->boxes.at[i].node, &place->path))
			selected = i;
	return selected;
}

static bool is_found(const struct browser *browser, const struct flame_box *box)
{
	const char *search = browser_place(browser)->search;

	return search && box->node.depth &&
	       strcasestr(stacks_name(&browser->stacks, &box->node)->text, search);
}

/* Of the metric that ranks rows. */
static struct estimate figure_of(const struct browser *browser, const struct stacks_node *node)
{
	const struct query *query = browser->report.query;
	uint64_t values[PROFILE_MAX_COLUMNS];

	return estimate_metric(query->ranking,
			       stacks_sums(query, &browser->stacks, node, false, values));
}

static enum tint tint_of(const struct browser *browser, const struct flame_box *box)
{
	const struct query *query = browser->report.query;
	const struct stacks_node *node = &box->node;

	if (is_found(browser, box))
		return TINT_FOUND;
	if (query->base) {
		const double change = query_change(query, node->weight[1], node->weight[0]);

		return fabs(change) < query_per_run(query, node->weight[0]) / SMALL_CHANGE
			       ? TINT_NEUTRAL
		       : change > 0 ? TINT_MORE
				    : TINT_LESS;
	}
	if (!node->depth || (query->ranking && box->width < LEAST_MEASURED))
		return TINT_NEUTRAL;
	if (query->ranking) {
		const struct estimate own = figure_of(browser, node);
		const struct estimate all = estimate_metric(query->ranking, sums_of_all(query));

		return !estimates_differ(own, all) ? TINT_NEUTRAL
		       : own.value > all.value     ? TINT_MORE
						   : TINT_LESS;
	}

	const struct stacks_name *name = stacks_name(&browser->stacks, node);

	if (origin_is_kernel(profile_text(query->profile,
					  profile_module(query->profile, name->module)->path)))
		return TINT_KERNEL;
	return *name->text == '[' ? TINT_NEUTRAL : strlen(name->text) % 2 ? TINT_WARM : TINT_WARMER;
}

/* Brackets show where it ends, since there may be no colour. */
static void draw_box(const struct browser *browser, size_t index, struct area area)
{
	const struct flame_box *box = &browser->boxes.at[index];
	const char *name =
		box->node.depth ? stacks_name(&browser->stacks, &box->node)->text : "all";
	size_t room = excess(box->width, 2);
	scoped(freep) char *brief = shorten_to_fit(name, room);
	scoped(freep) char *safe = text_for_locale(text_after(brief, "...::") ?: brief);
	const size_t len = text_fit(safe, &room);
	scoped(freep) char *text = box->width < 2 ? xstrdup("|")
						  : xasprintf("[%.*s%*s]", (int)len, safe,
							      (int)(box->width - 2 - room), "");

	area.left = box->left;
	area.width = box->width;
	display_put(area,
		    (struct look){.tint = tint_of(browser, box),
				  .reversed = index == browser->selected},
		    text);
}

/* The share of the stacks that have a function that the search finds. */
static double found_percent(const struct browser *browser, const char *search)
{
	const struct stacks *stacks = &browser->stacks;
	scoped(freep) bool *found = xcalloc(stacks->names.len + 1, sizeof(*found));
	uint32_t first = UINT32_MAX; /* level of the stack in hand that has one */
	uint64_t weight = 0;

	for (size_t i = 0; i < stacks->names.len; i++)
		found[i] = strcasestr(stacks->names.at[i].text, search);
	vec_each(stack, stacks) {
		if (first >= stack->shared)
			first = UINT32_MAX;
		for (uint32_t i = stack->shared; i < stack->depth && first == UINT32_MAX; i++)
			first = found[stack->names[i]] ? i : first;
		weight += first == UINT32_MAX ? 0 : stack->weight[0];
	}
	return percent_of(weight, query_weight(browser->report.query));
}

static char *title_of(const struct browser *browser, const struct place *place)
{
	const struct query *query = browser->report.query;
	scoped(strings_free) struct strings parts = {0};

	strings_add(&parts, "Flame graph of %s", query_event(query));
	if (query->base)
		strings_add(&parts, "red grew and blue shrank");
	else if (query->ranking)
		strings_add(&parts, "red has more %s, blue less", query->ranking->stored->name);
	if (place->search)
		strings_add(&parts, "%.1f%% matches", found_percent(browser, place->search));
	return strings_join(&parts, "; ");
}

static void select_box(struct browser *browser, size_t index)
{
	struct place *place = browser_place(browser);
	const size_t depth = browser->boxes.at[index].node.depth;

	strings_free(&place->path);
	while (place->path.len < depth)
		vec_push(&place->path, NULL);
	for (const struct flame_box *box = &browser->boxes.at[index]; box->node.depth;
	     box = &browser->boxes.at[box->parent])
		place->path.at[box->node.depth - 1] = step_of(browser, &box->node);
	browser->selected = index;
	if (depth < place->zoom) {
		place->zoom = depth;
		place->serial = ++browser->places.serials;
	}
}

static size_t heaviest_child(const struct browser *browser, size_t parent)
{
	const struct flame_box *boxes = browser->boxes.at;
	size_t best = parent;

	for (size_t i = parent + 1; i < browser->boxes.len; i++)
		if (boxes[i].parent == parent &&
		    (best == parent || boxes[i].node.weight[0] > boxes[best].node.weight[0]))
			best = i;
	return best;
}

/* A long trunk of start-up code would fill the screen, and say nothing. */
static void start_at_fork(struct browser *browser, struct place *place, size_t height)
{
	size_t last = 0;

	for (size_t next; (next = heaviest_child(browser, last)) != last &&
			  percent_of(browser->boxes.at[next].node.weight[0],
				     browser->boxes.at[0].node.weight[0]) >= TRUNK_PERCENT;)
		last = next;
	place->has_cursor = true;
	if (browser->boxes.at[last].node.depth < height / 2)
		return;
	select_box(browser, last);
	place->top = excess(browser->boxes.at[last].node.depth, 2);
}

static struct sheet_words draw(struct browser *browser, struct area area)
{
	struct place *place = browser_place(browser);
	const struct query *query = browser->report.query;

	if (!place->has_cursor)
		start_at_fork(browser, place, area.height);
	browser->selected = find_selected(browser, place);

	const struct stacks_node *node = &browser->boxes.at[browser->selected].node;
	const struct query_metric *metric = query->base ? NULL : query->ranking;
	scoped(freep) char *figures =
		words_box(query, &browser->stacks, node, metric,
			  metric ? figure_of(browser, node) : (struct estimate){0});

	browser->count = browser->boxes.at[browser->boxes.len - 1].node.depth + 1;
	browser->height = area.height;
	place->cursor = node->depth;
	/* What a box calls should show below it. */
	place_scroll(place, browser->count, area.height - area.height / 3);
	for (size_t i = 0; i < browser->boxes.len; i++) {
		const size_t row = browser->boxes.at[i].node.depth - place->top;

		if (row < area.height)
			draw_box(browser, i, (struct area){area.top + row, .height = 1});
	}
	return (struct sheet_words){
		title_of(browser, place),
		xasprintf("%s: %s", figures,
			  node->depth ? stacks_name(&browser->stacks, node)->text : "all")};
}

static size_t next_found(const struct browser *browser, size_t from, bool forward)
{
	const size_t count = browser->boxes.len;

	for (size_t i = 1; i <= count; i++) {
		const size_t index = (from + (forward ? i : count - i)) % count;

		if (is_found(browser, &browser->boxes.at[index]))
			return index;
	}
	return from;
}

static size_t follow(const struct browser *browser, size_t from, int key)
{
	const struct flame_box *boxes = browser->boxes.at;
	const size_t beside = key == PRESS_LEFT ? from - 1 : from + 1;
	const size_t levels = key == PRESS_UP || key == PRESS_DOWN    ? 1
			      : key == PRESS_HOME || key == PRESS_END ? browser->count
								      : browser->height;

	if (key == 'n' || key == 'N')
		return next_found(browser, from, key == 'n');
	if (key == PRESS_LEFT || key == PRESS_RIGHT)
		return beside < browser->boxes.len &&
				       boxes[beside].node.depth == boxes[from].node.depth
			       ? beside
			       : from;
	for (size_t i = 0; i < levels; i++)
		from = key == PRESS_UP || key == PRESS_PAGE_UP || key == PRESS_HOME
			       ? boxes[from].parent
			       : heaviest_child(browser, from);
	return from;
}

static bool press(struct browser *browser, int key)
{
	const size_t depth = browser->boxes.at[browser->selected].node.depth;

	if (key == PRESS_ENTER && depth == browser_place(browser)->zoom) {
		keys_open_function(browser, PLACE_CALLS);
	} else if (key == PRESS_ENTER) {
		struct place *place = places_stay(&browser->places);

		place->zoom = depth;
		place->top = excess(depth, 1);
		place->serial = ++browser->places.serials;
	} else if ((key >= PRESS_UP && key <= PRESS_END) || key == 'n' || key == 'N') {
		select_box(browser, follow(browser, browser->selected, key));
	} else {
		return false;
	}
	return true;
}

static struct mark chosen(const struct browser *browser)
{
	const struct stacks_node *node = &browser->boxes.at[browser->selected].node;
	const struct stacks_name *name = node->depth ? stacks_name(&browser->stacks, node) : NULL;
	const uint32_t text =
		name ? intern_find(&browser->profile->texts, name->text, strlen(name->text))
		     : INTERN_NONE;

	if (text == INTERN_NONE)
		return (struct mark){0};
	return mark_make(browser->report.query, BY_FUNCTION,
			 &(struct breakdown_key){text, .module = name->module});
}

const struct sheet_calls flame_sheet = {
	make, draw, press, chosen, "Arrows move  Enter zoom  Esc back  / search  c calls  f focus"};
