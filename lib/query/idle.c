#include "query/idle.h"

#include <sys/param.h>

/* Parts of a thread's life. */
#define NEARLY_ALL 0.9
#define MOST 0.75
#define NEGLIGIBLE 0.01

/* One or two dormant threads may be kept waiting. More are a runtime's spare helpers. */
enum {
	MANY_DORMANT = 3
};

enum idleness {
	NOT_IDLE,
	KEEPS_OTHERS_WAITING,
	PERHAPS_IDLE, /* only if the program is busy elsewhere */
	SURELY_IDLE,
};

/* A thread's time at one site. */
struct stay {
	const struct wait_point *point;
	uint32_t thread;
	uint64_t ns, longest_ns, endings[WAIT_ENDINGS];
	uint64_t by_peers;      /* ended by a thread that waits there too, or passes there */
	uint64_t by_idle;       /* while its waker was idle */
	uint64_t others_waited; /* for this thread, meanwhile */
	enum idleness idleness;
};

struct surveyed_thread {
	uint64_t life_ns;
	size_t outermost; /* the least depth at which it waits, plus one; or 0 */
};

struct idle_survey {
	const struct sample_table *samples; /* all, since a filter must not change a verdict */
	size_t weight;
	uint64_t total_ns;
	struct wait_points *points;
	struct surveyed_thread *threads;
	struct intern keys; /* of each stay: its site and its thread */
	struct {
		VEC(struct stay);
	} stays;
	size_t loop_depth;     /* of the deepest event loop that is idle, as in depth_of(); or 0 */
	size_t dormant;        /* threads */
	struct indexes crowds; /* how many threads wait at each site */
	uint32_t *stay_of;     /* each sample, plus one; 0 unless it is blocked */
};

static struct stay *find_stay(const struct idle_survey *survey, uint32_t site, uint32_t thread)
{
	const uint32_t number =
		intern_find(&survey->keys, (uint32_t[]){site, thread}, 2 * sizeof(uint32_t));

	return number == INTERN_NONE ? NULL : &survey->stays.at[number];
}

static uint64_t ns_of(const struct idle_survey *survey, size_t index)
{
	return survey->samples->values.at[index * survey->samples->width + survey->weight];
}

static void add_sample(struct idle_survey *survey, size_t index)
{
	const struct profile_sample *sample = &survey->samples->at[index];
	const struct wait_point *point = points_of_sample(survey->points, sample);
	const uint32_t key[] = {point->site, points_thread(survey->points, sample->labels)};
	const uint64_t ns = ns_of(survey, index);

	survey->total_ns += ns;
	survey->threads[key[1]].life_ns += ns;
	if (point->state != POINT_BLOCKED || !ns)
		return;

	const uint32_t number = intern_add(&survey->keys, key, sizeof(key));

	while (survey->crowds.len <= point->site)
		vec_push(&survey->crowds, 0);
	if (number == survey->stays.len) {
		vec_push(&survey->stays, {point, .thread = key[1]});
		survey->crowds.at[point->site]++;
	}
	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it has been pushed.
	survey->stays.at[number].ns += ns;
	survey->stays.at[number].longest_ns =
		MAX(survey->stays.at[number].longest_ns,
		    sample_table_waits(survey->samples, index).longest_ns);
	survey->stay_of[index] = number + 1;
}

/* A blocked sample, for the passes that follow. */
struct blocked {
	struct stay *stay;
	uint64_t ns;
	struct wait_steps steps;
};

static struct blocked blocked_at(const struct idle_survey *survey, size_t index)
{
	struct blocked blocked = {.ns = ns_of(survey, index)};

	if (survey->stay_of[index]) {
		blocked.stay = &survey->stays.at[survey->stay_of[index] - 1];
		blocked.steps = points_cause(survey->points, &survey->samples->at[index]);
	}
	return blocked;
}

/* Where the waker at that step was waiting meanwhile, or NULL. */
static struct stay *waker_stay(const struct idle_survey *survey, struct blocked blocked,
			       size_t step)
{
	const struct wait_point *point =
		step + 1 < blocked.steps.count
			? points_of_step(survey->points, blocked.steps.at[step + 1], false)
			: NULL;

	return point && point->state == POINT_BLOCKED
		       ? find_stay(survey, point->site,
				   points_waker(survey->points, blocked.steps.at[step]))
		       : NULL;
}

static enum wait_ending add_ending(const struct idle_survey *survey, struct blocked blocked)
{
	const struct wait_point *from =
		blocked.steps.count ? points_of_step(survey->points, *blocked.steps.at, true)
				    : NULL;
	enum wait_ending ending = from ? from->ending : ENDED_UNKNOWN;

	if (ending == ENDED_THREAD) {
		const uint32_t waker = points_waker(survey->points, *blocked.steps.at);

		ending = survey->threads[waker].life_ns ? ENDED_THREAD : ENDED_OUTSIDE;
		/* The last to reach a barrier may never have waited at it. */
		if (from->path == blocked.stay->point->path ||
		    find_stay(survey, blocked.stay->point->site, waker))
			blocked.stay->by_peers += blocked.ns;
	}
	blocked.stay->endings[ending] += blocked.ns;
	return ending;
}

/* Any thread's last wait may be unfinished, so that ending counts only if there is no other. */
static enum wait_ending usual_ending(const struct stay *stay)
{
	enum wait_ending usual = stay->endings[ENDED_UNKNOWN] ? ENDED_UNKNOWN : ENDED_NEVER;
	uint64_t most = stay->endings[ENDED_UNKNOWN];

	for (enum wait_ending ending = ENDED_THREAD; ending < WAIT_ENDINGS; ending++) {
		usual = stay->endings[ending] > most ? ending : usual;
		most = MAX(most, stay->endings[ending]);
	}
	return usual;
}

static double share_of_life(const struct idle_survey *survey, const struct stay *stay)
{
	return (double)stay->ns / (double)survey->threads[stay->thread].life_ns;
}

static size_t depth_of(const struct idle_survey *survey, const struct stay *stay)
{
	size_t depth = 0;

	points_path(survey->points, stay->point->path, &depth);
	return stay->point->is_cut || !depth ? SIZE_MAX : depth + 1;
}

static bool is_held_up(const struct stay *stay)
{
	return stay->point->is_lock || (stay->point->is_disk && !stay->point->in_kernel) ||
	       usual_ending(stay) == ENDED_DISK;
}

/* One wait took most of the thread's life, as when it is woken only to be told to end. */
static bool is_dormant(const struct idle_survey *survey, const struct stay *stay)
{
	return !is_held_up(stay) && !stay->point->is_sleep && usual_ending(stay) == ENDED_THREAD &&
	       (double)stay->longest_ns >= MOST * (double)survey->threads[stay->thread].life_ns;
}

/* A thread gets its work in its outermost wait. Those further in are part of the work. */
static bool is_outermost(const struct idle_survey *survey, const struct stay *stay)
{
	return depth_of(survey, stay) <= survey->threads[stay->thread].outermost;
}

static bool is_in_pool(const struct idle_survey *survey, const struct stay *stay)
{
	return survey->crowds.at[stay->point->site] > 1 && is_outermost(survey, stay) &&
	       !stay->point->is_sleep;
}

/* A worker's last wait is for work that never comes, however busy the worker was before. */
static bool is_out_of_work(const struct idle_survey *survey, struct blocked blocked)
{
	const struct stay *stay = blocked.stay;

	return blocked.steps.count &&
	       points_of_step(survey->points, *blocked.steps.at, true)->ends_process &&
	       !is_held_up(stay) && is_outermost(survey, stay) &&
	       (is_in_pool(survey, stay) || stay->endings[ENDED_THREAD]);
}

static enum idleness judge(const struct idle_survey *survey, const struct stay *stay)
{
	const struct wait_point *point = stay->point;
	const enum wait_ending ending = usual_ending(stay);
	const double share = share_of_life(survey, stay);
	const bool outermost = is_outermost(survey, stay), in_pool = is_in_pool(survey, stay);

	if (point->is_scheduler)
		return SURELY_IDLE;
	/*
	 * Waits that lost their stacks may be of any kind, unless there is only one, as on
	 * attaching.
	 */
	if (is_held_up(stay) ||
	    (!point->module && stay->longest_ns && stay->longest_ns < stay->ns / 2))
		return NOT_IDLE;
	if (survey->dormant >= MANY_DORMANT && is_dormant(survey, stay))
		return SURELY_IDLE;
	if (point->in_kernel && point->module && share >= NEARLY_ALL)
		return SURELY_IDLE;
	if (ending == ENDED_THREAD) {
		const bool helps = stay->by_idle > stay->ns / 2 ||
				   depth_of(survey, stay) <= survey->loop_depth;
		const bool is_fed =
			in_pool ? share >= 0.5 : outermost && share >= NEARLY_ALL && helps;

		return is_fed && stay->by_peers < stay->ns / 2 ? SURELY_IDLE : NOT_IDLE;
	}
	if ((point->is_event_loop && outermost) ||
	    (in_pool && share >= NEARLY_ALL && ending != ENDED_OUTSIDE))
		return SURELY_IDLE;
	return share >= NEARLY_ALL || (in_pool && ending == ENDED_OUTSIDE) ? PERHAPS_IDLE
									   : NOT_IDLE;
}

static void judge_all(struct idle_survey *survey)
{
	vec_each(stay, &survey->stays) {
		size_t *outermost = &survey->threads[stay->thread].outermost;

		survey->dormant += is_dormant(survey, stay);
		if (!is_held_up(stay) && share_of_life(survey, stay) > NEGLIGIBLE)
			*outermost = MIN(*outermost ?: SIZE_MAX, depth_of(survey, stay));
	}
	vec_each(stay, &survey->stays) {
		stay->idleness = judge(survey, stay);
		if (stay->idleness == SURELY_IDLE && stay->point->is_event_loop &&
		    !stay->point->is_cut)
			survey->loop_depth = MAX(survey->loop_depth, depth_of(survey, stay));
	}
	for (size_t i = 0; i < survey->samples->len; i++) {
		const struct blocked blocked = blocked_at(survey, i);
		const struct stay *waker = waker_stay(survey, blocked, 0);

		if (waker && waker->idleness == SURELY_IDLE)
			blocked.stay->by_idle += blocked.ns;
	}
	vec_each(stay, &survey->stays)
		stay->idleness = judge(survey, stay);
	for (size_t i = 0; i < survey->samples->len; i++) {
		const struct blocked blocked = blocked_at(survey, i);

		for (size_t step = 0; step < blocked.steps.count && !blocked.stay->idleness;
		     step += 2) {
			struct stay *waker = waker_stay(survey, blocked, step);

			if (waker)
				waker->others_waited += blocked.ns;
		}
	}
	vec_each(stay, &survey->stays) {
		if (stay->idleness && stay->others_waited > stay->ns / 2)
			stay->idleness = KEEPS_OTHERS_WAITING;
	}
}

/* The least idleness that is left out. */
static enum idleness find_bar(const struct idle_survey *survey)
{
	uint64_t busy = survey->total_ns, longest = 0;

	vec_each(stay, &survey->stays) {
		busy -= stay->idleness >= PERHAPS_IDLE ? stay->ns : 0;
		longest = MAX(longest, survey->threads[stay->thread].life_ns);
	}
	return survey->loop_depth || busy >= longest / 2 ? PERHAPS_IDLE : SURELY_IDLE;
}

static struct idle_verdict *judge_samples(const struct query *query)
{
	const struct profile *profile = query->profile;
	scoped(points_freep) struct wait_points *points = points_new(query, false);
	scoped(freep) struct surveyed_thread *threads =
		xcalloc(profile->label_sets.keys.len, sizeof(*threads));
	scoped(freep) uint32_t *stay_of = xcalloc(profile->samples.len + 1, sizeof(*stay_of));
	struct idle_verdict *verdicts = xcalloc(profile->samples.len + 1, sizeof(*verdicts));
	struct idle_survey survey = {&profile->samples, query->weight, .points = points,
				     .threads = threads, .stay_of = stay_of};

	for (size_t i = 0; i < profile->samples.len; i++)
		add_sample(&survey, i);
	for (size_t i = 0; i < profile->samples.len; i++) {
		const struct blocked blocked = blocked_at(&survey, i);

		if (blocked.stay)
			verdicts[i].ending = add_ending(&survey, blocked);
	}
	judge_all(&survey);

	const enum idleness bar = find_bar(&survey);

	for (size_t i = 0; i < profile->samples.len; i++) {
		if (!stay_of[i])
			continue;

		const struct stay *stay = &survey.stays.at[stay_of[i] - 1];

		verdicts[i].is_idle =
			stay->idleness >= bar || is_out_of_work(&survey, blocked_at(&survey, i));
		verdicts[i].is_cause = stay->idleness == KEEPS_OTHERS_WAITING;
		verdicts[i].thread = stay->thread;
	}
	intern_free(&survey.keys);
	vec_free(&survey.stays);
	indexes_free(&survey.crowds);
	return verdicts;
}

const struct idle_verdict *idle_judge(const struct query *query)
{
	if (!*query->verdicts)
		*query->verdicts = judge_samples(query);
	return *query->verdicts;
}

struct idle idle_sum(const struct query *query)
{
	const struct idle_verdict *verdicts = idle_judge(query);
	scoped(freep) bool *counted =
		xcalloc(query->profile->label_sets.keys.len, sizeof(*counted));
	struct idle idle = {0};

	vec_each(sample, query) {
		const struct idle_verdict *verdict = &verdicts[query_track(query, sample)];

		if (!verdict->is_idle)
			continue;
		idle.weight += sample->values[query->weight];
		idle.threads += !counted[verdict->thread];
		counted[verdict->thread] = true;
	}
	return idle;
}

struct idle_rest idle_fold(const struct query *query, bool keep)
{
	struct idle_rest rest = {.query = *query};

	if (keep || !waits_apply(query))
		return rest;

	const struct idle_verdict *verdicts = idle_judge(query);
	const struct idle idle = idle_sum(query);

	/* With nothing else to show, the idle threads are the answer. */
	if (!idle.weight || idle.weight == query_weight(query))
		return rest;
	rest.idle = idle;
	rest.query.at = xcalloc(query->len, sizeof(*query->at));
	rest.query.len = 0;
	vec_each(sample, query) {
		const bool is_idle = verdicts[query_track(query, sample)].is_idle;

		if (!is_idle)
			rest.query.at[rest.query.len++] = *sample;
		for (size_t k = 0; is_idle && k < query->profile->column_count; k++)
			rest.query.totals[k] -= sample->values[k];
	}
	return rest;
}

void idle_rest_free(struct idle_rest *rest)
{
	if (rest->idle.weight)
		free(rest->query.at);
	rest->idle = (struct idle){0};
}
