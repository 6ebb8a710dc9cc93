/* When each thread was busy, and which function leads in each phase. */
#include "render/profile_words.h"

#include "base/clock.h"
#include "base/text.h"
#include "query/activity.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

enum {
	MOST_STRIPS = 16,
	BUSY_FRACTION =
		50, /* a thread is busy with one part in this many of the busiest's weight */
	FEWEST_COLUMNS = 20,
	MOST_COLUMNS = 120,
	BESIDE_STRIP = 34, /* a share, a thread's name and its ID */
	BESIDE_LEADER = 36,
	HEIGHTS = 8,
	JSON_STEPS = 100,
	JSON_STRIPS = 1000,
};

/* With enough decimals to tell one step from the next. */
static char *seconds(uint64_t time_ns, uint64_t step_ns)
{
	const int decimals = step_ns < 10 * NS_PER_MS ? 3 : step_ns < NS_PER_SECOND ? 2 : 0;

	return xasprintf("%.*f s", decimals, (double)time_ns / NS_PER_SECOND);
}

static const char *wait_mark(void)
{
	return words_can_draw() ? "·" : "_";
}

static void add_strip(struct table *table, const struct activity_strip *thread, size_t count,
		      uint64_t full)
{
	static const char *const heights[2][HEIGHTS + 1] = {
		{" ", ".", ":", "-", "=", "+", "*", "%", "#"},
		{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
	char strip[MOST_COLUMNS * sizeof("█")] = "";
	char *end = strip;

	for (size_t i = 0; i < count; i++) {
		const double part = fmin((double)thread->steps[i] / (double)full, 1);
		const char *height = heights[words_can_draw()][(int)ceil(part * HEIGHTS)];

		end = stpcpy(end, !thread->steps[i] && thread->waits[i] ? wait_mark() : height);
	}
	table_cell(table, "%s", strip);
	table_style(table, STYLE_YELLOW);
}

static void add_phase_strip(struct table *table, struct activity_steps steps,
			    const struct activity_phases *phases)
{
	char strip[MOST_COLUMNS + 1] = "";
	size_t phase = 0;

	for (size_t i = 0; i < steps.count; i++) {
		while (phase + 1 < phases->count &&
		       phases->at[phase].to_ns <= activity_time(steps, i) + steps.step_ns / 2)
			phase++;
		strip[i] = (char)('A' + phase);
	}
	table_row(table);
	table_cell(table, "%s", "");
	table_cell(table, "Phase");
	table_cell(table, "%s", "");
	table_cell(table, "%s", strip);
}

/* For time, a full column is a thread that never stopped. Other events have no such ceiling. */
static uint64_t full_weight(const struct query *query, const struct activity_strips *strips,
			    struct activity_steps steps)
{
	uint64_t most = 1;

	if (query_weighs_time(query))
		return steps.step_ns;
	vec_each(strip, strips) {
		for (size_t i = 0; i < steps.count; i++)
			most = MAX(most, strip->steps[i]);
	}
	return most;
}

static void print_strips(const struct query *query, const struct activity_phases *phases,
			 size_t top, FILE *out)
{
	const size_t width = terminal_room(out);
	const struct activity_steps steps = activity_divide(
		query, MIN(MAX(width, FEWEST_COLUMNS + BESIDE_STRIP) - BESIDE_STRIP, MOST_COLUMNS));
	scoped(activity_strips_free) struct activity_strips strips = activity_strips(query, steps);
	scoped(table_freep) struct table *table = table_new();
	scoped(freep) char *from = seconds(steps.from_ns, steps.step_ns);
	scoped(freep) char *to = seconds(activity_time(steps, steps.count), steps.step_ns);
	scoped(freep) char *axis =
		xasprintf("%s %*s", from, MAX((int)steps.count - (int)strlen(from) - 1, 0), to);
	const uint64_t whole = query_weight(query);
	const uint64_t full = full_weight(query, &strips, steps);
	uint64_t rest = 0;
	size_t shown = 0;
	bool waits = false;

	table_column(table, "Share", COLUMN_RIGHT);
	table_column(table, "Thread", COLUMN_CUT);
	table_column(table, "TID", COLUMN_RIGHT | COLUMN_OPTIONAL);
	table_column(table, axis, 0);
	vec_each(strip, &strips) {
		if (shown >= (top ?: MOST_STRIPS) ||
		    (!top && strip->running < strips.at[0].running / BUSY_FRACTION)) {
			rest += strip->weight;
			continue;
		}
		shown++;
		table_row(table);
		words_percent_cell(table, strip->weight, whole);
		table_cell(table, "%s",
			   strip->task.thread ? profile_text(query->profile, strip->task.thread)
					      : "[unknown]");
		table_cell(table, "%.0" PRIu64, strip->task.tid);
		waits |= strip->running < strip->weight;
		add_strip(table, strip, steps.count, full);
	}
	add_phase_strip(table, steps, phases);
	fputc('\n', out);
	table_print(table, out, 0);
	if (waits)
		terminal_line(out, STYLE_DIM, "Height is time on the CPU, and %s is waiting.",
			      wait_mark());
	if (shown < strips.len)
		terminal_line(out, STYLE_DIM,
			      "and %zu more thread%s, with %.1f%% (--top N shows more)",
			      strips.len - shown, text_plural(strips.len - shown),
			      percent_of(rest, whole));
}

static void print_phases(const struct query *query, const struct activity_phases *phases, FILE *out)
{
	const uint64_t step_ns =
		(phases->at[phases->count - 1].to_ns - phases->at[0].from_ns) / 100;
	scoped(table_freep) struct table *table = table_new();

	table_column(table, "Phase", 0);
	table_column(table, "From", COLUMN_RIGHT);
	table_column(table, "To", COLUMN_RIGHT);
	table_column(table, "Self", COLUMN_RIGHT);
	table_column(table, "Leading function", COLUMN_CUT);
	for (size_t i = 0; i < phases->count; i++) {
		const struct activity_phase *phase = &phases->at[i];
		scoped(freep) char *from = seconds(phase->from_ns, step_ns);
		scoped(freep) char *to = seconds(phase->to_ns, step_ns);
		scoped(freep) char *name = words_function(
			profile_text(query->profile, phase->leader), true, out, BESIDE_LEADER);

		table_row(table);
		table_cell(table, "%c", (int)('A' + i));
		table_cell(table, "%s", from);
		table_cell(table, "%s", to);
		if (phase->leader)
			words_percent_cell(table, phase->leader_weight, phase->weight);
		else
			table_cell(table, "-");
		table_cell(table, "%s", phase->leader ? name : "(idle)");
	}
	fputc('\n', out);
	table_print(table, out, 0);
}

void profile_print_timeline(const struct query *query, const struct profile_style *style, FILE *out)
{
	const struct activity_phases phases = activity_phases(query, style->inlined);

	print_strips(query, &phases, style->top, out);
	print_phases(query, &phases, out);
}

static const char *text_or_null(const struct query *query, uint64_t text)
{
	return text ? profile_text(query->profile, (uint32_t)text) : NULL;
}

void profile_add_timeline(const struct query *query, const struct profile_style *style, json *root)
{
	scoped(idle_rest_free) struct idle_rest rest = idle_fold(query, style->idle);
	const struct activity_phases phases = activity_phases(&rest.query, style->inlined);
	const struct activity_steps steps = activity_divide(query, JSON_STEPS);
	scoped(activity_strips_free) struct activity_strips strips = activity_strips(query, steps);
	const size_t shown = MIN(strips.len, style->top ?: JSON_STRIPS);
	json *timeline = json_add_object(root, "timeline");

	json_add_uint(timeline, "slice_ns", query->profile->samples.timeline.slice_ns);
	json_add_uint(timeline, "from_ns", steps.from_ns);
	json_add_uint(timeline, "step_ns", steps.step_ns);
	if (shown < strips.len)
		json_add_uint(timeline, "threads_omitted", strips.len - shown);

	json *list = json_add_array(timeline, "threads");

	for (const struct activity_strip *strip = strips.at; strip < strips.at + shown; strip++) {
		json *object = json_add_object(list, NULL);

		json_add_text(object, "name", text_or_null(query, strip->task.thread));
		json_add_text(object, "host", text_or_null(query, strip->task.host));
		json_add_uint(object, "pid", strip->task.pid);
		json_add_uint(object, "tid", strip->task.tid);

		json *weights = json_add_array(object, "weights");

		for (size_t i = 0; i < steps.count; i++)
			json_add_uint(weights, NULL, strip->steps[i]);
		weights = strip->running < strip->weight ? json_add_array(object, "waits") : NULL;
		for (size_t i = 0; weights && i < steps.count; i++)
			json_add_uint(weights, NULL, strip->waits[i]);
	}
	list = json_add_array(timeline, "phases");
	for (size_t i = 0; i < phases.count; i++) {
		const struct activity_phase *phase = &phases.at[i];
		json *object = json_add_object(list, NULL);

		json_add_uint(object, "from_ns", phase->from_ns);
		json_add_uint(object, "to_ns", phase->to_ns);
		json_add_uint(object, "weight", phase->weight);
		json_add_text(object, "name", text_or_null(query, phase->leader));
		json_add_uint(object, "self_weight", phase->leader_weight);
	}
}
