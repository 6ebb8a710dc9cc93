#include "profile/collector_columns.h"

#include "base/saturate.h"
#include "base/text.h"

enum {
	BRANCH_COLUMNS = 2,
	WINDOW_COLUMNS = 3,
};

/* pprof wants the columns' names to differ. */
static uint8_t add_column(struct profile *profile, const char *prefix, const char *name,
			  const char *unit)
{
	scoped(freep) char *plain = xasprintf("%s%s", prefix, name);
	scoped(freep) char *numbered = xasprintf("%s#%zu", plain, profile->column_count);

	profile_add_column(profile, profile_find_column(profile, plain) < 0 ? plain : numbered,
			   unit);
	return (uint8_t)(profile->column_count - 1);
}

static void add_move(struct column_table *table, size_t from, size_t to, uint64_t turns)
{
	vec_push(&table->moves,
		 {(uint8_t)from, (uint8_t)to, .scale = from == 1 ? table->calibration : 1});
	vec_push(&table->scaled_by, turns);
}

/* An event that takes turns has a table for each. */
static bool is_part_of(const struct collected_event *part, const struct collected_event *event)
{
	return part == event ||
	       (part->turn && event->turn && text_equal(part->names.at[0], event->names.at[0]));
}

#define each_part(part, collector, event) \
	vec_each(part, &(collector)->events) \
		if (is_part_of(part, event))

/* What all the parts of an event come to. */
struct event_parts {
	const struct collected_event *first;
	uint64_t turns;
	double samples, weight, squares;
	size_t rows;
};

static struct event_parts sum_parts(const struct collector *collector,
				    const struct collected_event *event)
{
	struct event_parts all = {0};

	each_part(part, collector, event)
	{
		all.first = all.first ?: part;
		all.turns |= part->turn ? turn_bit(part->turn) : 0;
		all.samples += (double)part->totals[0];
		all.weight += (double)part->totals[1];
		all.squares += part->squares;
		all.rows += part->table.len;
	}
	return all;
}

/* The column that has the lead as those turns estimate it. The caller frees its name. */
static char *add_basis(struct column_tables *tables, struct profile *profile, uint64_t turns)
{
	const struct column_table *lead = tables->at;
	const struct profile_column lead_column = profile->columns[lead->moves.at[1].to];
	scoped(strings_free) struct strings numbers = {0};

	if (__builtin_popcountll(turns) == (int)tables->sights.turns)
		return xstrdup(profile_text(profile, lead_column.name));
	for (uint64_t left = turns; left; left &= left - 1)
		strings_add(&numbers, "%d", __builtin_ctzll(left) + 1);

	scoped(freep) char *list = strings_join(&numbers, "+");
	char *name = xasprintf(COLUMN_BASIS "%s", list);

	if (profile_find_column(profile, name) >= 0)
		return name;

	const size_t column =
		add_column(profile, "", name, profile_text(profile, lead_column.unit));

	vec_each(table, tables)
		if (table->is_lead && turns & turn_bit(table->turn))
			add_move(table, 1, column, turns);
	return name;
}

/* The column "samples" is the first event's. Each further event counts its own in another. */
static void add_event(struct column_tables *tables, struct collector *collector,
		      const struct event_parts *parts, struct profile *profile)
{
	const struct collected_event *event = parts->first;
	const bool is_lead = !tables->len;
	const size_t first = profile->column_count;
	const uint64_t laps = turn_sights_laps(&tables->sights, parts->turns);
	const uint64_t turns = parts->turns == laps ? 0 : parts->turns;

	for (size_t i = 0; i < event->names.len; i++) {
		const size_t column =
			add_column(profile, "", event->names.at[i], event->units.at[i]);
		struct profile_event *described = profile_events_push(
			&profile->info.events, profile_column_name(profile, column),
			i || event->read ? METHOD_READ : METHOD_OVERFLOW);

		if (!i && parts->weight > 0)
			described->spread =
				parts->samples * parts->squares / (parts->weight * parts->weight);
		else if (!i && event->period)
			described->period = (double)event->period;
	}

	const size_t count = is_lead ? 0
				     : add_column(profile, COLUMN_SAMPLES_OF,
						  profile_column_name(profile, first), "count");

	each_part(part, collector, event)
	{
		struct column_table *table = vec_push(tables, {&part->table, part->turn, is_lead,
							       .calibration = part->calibration});

		for (size_t i = 0; i < part->table.width; i++) {
			add_move(table, i, i ? first + i - 1 : count, i ? turns : 0);
			if (part->overflowed >> i & 1)
				profile_warn(profile, "impossibly large counts of %s were left out",
					     profile_column_name(profile, table->moves.at[i].to));
		}
	}
	if (turns) {
		struct profile_event *described = profile_events_find(
			&profile->info.events, profile_column_name(profile, first));

		described->basis = add_basis(tables, profile, turns);
		described->whole = add_basis(tables, profile, laps);
	}
}

static void add_windowed(struct column_tables *tables, const struct collected_event *event,
			 struct profile *profile)
{
	const size_t lead = tables->at->moves.at[1].to;
	const char *name = event->names.at[0];
	struct windowed_columns *columns =
		vec_push(&tables->windowed, {.event = event->first_part});

	columns->amount = add_column(profile, "", name, event->units.at[0]);
	columns->count = add_column(profile, COLUMN_SAMPLES_OF, name, "count");
	columns->basis = add_column(profile, COLUMN_BASIS, name,
				    profile_text(profile, profile->columns[lead].unit));

	struct profile_event *described =
		profile_events_push(&profile->info.events,
				    profile_column_name(profile, columns->amount), METHOD_WINDOWS);

	described->basis = xstrdup(profile_column_name(profile, columns->basis));
	described->whole = xstrdup(profile_column_name(profile, lead));
	vec_each(table, tables) {
		if (!table->is_lead)
			continue;
		add_move(table, 1, columns->amount, 0);
		add_move(table, 0, columns->count, 0);
		add_move(table, 1, columns->basis, 0);
	}
}

static void add_branches(struct column_tables *tables, struct collector *collector,
			 struct profile *profile)
{
	struct column_table *table = vec_push(tables, {&collector->branches, .calibration = 1});

	add_move(table, 0, add_column(profile, "", COLUMN_BRANCHES, "count"), 0);
	add_move(table, 1, add_column(profile, "", COLUMN_MISPREDICTED, "count"), 0);
}

static struct turn_sights find_laps(const struct collector *collector)
{
	struct turn_sights sights = {0};

	vec_each(event, &collector->events) {
		if (event->turn > sights.turns)
			sights.turns = event->turn;
		vec_each(other, &collector->events)
			if (event->turn && other->turn && other->lap == event->lap)
				sights.laps[event->turn - 1] |= turn_bit(other->turn);
	}
	return sights;
}

/*
 * The main event is the first with samples. Those with none are kept too if all fit, so that
 * recordings of the same events have the same columns.
 */
struct column_tables columns_add(struct collector *collector, struct profile *profile)
{
	const size_t room = PROFILE_MAX_COLUMNS - (collector->branches.len ? BRANCH_COLUMNS : 0);
	struct column_tables tables = {.sights = find_laps(collector)};
	const struct collected_event *main_event = NULL;
	scoped(strings_free) struct strings omitted = {0};
	size_t wanted = 0;

	vec_each(event, &collector->events) {
		const struct event_parts parts = sum_parts(collector, event);

		main_event = main_event ?: parts.rows ? parts.first : NULL;
		wanted += parts.first == event ? event->table.width : 0;
	}
	main_event = main_event ?: collector->events.at;
	add_column(profile, "", COLUMN_SAMPLES, "count");
	vec_each(event, &collector->events) {
		const struct event_parts parts = sum_parts(collector, event);

		if (event == main_event)
			profile->weight = profile->column_count;
		if (parts.first != event)
			continue;
		if (event->in_windows && tables.len &&
		    profile->column_count + WINDOW_COLUMNS <= room)
			add_windowed(&tables, event, profile);
		else if (event == main_event ||
			 ((wanted <= room || parts.rows) &&
			  profile->column_count + event->table.width <= room))
			add_event(&tables, collector, &parts, profile);
		else if (parts.rows)
			strings_add(&omitted, "%s", event->names.at[0]);
	}
	if (collector->branches.len)
		add_branches(&tables, collector, profile);

	scoped(freep) char *names = strings_join(&omitted, ", ");

	if (omitted.len)
		profile_warn(
			profile,
			"a profile has no room for %zu of the events, each of which 'report -e "
			"NAME' shows: %.1000s",
			omitted.len, names);
	return tables;
}

static void deny_figure(struct profile *profile, struct profile_event *event, const char *reason)
{
	if (event->reason)
		return;
	event->method = METHOD_NONE;
	event->reason = xstrdup(reason);
	profile_warn(profile, NO_FIGURE_WARNING, event->name, reason);
}

void columns_weigh_turns(struct column_tables *tables, struct profile *profile,
			 const uint32_t *locations)
{
	tables->sights.functions = profile->functions.keys.len;
	vec_each(each, tables) {
		const struct sample_table *table = each->table;

		for (size_t i = 0; each->is_lead && each->turn && i < table->len; i++) {
			const uint64_t *values = sample_table_values(table, i);

			turn_sights_add(
				&tables->sights, each->turn,
				profile_function_at(profile, locations[table->at[i].locations[0]]),
				(struct turn_sight){(double)values[0], (double)values[1]});
		}
	}
	vec_each(each, tables) {
		if (!each->turn || !each->scaled_by.at[1])
			continue;

		struct profile_event *event = profile_events_find(
			&profile->info.events, profile_column_name(profile, each->moves.at[1].to));

		event->share = turn_sights_share(&tables->sights, each->scaled_by.at[1]);
		if (event->share <= 0)
			deny_figure(profile, event, "the run was too short for it to have a turn");
	}
}

static void describe_windowed(struct profile *profile, const struct windowed_columns *columns,
			      double share)
{
	struct profile_event *event = profile_events_find(
		&profile->info.events, profile_column_name(profile, columns->amount));

	event->spread = windows_spread(columns->kept, profile->functions.keys.len);
	event->share = share;
	if (share <= 0)
		deny_figure(profile, event,
			    "it cannot interrupt, and no window lay within one function");
	else if (share < LEAST_SILENT_COVERAGE)
		profile_warn(profile,
			     "%s cannot interrupt, and %.0f%% of %s was in functions too short or "
			     "too rare to hold a window of it; the whole program's figure leaves "
			     "those out",
			     event->name, 100 * (1 - share), event->whole);
}

void columns_weigh_windows(struct column_tables *tables, const struct windows *windows,
			   struct profile *profile, const uint32_t *locations)
{
	vec_each(columns, &tables->windowed) {
		double whole = 0, basis = 0;

		columns->kept = windows_keep(windows, columns->event, profile, locations);
		columns->lead_samples = xcalloc(profile->functions.keys.len + 1, sizeof(double));
		vec_each(each, tables) {
			for (size_t i = 0; each->is_lead && i < each->table->len; i++) {
				const uint64_t *values = sample_table_values(each->table, i);
				const uint32_t function = profile_function_at(
					profile, locations[each->table->at[i].locations[0]]);

				columns->lead_samples[function] += (double)values[0];
				whole += (double)values[1];
				basis += columns->kept[function].count > 0 ? (double)values[1] : 0;
			}
		}
		describe_windowed(profile, columns, whole > 0 ? basis / whole : 0);
	}
}

static void scale_windowed(const struct windowed_columns *columns, struct sample_move *move,
			   uint32_t function)
{
	const struct window_sums *kept = &columns->kept[function];
	const bool seen = kept->count > 0 && columns->lead_samples[function] > 0;

	if (move->to == columns->amount)
		move->scale = seen ? kept->gained / kept->lead : 0;
	else if (move->to == columns->count)
		move->scale = seen ? kept->count / columns->lead_samples[function] : 0;
	else if (move->to == columns->basis)
		move->scale = seen;
}

void columns_scale(const struct column_tables *tables, struct column_table *table,
		   const struct profile *profile, uint32_t location)
{
	vec_each(columns, &tables->windowed)
		vec_each(move, &table->moves)
			scale_windowed(columns, move, profile_function_at(profile, location));
	for (size_t i = 0; table->turn && i < table->moves.len; i++) {
		if (table->scaled_by.at[i])
			table->moves.at[i].scale =
				table->calibration *
				turn_sights_scale(&tables->sights, table->scaled_by.at[i],
						  table->turn,
						  profile_function_at(profile, location));
	}
}

void columns_finish(struct column_tables *tables, struct profile *profile)
{
	vec_each(table, tables) {
		vec_each(move, &table->moves)
			profile->totals[move->to] += move->moved;
		vec_free(&table->moves);
		vec_free(&table->scaled_by);
	}
	vec_each(columns, &tables->windowed) {
		free(columns->kept);
		free(columns->lead_samples);
	}
	vec_free(&tables->windowed);
	vec_free(tables);
	turn_sights_free(&tables->sights);
}
