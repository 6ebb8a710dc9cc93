/* Plans one PMU's events: by its model, checked by the kernel; or by the kernel alone. */
#include "plan/pack.h"
#include "schedule/part.h"

enum {
	NAMED_MOST = 10 /* events in a message */
};

/* A question costs the rules some 50 ns, and the kernel a thousand times that. */
static const struct effort by_rules = {.per_unit = 128, .search = 300000};
static const struct effort by_kernel = {.per_unit = 6, .search = 64};
static const struct effort by_kernel_for_proof = {.per_unit = 12, .search = 2000};

static const struct event *event_of(const struct part *part, size_t event)
{
	return &part->list->at[part_listed(part, event)];
}

struct event part_companion(const struct part *part, const struct lineup *lineup)
{
	/* With no companion among them, a dependant comes first. */
	const struct event *dependant = event_of(part, lineup->at[0]);

	return (struct event){
		.name = dependant->name,
		.pmu = dependant->pmu,
		.type = dependant->pmu->type,
		.config = {part->model->companion->config(dependant)},
		.modifiers = {.user = dependant->modifiers.user,
			      .kernel = dependant->modifiers.kernel,
			      .hypervisor = dependant->modifiers.hypervisor,
			      .guest = dependant->modifiers.guest,
			      .host = dependant->modifiers.host},
		.scale = 1,
		.added = true,
	};
}

static bool is_per_task(const struct part *part)
{
	return part->shown->per_task || part->asked->scope == SCOPE_TASKS;
}

uint64_t part_code(const struct part *part, const struct lineup *lineup,
		   const struct seating *seating, size_t position)
{
	if (position >= RULES_COUNTERS || !(seating->recoded >> position & 1))
		return 0;
	return part->model->recode(part->model, event_of(part, lineup->at[position]),
				   is_per_task(part), seating->encoding[position]);
}

static enum probe_verdict try_lineup(struct part *part, const struct lineup *lineup)
{
	const struct event *events[PROBLEM_WIDTH + 1];
	struct seating seating = {0};
	struct event companion, recoded[RULES_COUNTERS];
	size_t count = 0;

	if (part->model && problem_seat(&part->problem, lineup, &seating) &&
	    seating.adds_companion) {
		companion = part_companion(part, lineup);
		events[count++] = &companion;
	}
	for (size_t i = 0; i < lineup->len; i++, count++) {
		const uint64_t code = part_code(part, lineup, &seating, i);

		events[count] = event_of(part, lineup->at[i]);
		if (code) {
			recoded[i] = event_recoded(events[count], code);
			events[count] = &recoded[i];
		}
	}
	return probe_try(&part->probe, events, count);
}

static bool ask_kernel(void *part, const struct lineup *lineup)
{
	return try_lineup(part, lineup) == PROBE_RUNS;
}

static struct error *learn_demand(struct part *part, size_t event, uint32_t unavailable)
{
	const struct model *model = part->model;
	struct demand *demand = &part->problem.events.at[event].demand;
	struct error *error = model_demand(model, event_of(part, event), is_per_task(part), demand);

	if (error && error->kind != ERROR_UNSUPPORTED)
		return error_context(error, "%s", event_of(part, event)->name);
	if (error)
		part->distinct.at[event].reason = take(error->message);
	error_free(error);
	for (size_t i = 0; i < demand->count; i++)
		demand->encodings[i].counters &= ~unavailable;
	return NULL;
}

static void add_cautions(const struct part *part)
{
	size_t count = 0;

	for (size_t i = 0; part->model && part->model->caution && i < part->distinct.len; i++) {
		scoped(freep) char *caution = part->model->caution(event_of(part, i));

		if (caution && count++ < NAMED_MOST)
			strings_add(&part->schedule->warnings, "%s", caution);
	}
	if (count > NAMED_MOST)
		strings_add(&part->schedule->warnings, "and likewise for %zu more",
			    count - NAMED_MOST);
}

/* In separate rounds nothing competes, so there a pin means nothing to the plan. */
static bool is_pinned(const struct part *part, const struct request *request)
{
	return request->pinned && !part->asked->exact && part->shown->pmu->kind != PMU_BREAKPOINT;
}

static void describe_member(struct part *part, const struct request *request, size_t member)
{
	struct problem_event *event = &part->problem.events.at[part->identity[member]];

	event->grouped |= request->grouped;
	/* A pinned event is opened once for all turns, so they cannot each choose its code. */
	if (is_pinned(part, request) && event->demand.automatic) {
		event->demand.count = (uint32_t)event->demand.automatic;
		event->demand.automatic = 0;
	}
}

static struct error *describe_events(struct part *part)
{
	const struct model *model = part->model;
	const uint32_t unavailable =
		model && model->unavailable
			? model->unavailable(model, part->shown->pmu, &part->shown->note)
			: 0;

	for (size_t i = 0; i < part->distinct.len; i++) {
		vec_push(&part->problem.events, (struct problem_event){.demand.role = ROLE_PLAIN});
		if (model)
			TRY(learn_demand(part, i, unavailable));
	}
	vec_each(request, &part->requests)
		vec_each(member, &request->members)
			describe_member(part, request, *member);
	return NULL;
}

/* Adds those of the request's events that are not left out. */
static bool line_up(const struct part *part, const struct request *request, struct lineup *lineup)
{
	vec_each(member, &request->members) {
		const size_t event = part->identity[*member];

		if (!part->distinct.at[event].reason && !lineup_add(lineup, &part->problem, event))
			return false;
	}
	return true;
}

static void leave_out_if_useless(struct part *part, size_t event)
{
	struct distinct *distinct = &part->distinct.at[event];
	struct lineup alone = {1, {event}};

	if (distinct->reason || problem_allows(&part->problem, &alone))
		return;

	const enum probe_verdict verdict = try_lineup(part, &alone);

	if (verdict == PROBE_RUNS || part->probe.failure)
		return;
	distinct->starved = verdict == PROBE_STARVED;
	distinct->reason =
		xstrdup(distinct->starved ? "it opens but never runs: another program's pinned "
					    "event, or the NMI watchdog, holds what it needs"
					  : part->probe.refusal->message);
}

/* False if the lineup is full with some left over. */
static bool line_up_all(const struct part *part, struct lineup *lineup)
{
	lineup->len = 0;
	vec_each(request, &part->requests)
		if (!line_up(part, request, lineup))
			return false;
	return true;
}

/* A member of a {group} that runs whole is not tried alone: it may depend on its leader. */
static void screen(struct part *part)
{
	struct lineup lineup;

	if (line_up_all(part, &lineup) && problem_allows(&part->problem, &lineup))
		return;
	vec_each(request, &part->requests) {
		lineup.len = 0;
		if (!line_up(part, request, &lineup) || !problem_allows(&part->problem, &lineup))
			vec_each(member, &request->members)
				leave_out_if_useless(part, part->identity[*member]);
	}
	/* Breakpoints that can each be set differ only in which slots they take, and how many. */
	for (size_t i = 0; part->shown->pmu->kind == PMU_BREAKPOINT && i < part->distinct.len; i++)
		part->problem.events.at[i].kind =
			event_of(part, i)->config[2] << 8 | event_of(part, i)->bp_type;
}

/* "a and b cannot count together: column 0". The caller frees it. */
static char *describe_refusal(struct part *part, struct lineup *lineup)
{
	scoped(conflict_free) struct conflict conflict = explain_lineup(&part->problem, lineup);
	scoped(strings_free) struct strings names = {0};
	const struct indexes *events = &conflict.events;

	for (size_t i = 0; i + 1 < events->len && i < NAMED_MOST; i++)
		strings_add(&names, "%s", event_of(part, events->at[i])->name);

	scoped(freep) char *others = strings_join(&names, ", ");

	return xasprintf("%s%s and %s cannot count together: %s", others,
			 names.len + 1 < events->len ? "..." : "",
			 event_of(part, events->at[events->len - 1])->name, conflict.resource);
}

static void split(struct part *part, size_t index)
{
	struct request *group = &part->requests.at[index];
	scoped(indexes_free) struct indexes members = group->members;
	const struct request single = {.pinned = group->pinned, .exclusive = group->exclusive};

	group->members = (struct indexes){0};
	vec_each(rider, &group->riders)
		part->schedule->events.at[*rider].split = true;
	vec_each(member, &members) {
		struct request *request = vec_push(&part->requests, single);

		vec_push(&request->members, *member);
		part->schedule->events.at[*member].split = true;
		part->schedule->events.at[*member].pieces = members.len;
	}
}

/* Whether each of the request's events can count beside the pinned ones. */
static bool each_fits(struct part *part, const struct request *request)
{
	for (size_t i = 0; part->problem.pinned.len && i < request->members.len; i++) {
		struct lineup lineup = {0};

		if (!line_up(part, &(struct request){.members = {request->members.at + i, 1, 1}},
			     &lineup) ||
		    !lineup_add_all(&lineup, &part->problem, &part->problem.pinned) ||
		    !problem_allows(&part->problem, &lineup))
			return false;
	}
	return true;
}

/* Sees that a request fits beside the pinned events, splitting it if it may be split. */
static struct error *admit(struct part *part, size_t index)
{
	struct request *request = &part->requests.at[index];
	const bool splits = request->weak && request->members.len > 1;
	const enum event_tie tie = splits ? part->list->at[request->members.at[0]].tie : TIE_TYPED;
	const bool divides = tie != TIE_TYPED && !request->pinned && !request->exclusive;
	struct lineup lineup = {0};

	request->divisible = divides && tie == TIE_LOOSE_METRIC;
	if (!line_up(part, request, &lineup)) {
		if (!splits)
			return error_hint(
				error_new(ERROR_LIMIT,
					  "a {group} has more than the limit of %d hardware events",
					  PROBLEM_WIDTH),
				"leave out the braces");
		split(part, index);
		return NULL;
	}

	const bool pins_matter = lineup.len < 2 || problem_allows(&part->problem, &lineup);

	if (pins_matter && (!part->problem.pinned.len ||
			    (lineup_add_all(&lineup, &part->problem, &part->problem.pinned) &&
			     problem_allows(&part->problem, &lineup))))
		return NULL;

	request->divisible = divides && each_fits(part, request);
	if (request->divisible)
		return NULL;

	scoped(freep) char *why = describe_refusal(part, &lineup);

	if (splits) {
		strings_add(&part->schedule->warnings,
			    "a weak group or a metric was split, since %s", why);
		split(part, index);
		return NULL;
	}
	if (pins_matter)
		return error_hint(
			error_new(ERROR_INPUT, "%s; and a pinned event never gives way", why),
			"leave out the D modifier, and they will take turns");
	return error_hint(error_new(ERROR_INPUT, "a {group} must count all at once, but %s", why),
			  "leave out the braces, or add :W, and they will take turns");
}

static struct error *admit_all(struct part *part)
{
	struct problem *problem = &part->problem;

	for (size_t i = 0; i < part->requests.len; i++) {
		if (!is_pinned(part, &part->requests.at[i]))
			continue;
		TRY(admit(part, i));
		vec_each(member, &part->requests.at[i].members) {
			const size_t event = part->identity[*member];

			if (!part->distinct.at[event].reason && !problem->events.at[event].pinned) {
				problem->events.at[event].pinned = true;
				vec_push(&problem->pinned, event);
			}
		}
	}
	for (size_t i = 0; i < part->requests.len; i++) {
		if (part->requests.at[i].exclusive && problem->pinned.len && part->requests.len > 1)
			return error_hint(error_new(ERROR_INPUT,
						    "on %s, an exclusive event cannot have the PMU "
						    "to itself while one is pinned",
						    part->shown->pmu->name),
					  "leave out the e or the D modifier");
		if (!is_pinned(part, &part->requests.at[i]))
			TRY(admit(part, i));
	}
	return NULL;
}

/* Requests for the same events share a unit, and a plain event rides on a {group}'s copy. */
static void make_units(struct part *part)
{
	struct problem *problem = &part->problem;
	scoped(freep) bool *in_group = xcalloc(problem->events.len, sizeof(*in_group));
	scoped(intern_free) struct intern seen = {0};

	vec_each(request, &part->requests)
		vec_each(member, &request->members)
			in_group[part->identity[*member]] |= request->grouped;
	vec_each(request, &part->requests) {
		struct lineup lineup = {0};
		struct indexes events = {0};

		line_up(part, request, &lineup);
		for (size_t i = 0; i < lineup.len; i++)
			if (!problem->events.at[lineup.at[i]].pinned &&
			    (request->grouped || !in_group[lineup.at[i]]))
				vec_push(&events, lineup.at[i]);
		request->unit = events.len
					? intern_add(&seen, events.at, events.len * sizeof(size_t))
					: NO_UNIT;
		if (request->unit == problem->units.len)
			vec_push(&problem->units, {events, .divisible = true});
		else
			vec_free(&events);
		if (request->unit == NO_UNIT)
			continue;

		struct unit *unit = &problem->units.at[request->unit];

		unit->exclusive |= request->exclusive;
		unit->divisible &= request->divisible;
	}
}

static struct error *attempt(struct part *part)
{
	struct problem *problem = &part->problem;
	const struct effort *asking = part->asked->explain ? &by_kernel_for_proof : &by_kernel;

	/* For metrics, the plan that is shown must be the very one that is counted. */
	vec_each(index, &part->shown->events)
		asking = part->list->at[*index].tie ? &by_kernel_for_proof : asking;

	problem_clear_units(problem);
	buckets_free(&part->buckets);
	buckets_free(&part->turns);
	TRY(admit_all(part));
	make_units(part);
	part->shown->lower_bound = pack(problem, problem->ask ? *asking : by_rules, &part->buckets);
	if (!part->asked->exact && part->shown->pmu->kind != PMU_BREAKPOINT)
		rotate(problem, &part->buckets, &part->turns);
	return NULL;
}

/* False only if the kernel could be asked, and some group of the plan did not run. */
static bool kernel_agrees(struct part *part)
{
	struct lineup lineup;

	vec_each(turn, part->turns.len ? &part->turns : &part->buckets) {
		lineup_of(&lineup, &part->problem, turn);
		if (!ask_kernel(part, &lineup))
			return probe_is_blind(&part->probe);
	}
	return true;
}

static struct error *plan_by_probe(struct part *part)
{
	struct lineup lineup;

	part->shown->method = SCHEDULE_PROBE;
	part->problem.ask = ask_kernel;
	screen(part);
	/* No real set of counters holds a full lineup: such a PMU reads free-running ones. */
	part->unlimited = !line_up_all(part, &lineup) && problem_allows(&part->problem, &lineup);

	struct error *error =
		part->unlimited || probe_is_blind(&part->probe) ? NULL : attempt(part);

	if (!probe_is_blind(&part->probe)) {
		/* Without privilege, the answers may be a task's though whole CPUs were meant. */
		part->shown->per_task |= !part->shown->model && part->probe.site.pid == 0;
		return error;
	}
	error_free(error);
	if (part->shown->model)
		return take(part->probe.failure);
	part->shown->method = SCHEDULE_UNKNOWN;
	part->shown->unknown = take(part->probe.failure);
	return NULL;
}

static struct error *check_model(struct part *part)
{
	if (kernel_agrees(part))
		return NULL;
	/* The model may be right about all but an event that cannot count here even alone. */
	part->problem.ask = ask_kernel;
	screen(part);
	part->problem.ask = NULL;
	TRY(attempt(part));
	if (kernel_agrees(part))
		return NULL;
	strings_add(&part->schedule->warnings,
		    "%s runs fewer events at once than its model allows (it has fewer counters, or "
		    "someone else holds some), so the plan comes from trial runs",
		    part->shown->pmu->name);
	return plan_by_probe(part);
}

static struct error *nobody_to_ask(const struct pmu *pmu)
{
	if (pmu->absent)
		return error_hint(error_new(ERROR_UNSUPPORTED, "there is no core PMU here"),
				  "plan on the machine itself, or name a processor with --model");
	return error_hint(
		error_new(ERROR_UNSUPPORTED, "there is no model of it, and no kernel to ask"),
		"run this on the machine itself, without --sysroot or --model");
}

static struct error *make_plan(struct part *part)
{
	const struct pmu *pmu = part->shown->pmu;
	const bool alone = part->distinct.len == 1;
	const bool can_ask = part->asked->ask_kernel && !pmu->spec;
	const bool by_rules_alone = part->shown->model || alone;

	if (pmu->absent || (!by_rules_alone && !can_ask)) {
		part->shown->method = SCHEDULE_UNKNOWN;
		part->shown->unknown = nobody_to_ask(pmu);
		return NULL;
	}
	if (by_rules_alone)
		TRY(attempt(part));
	/* When it is to be counted, opening a lone event will tell soon enough. */
	if (!can_ask || (alone && !part->asked->explain))
		return NULL;
	probe_begin(&part->probe, pmu, part->shown->per_task, part->asked->cpus);
	return by_rules_alone ? check_model(part) : plan_by_probe(part);
}

static void explain(struct part *part)
{
	explain_buckets(&part->problem, &part->buckets, &part->shown->conflicts);
	vec_each(conflict, &part->shown->conflicts)
		vec_each(event, &conflict->events)
			*event = part_listed(part, *event);
}

struct error *part_plan(struct part *part)
{
	const struct pmu *pmu = part->shown->pmu;

	if (!part->asked->ignore_models)
		part->model = model_find(pmu);
	if (part->model) {
		part->shown->model = &part->model->spec;
		part->shown->lanes = part->model->lanes;
	} else {
		part->model = model_find_partial(pmu);
	}
	if (part->model)
		part->problem.rules = part->model->rules;
	part->problem.context = part;
	TRY(describe_events(part));
	add_cautions(part);
	TRY(make_plan(part));
	if (part->asked->explain && part->buckets.len > 1)
		explain(part);
	return NULL;
}
