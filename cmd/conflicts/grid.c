#include "cmd/conflicts/grid.h"

#include "base/text.h"
#include "render/table.h"

#include <inttypes.h>
#include <math.h>

enum {
	INDENT = 2,
	SHOWN_EQUIVALENTS = 20,
};

struct grid_view {
	const struct schedule *schedule;
	const struct event_list *list;
	const struct schedule_pmu *part;
	FILE *out;
};

/* Less the "pmu/" and "/" that the heading makes plain. The caller frees it. */
static char *short_name(const struct grid_view *view, size_t index)
{
	const struct event *event = &view->list->at[index];
	const char *rest = text_after(event->name, event->pmu->name);
	const char *mark = event->added ? "+" : "";

	if (rest && rest[0] == '/' && strlen(rest) > 2 && text_ends_with(rest, "/"))
		return xasprintf("%s%.*s", mark, (int)strlen(rest) - 2, rest + 1);
	return xasprintf("%s%s", mark, event->name);
}

static void print_verdict(const struct grid_view *view)
{
	const struct schedule_pmu *part = view->part;
	const size_t buckets = part->buckets.len;
	size_t count = 0, left_out = 0;

	vec_each(index, &part->events) {
		count += !view->list->at[*index].added;
		left_out +=
			!view->list->at[*index].added && view->schedule->events.at[*index].reason;
	}

	scoped(freep) char *head =
		xasprintf("%s: %zu event%s", part->pmu->name, count, text_plural(count));

	if (part->method == SCHEDULE_UNKNOWN) {
		terminal_line(view->out, STYLE_YELLOW, "%s; cannot tell what fits", head);
		terminal_paragraph(view->out, "  why:  ", "%s", part->unknown->message);
		if (part->unknown->hint)
			terminal_paragraph(view->out, "  next: ", "%s", part->unknown->hint);
		return;
	}
	if (!buckets)
		terminal_line(view->out, STYLE_BOLD, "%s; none can be counted", head);
	else if (buckets == 1 && left_out)
		terminal_line(view->out, STYLE_BOLD, "%s, 1 bucket; %zu cannot be counted", head,
			      left_out);
	else if (buckets == 1)
		terminal_line(view->out, STYLE_BOLD, "%s, 1 bucket: no conflicts", head);
	else if (buckets == part->lower_bound)
		terminal_line(view->out, STYLE_BOLD, "%s, %zu buckets (optimal)", head, buckets);
	else
		terminal_line(view->out, STYLE_BOLD, "%s, %zu buckets (at least %zu are needed)",
			      head, buckets, part->lower_bound);
	if (part->method == SCHEDULE_PROBE)
		terminal_line(view->out, STYLE_DIM, "  by asking this kernel, %s",
			      part->per_task ? "per task" : "CPU-wide");
	else if (part->model)
		terminal_line(view->out, STYLE_DIM, "  by the model of %s, %s", part->model->title,
			      part->per_task ? "per task" : "CPU-wide");
}

/* The caller frees it. */
static char *list_names(const struct grid_view *view, const struct indexes *events)
{
	scoped(strings_free) struct strings names = {0};

	vec_each(event, events)
		vec_push(&names, short_name(view, *event));
	return strings_join(&names, ", ");
}

/* A row with the events of every conflict over the resource. */
static void add_resource(const struct grid_view *view, const char *resource, struct table *table)
{
	scoped(freep) bool *involved = xcalloc(view->list->len, sizeof(*involved));
	scoped(indexes_free) struct indexes events = {0};
	size_t sets = 0; /* of more than two events */

	vec_each(conflict, &view->part->conflicts) {
		if (!text_equal(conflict->resource, resource))
			continue;
		sets += conflict->events.len > 2;
		vec_each(event, &conflict->events)
			involved[*event] = true;
	}
	for (size_t i = 0; i < view->list->len; i++)
		if (involved[i])
			vec_push(&events, i);

	scoped(freep) char *names = list_names(view, &events);

	table_row(table);
	table_cell(table, "%s", resource);
	if (sets > 1)
		table_cell(table, "%zu such sets, among %s", sets, names);
	else
		table_cell(table, "%s", names);
}

static void print_conflicts(const struct grid_view *view)
{
	const struct conflicts *conflicts = &view->part->conflicts;
	scoped(table_freep) struct table *table = table_new();
	scoped(intern_free) struct intern resources = {0};
	scoped(strings_free) struct strings sorted = {0};

	if (!conflicts->len)
		return;
	table_column(table, "Conflict over", COLUMN_WRAP);
	table_column(table, "Events", COLUMN_WRAP);
	vec_each(conflict, conflicts)
		intern_add_text(&resources, conflict->resource);
	vec_each(resource, &resources.keys)
		vec_push(&sorted, xstrdup(resource->bytes));
	strings_sort(&sorted);
	vec_each(resource, &sorted)
		add_resource(view, *resource, table);
	fputc('\n', view->out);
	table_print(table, view->out, INDENT);
	if (!conflicts->all_pairs)
		terminal_paragraph(view->out, "  note: ",
				   "with so many events not every pair was tried, so more of them "
				   "may conflict");
}

/* Where counters have no names, a bucket is simply listed downwards. */
static const struct schedule_seat *seat_in(const struct grid_view *view,
					   const struct schedule_bucket *bucket, size_t lane)
{
	if (!view->part->lanes)
		return lane < bucket->len ? &bucket->at[lane] : NULL;
	vec_each(seat, bucket)
		if (seat->lane == lane)
			return seat;
	return NULL;
}

static void add_lane(const struct grid_view *view, struct table *table, size_t lane,
		     const struct schedule_bucket *first, const struct schedule_bucket *end)
{
	bool used = false;

	for (const struct schedule_bucket *bucket = first; bucket < end; bucket++)
		used |= seat_in(view, bucket, lane) != NULL;
	if (!used)
		return;
	table_row(table);
	if (view->part->lanes)
		table_cell(table, "%s", view->part->lanes[lane]);
	for (const struct schedule_bucket *bucket = first; bucket < end; bucket++) {
		const struct schedule_seat *seat = seat_in(view, bucket, lane);
		scoped(freep) char *name = seat ? short_name(view, seat->event) : xstrdup("-");

		table_cell(table, "%s", name);
		if (!seat || view->list->at[seat->event].added)
			table_style(table, STYLE_DIM);
	}
}

static size_t width_of(const struct grid_view *view, const struct schedule_bucket *bucket)
{
	size_t width = strlen("Bucket 100");

	vec_each(seat, bucket) {
		scoped(freep) char *name = short_name(view, seat->event);

		width = strlen(name) > width ? strlen(name) : width;
	}
	return width + 2;
}

/* As many buckets side by side as the width allows, and the rest in further blocks. */
static void print_grid(const struct grid_view *view)
{
	const struct schedule_buckets *buckets = &view->part->buckets;
	const size_t room = terminal_room(view->out);

	for (size_t first = 0, end = 0; first < buckets->len; first = end) {
		scoped(table_freep) struct table *table = table_new();
		size_t width = INDENT + strlen("counter 10");

		if (view->part->lanes)
			table_column(table, "", 0);
		for (; end < buckets->len; end++) {
			scoped(freep) char *title = xasprintf("Bucket %zu", end + 1);

			width += width_of(view, &buckets->at[end]);
			if (width > room && end > first)
				break;
			table_column(table, title, 0);
		}
		for (size_t lane = 0; lane < PROBLEM_WIDTH; lane++)
			add_lane(view, table, lane, buckets->at + first, buckets->at + end);
		fputc('\n', view->out);
		table_print(table, view->out, INDENT);
	}
}

static void print_companions(const struct grid_view *view)
{
	if (!view->part->why_added)
		return;
	fputc('\n', view->out);
	terminal_paragraph(view->out, "  note: ", "+ marks an added companion: %s",
			   view->part->why_added);
}

static int largest_share_first(const void *left, const void *right, void *events)
{
	const size_t a = *(const size_t *)left, b = *(const size_t *)right;
	const struct schedule_event *planned = events;

	return COMPARE(planned[b].share, planned[a].share) ?: COMPARE(a, b);
}

static void add_share(const struct grid_view *view, struct table *table,
		      const struct indexes *events)
{
	const double percent = 100 * view->schedule->events.at[events->at[0]].share;

	table_row(table);
	table_cell(table, "%.*f%%", percent == floor(percent) ? 0 : 1, percent);
	table_take(table, list_names(view, events));
}

static void print_shares(const struct grid_view *view)
{
	const struct schedule_event *planned = view->schedule->events.at;
	scoped(table_freep) struct table *table = table_new();
	scoped(indexes_free) struct indexes order = {0};

	vec_each(index, &view->part->events)
		if (!view->list->at[*index].added)
			vec_push(&order, *index);
	if (!order.at)
		return;
	qsort_r(order.at, order.len, sizeof(size_t), largest_share_first,
		view->schedule->events.at);
	if (planned[order.at[order.len - 1]].share == 1)
		return;
	table_column(table, "Share", COLUMN_RIGHT);
	table_column(table, "Events", COLUMN_WRAP);
	for (size_t first = 0, end = 0; first < order.len; first = end) {
		while (end < order.len &&
		       planned[order.at[end]].share == planned[order.at[first]].share)
			end++;
		add_share(view, table, &(struct indexes){order.at + first, end - first, 0});
	}
	fputc('\n', view->out);
	table_print(table, view->out, INDENT);
}

static size_t count_seats(const struct schedule_buckets *buckets)
{
	size_t count = 0;

	vec_each(bucket, buckets)
		count += bucket->len;
	return count;
}

static void print_equivalents(const struct grid_view *view)
{
	scoped(strings_free) struct strings notes = {0};
	size_t count = 0;

	vec_each(index, &view->part->events) {
		scoped(strings_free) struct strings codes = {0};

		vec_each(copy, &view->schedule->events.at[*index].equivalents)
			strings_add(&codes, "r%" PRIx64, view->list->at[*copy].config[0]);
		if (!codes.len || count++ >= SHOWN_EQUIVALENTS)
			continue;

		scoped(freep) char *joined = strings_join(&codes, " or ");

		strings_add(&notes, "%s as %s", view->list->at[*index].name, joined);
	}
	if (count > notes.len)
		strings_add(&notes, "and %zu more, which --json lists", count - notes.len);

	scoped(freep) char *all = strings_join(&notes, "; ");

	if (count)
		terminal_paragraph(view->out, "  note: ",
				   "where its own code fits less well, an event is opened with an "
				   "equivalent one: %s",
				   all);
}

static void print_notes(const struct grid_view *view)
{
	const struct schedule_pmu *part = view->part;

	if (part->note && part->buckets.len > 1)
		terminal_paragraph(view->out, "  note: ", "%s", part->note);
	print_equivalents(view);
	if (part->needs_exact) {
		terminal_paragraph(view->out, "  note: ",
				   "breakpoints cannot take turns within one run; 'pmutool stat "
				   "--exact' counts them all, in %zu runs",
				   part->buckets.len);
		return;
	}
	if (part->turns.len > part->buckets.len)
		terminal_paragraph(
			view->out, "  note: ",
			"for these shares, stat rotates %zu groups, with events repeated",
			part->turns.len);
	else if (count_seats(&part->turns) > count_seats(&part->buckets))
		terminal_paragraph(view->out, "  note: ",
				   "stat repeats events in other buckets that have room");
	vec_each(index, &part->events) {
		const struct event *event = &view->list->at[*index];
		const char *reason = view->schedule->events.at[*index].reason;

		if (reason && !event->added)
			terminal_paragraph(view->out, "  note: ", "%s is left out: %s", event->name,
					   reason);
	}
}

bool grid_print(const struct schedule *schedule, const struct event_list *list, FILE *out)
{
	size_t shown = 0;

	vec_each(part, &schedule->pmus) {
		const struct grid_view view = {schedule, list, part, out};

		if (!part->events.len)
			continue;
		if (shown++)
			fputc('\n', out);
		print_verdict(&view);
		if (part->method == SCHEDULE_UNKNOWN)
			continue;
		print_conflicts(&view);
		if (part->turns.len && (part->model || part->method == SCHEDULE_PROBE))
			print_grid(&view);
		print_companions(&view);
		print_shares(&view);
		print_notes(&view);
	}
	return shown;
}
