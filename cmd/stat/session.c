#include "cmd/stat/session.h"

#include "base/text.h"
#include "cmd/stat/events.h"

static struct error *check_cpus(struct session *session)
{
	const struct cpuset *asked = &session->options->cpus;
	struct topology topology;

	TRY(topology_read(&topology));

	const struct cpuset missing = cpuset_minus(asked, &topology.online);
	const struct cpuset absent = cpuset_minus(asked, &topology.present);
	const char *state = cpuset_empty(&absent) ? "offline" : "offline or not present";
	const char *plural = text_plural(cpuset_count(&missing));
	scoped(freep) char *names = cpuset_format(&missing);
	scoped(freep) char *online = cpuset_format(&topology.online);

	if (cpuset_equal(&missing, asked))
		return error_hint(error_new(ERROR_INPUT, "cannot count on CPU%s %s: %s", plural,
					    names, state),
				  "choose among the online CPUs, %s", online);
	if (!cpuset_empty(&missing))
		count_log_warn(&session->log, "skipped CPU%s %s: %s", plural, names, state);
	return NULL;
}

static struct error *add_lane(struct session *session, const struct event_list *all,
			      const char *cgroup)
{
	const struct stat_options *options = session->options;
	const size_t typed = stat_typed_origins(options, all);

	vec_each(lane, &session->lanes) {
		if (text_equal(lane->cgroup ?: "", cgroup))
			return NULL;
	}

	struct lane *lane = vec_push(&session->lanes,
				     {.cgroup = *cgroup ? cgroup : NULL,
				      .cgroup_fd = -1,
				      .events = {.origins = all->origins, .groups = all->groups}});

	vec_each(event, all) {
		if (options->each_cgroup || event->origin >= typed ||
		    text_equal(stat_cgroup_of(options, event->origin), cgroup))
			vec_push(&lane->events, event_copy(event));
	}
	return lane->cgroup ? cgroup_open(cgroup, &lane->cgroup_fd) : NULL;
}

static struct error *add_lanes(struct session *session, const struct event_list *all)
{
	const struct stat_options *options = session->options;
	const size_t typed = stat_typed_origins(options, all);
	const size_t named = options->cgroups.len;

	if (!options->each_cgroup && named > 1 &&
	    (named > typed || (options->cgroup_options > 1 && named < typed)))
		return error_hint(error_new(ERROR_INPUT, "-G names %zu cgroups for %zu event%s",
					    named, typed, text_plural(typed)),
				  "give one cgroup for each event, or use --for-each-cgroup");
	for (size_t i = 1; i < all->len && !options->each_cgroup; i++) {
		const struct event *event = &all->at[i];

		if (event->origin < typed && event->group && event->group == event[-1].group &&
		    !text_equal(stat_cgroup_of(options, event->origin),
				stat_cgroup_of(options, event[-1].origin)))
			return error_hint(
				error_new(ERROR_INPUT,
					  "%s and %s are in one group but in different cgroups",
					  event[-1].name, event->name),
				"give the members of a group the same cgroup");
	}
	vec_each(cgroup, &options->cgroups)
		TRY(add_lane(session, all, *cgroup));
	if (!named || (!options->each_cgroup && named > 1 && named < typed))
		TRY(add_lane(session, all, ""));
	return NULL;
}

static struct error *plan_lane(struct session *session, struct lane *lane)
{
	const struct stat_options *options = session->options;
	const struct schedule_target target = {.scope = options->scope,
					       .cpus = options->has_cpus ? &options->cpus : NULL,
					       .exact = options->exact,
					       .ask_kernel = true};

	TRY(schedule_make(&lane->events, &target, &lane->schedule));
	vec_each(warning, &lane->schedule.warnings)
		count_log_warn(&session->log, "%s", *warning);
	if (lane->schedule.rounds > session->rounds)
		session->rounds = lane->schedule.rounds;
	if (options->verbose)
		verbose_plan(lane);
	return NULL;
}

/* A metric's event is shown unless an earlier line shows it already. */
static bool is_repeat(const struct sheet *sheet, const struct line *line)
{
	vec_each(other, &sheet->lines) {
		if (other->cgroup == line->cgroup && other->event->tool == line->event->tool &&
		    event_same(other->event, line->event))
			return true;
	}
	return false;
}

static size_t find_line(struct session *session, const struct lane *lane, const struct event *event,
			size_t typed)
{
	const struct stat_options *options = session->options;
	struct sheet *sheet = &session->sheet;
	const bool merged = event->merged_name && !options->no_merge;
	struct line line = {.name = merged ? event->merged_name : event->name,
			    .event = event,
			    .cgroup = lane->cgroup,
			    .widened = options->scope != SCHEDULE_CPUS &&
				       count_is_cpu_wide(options->scope, event)};

	for (size_t i = sheet->lines.len; merged && i--;) {
		const struct line *other = &sheet->lines.at[i];

		if (other->cgroup != line.cgroup || other->event->origin != event->origin)
			break;
		if (text_equal(other->name, line.name))
			return i;
	}
	line.hidden = event->added || (event->origin >= typed && is_repeat(sheet, &line));
	vec_push(&sheet->lines, line);
	return sheet->lines.len - 1;
}

/* An event of a lane, in the order of the rows. */
struct entry {
	size_t block, origin, lane, index;
};

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left;
	const struct entry *b = right;

	return COMPARE(a->block, b->block)     ?:
	       COMPARE(a->origin, b->origin) ?:
	       COMPARE(a->lane, b->lane)     ?:
					       COMPARE(a->index, b->index);
}

/* Rows keep the order of typing, which lanes and a metric's groups do not. */
static void add_lines(struct session *session, size_t typed)
{
	struct {
		VEC(struct entry);
	} entries = {0};

	for (size_t l = 0; l < session->lanes.len; l++) {
		struct lane *lane = &session->lanes.at[l];

		lane->lines = xcalloc(lane->events.len, sizeof(*lane->lines));
		for (size_t i = 0; i < lane->events.len; i++) {
			/* A companion must not pass for the event that it came with. */
			if (lane->events.at[i].added)
				lane->events.at[i].origin = SIZE_MAX;
			vec_push(&entries, {session->options->each_cgroup ? l : 0,
					    lane->events.at[i].origin, l, i});
		}
	}
	vec_sort(&entries, compare_entries);
	vec_each(entry, &entries) {
		struct lane *lane = &session->lanes.at[entry->lane];

		lane->lines[entry->index] =
			find_line(session, lane, &lane->events.at[entry->index], typed);
	}
	vec_free(&entries);
}

struct error *session_prepare(struct session *session)
{
	struct stat_options *options = session->options;
	scoped(event_list_free) struct event_list all = {0};

	session->catalog = command_catalog(NULL);
	session->sheet.aggregation = options->aggregation;
	session->rounds = 1;
	TRY(stat_events(options, session->catalog, &all));
	if (options->has_cpus)
		TRY(check_cpus(session));
	TRY(add_lanes(session, &all));
	vec_each(lane, &session->lanes)
		TRY(plan_lane(session, lane));
	add_lines(session, stat_typed_origins(options, &all));
	/* Last, since a thread that starts between now and the opening is missed. */
	vec_each(task, &options->tasks)
		TRY(tasks_add(&session->tasks, task->id, task->whole_process));
	return NULL;
}

void session_free(struct session *session)
{
	output_close(&session->output);
	signals_close(&session->signals);
	sheet_free(&session->sheet);
	vec_each(lane, &session->lanes) {
		closep(&lane->cgroup_fd);
		schedule_free(&lane->schedule);
		event_list_free(&lane->events);
		free(lane->lines);
	}
	vec_free(&session->lanes);
	count_log_free(&session->log);
	tasks_free(&session->tasks);
	catalog_freep(&session->catalog);
}
