/* Sorts a list into requests and distinct events for each PMU, and has each part planned. */
#include "schedule/schedule.h"

#include "schedule/part.h"

struct parts {
	VEC(struct part);
};

static void parts_free(struct parts *parts)
{
	vec_each(part, parts) {
		vec_each(request, &part->requests) {
			vec_free(&request->members);
			vec_free(&request->riders);
		}
		vec_each(distinct, &part->distinct) {
			vec_free(&distinct->users);
			free(distinct->reason);
		}
		vec_free(&part->requests);
		vec_free(&part->distinct);
		problem_free(&part->problem);
		buckets_free(&part->buckets);
		buckets_free(&part->turns);
	}
	vec_free(parts);
}

static struct part *part_for(struct parts *parts, const struct part *common, const struct pmu *pmu)
{
	struct schedule *schedule = common->schedule;
	const enum target_scope scope = common->asked->scope;

	for (size_t i = parts->len; i--;)
		if (schedule->pmus.at[i].pmu == pmu)
			return &parts->at[i];
	vec_push(&schedule->pmus,
		 (struct schedule_pmu){
			 .pmu = pmu,
			 .per_task = scope != SCOPE_CPUS && pmu->kind != PMU_UNCORE,
			 .conflicts.all_pairs = true,
		 });
	return vec_push(parts, *common);
}

static bool has_counters(const struct pmu *pmu)
{
	return pmu->kind == PMU_CORE || pmu->kind == PMU_UNCORE;
}

/* Whose kernel group a {group} will be: its first PMU with counters, or hardware, or any. */
static const struct event *host_of(const struct event *first, const struct event *end)
{
	const struct event *host = first;

	for (const struct event *event = first; event < end; event++)
		if (has_counters(event->pmu) + pmu_is_hardware(event->pmu) >
		    has_counters(host->pmu) + pmu_is_hardware(host->pmu))
			host = event;
	return host;
}

static struct request *new_request(struct part *part, const struct event *first,
				   const struct event *end)
{
	struct request request = {.grouped = end - first > 1, .unit = NO_UNIT};

	for (const struct event *event = first; event < end; event++) {
		request.weak |= event->modifiers.weak;
		request.pinned |= event->modifiers.pinned;
		request.exclusive |= event->modifiers.exclusive;
	}
	return vec_push(&part->requests, request);
}

/* For a member that the kernel cannot keep with the rest of its {group}. */
static struct error *separate(const struct part *common, const struct event *host,
			      const struct event *event, bool weak)
{
	if (!weak && has_counters(event->pmu))
		return error_hint(
			error_new(ERROR_INPUT,
				  "%s and %s cannot be one {group}: they are on different PMUs",
				  host->name, event->name),
			"leave out the braces, or give each PMU a group of its own");
	if (!weak)
		strings_add(&common->schedule->warnings,
			    "%s is counted apart from %s: their PMUs cannot share a {group}",
			    event->name, host->name);
	common->schedule->events.at[event - common->list->at].split = true;
	return NULL;
}

static struct error *add_request(struct parts *parts, const struct part *common,
				 const struct event *first, const struct event *end)
{
	const struct event *host = host_of(first, end);
	struct request *request = new_request(part_for(parts, common, host->pmu), first, end);
	scoped(indexes_free) struct indexes strays = {0};

	for (const struct event *event = first; event < end; event++) {
		const size_t index = (size_t)(event - common->list->at);

		/* An uncore group opens on its owner CPUs alone, which suits no other event. */
		if (event == host || (event->pmu == host->pmu && !event->tool && !host->tool))
			vec_push(&request->members, index);
		else if (!pmu_is_hardware(event->pmu) && !event->tool && !host->tool &&
			 host->pmu->kind != PMU_UNCORE)
			vec_push(&request->riders, index);
		else
			vec_push(&strays, index);
	}

	const bool weak = request->weak;

	vec_each(stray, &strays) {
		const struct event *event = &common->list->at[*stray];

		if (!event->tool && !host->tool)
			TRY(separate(common, host, event, weak));
		request = new_request(part_for(parts, common, event->pmu), event, event + 1);
		vec_push(&request->members, *stray);
	}
	return NULL;
}

static struct error *sort_into_parts(struct parts *parts, const struct part *common)
{
	const struct event_list *list = common->list;

	for (size_t i = 0; i < list->len; i++) {
		const struct part *part = part_for(parts, common, list->at[i].pmu);

		vec_push(&common->schedule->pmus.at[part - parts->at].events, i);
		vec_push(&common->schedule->events, (struct schedule_event){0});
	}
	for (size_t first = 0, end = 0; first < list->len; first = end) {
		const unsigned int group = list->at[end++].group;

		while (group && end < list->len && list->at[end].group == group)
			end++;
		TRY(add_request(parts, common, list->at + first, list->at + end));
	}
	return NULL;
}

/* Numbers events alike if one counter can serve both. */
static size_t identify(struct intern *identities, struct intern *texts, const struct event *event)
{
	union event_attr key = event_attr(event, -1);

	key.attr.pinned = key.attr.exclusive = false;
	/* Fields that are otherwise unused tell apart what the attributes do not show. */
	key.attr.sample_type = event->tool;
	if (event->percpu) {
		key.attr.bp_addr = event->percpu->offset;
		key.attr.read_format = 1 + intern_add_text(texts, event->percpu->symbol);
	}
	if (event->filter)
		key.attr.sample_regs_user = 1 + intern_add_text(texts, event->filter);
	return intern_add(identities, &key, sizeof(key));
}

static void find_distinct(struct part *part)
{
	scoped(intern_free) struct intern identities = {0}, texts = {0};

	vec_each(index, &part->shown->events) {
		const size_t identity = identify(&identities, &texts, &part->list->at[*index]);

		if (identity >= part->distinct.len)
			vec_push(&part->distinct, (struct distinct){0});
		vec_push(&part->distinct.at[identity].users, *index);
		part->identity[*index] = identity;
	}
}

static void show_in_one_bucket(const struct part *part)
{
	struct schedule_bucket *bucket =
		vec_push(&part->shown->buckets, (struct schedule_bucket){0});

	vec_each(distinct, &part->distinct) {
		if (!distinct->reason) {
			vec_push(bucket, (struct schedule_seat){.event = distinct->users.at[0]});
			continue;
		}
		vec_each(user, &distinct->users)
			part->schedule->events.at[*user].reason = xstrdup(distinct->reason);
	}
	part->shown->lower_bound = 1;
}

static struct error *schedule_part(struct part *part)
{
	find_distinct(part);
	part->unlimited = !pmu_is_hardware(part->shown->pmu);

	struct error *error = part->unlimited ? NULL : part_plan(part);

	probe_end(&part->probe);
	if (error)
		return error;
	if (part->unlimited)
		show_in_one_bucket(part);
	if (part->unlimited || part->shown->method == SCHEDULE_UNKNOWN)
		part_emit_as_written(part);
	else
		part_emit_planned(part);
	return NULL;
}

/* Each once, with the first event that it is about. */
static void add_cautions(struct schedule *schedule)
{
	scoped(intern_free) struct intern said = {0};

	vec_each(event, &schedule->list) {
		const size_t known = said.keys.len;

		if (event->caution && intern_add_text(&said, event->caution) == known)
			strings_add(&schedule->warnings, "%s: %s", event->name, event->caution);
	}
}

struct error *schedule_make(const struct event_list *events, const struct schedule_request *request,
			    struct schedule *schedule)
{
	scoped(freep) size_t *identity = xcalloc(events->len, sizeof(*identity));
	scoped(parts_free) struct parts parts = {0};
	struct event_list *list = &schedule->list;
	const struct part common = {list, request, schedule, .identity = identity};

	*schedule = (struct schedule){
		.list = {.origins = events->origins, .groups = events->groups}, .rounds = 1};
	vec_each(event, events)
		vec_push(list, event_copy(event));
	add_cautions(schedule);
	TRY(sort_into_parts(&parts, &common));
	for (size_t i = 0; i < parts.len; i++) {
		parts.at[i].shown = &schedule->pmus.at[i];
		TRY(schedule_part(&parts.at[i]));
	}
	/* What is left is riders whose groups were split or left out. */
	for (size_t i = 0; i < list->len; i++)
		if (!schedule->events.at[i].slots.len && !schedule->events.at[i].reason)
			schedule_add_single(schedule, list, i);
	return NULL;
}

static void free_buckets(struct schedule_buckets *buckets)
{
	vec_each(bucket, buckets)
		vec_free(bucket);
	vec_free(buckets);
}

void schedule_free(struct schedule *schedule)
{
	vec_each(group, &schedule->groups)
		vec_free(&group->members);
	vec_each(event, &schedule->events) {
		vec_free(&event->slots);
		vec_free(&event->equivalents);
		free(event->reason);
	}
	vec_each(pmu, &schedule->pmus) {
		error_free(pmu->unknown);
		vec_free(&pmu->events);
		free_buckets(&pmu->buckets);
		free_buckets(&pmu->turns);
		conflicts_free(&pmu->conflicts);
	}
	event_list_free(&schedule->list);
	vec_free(&schedule->groups);
	vec_free(&schedule->events);
	vec_free(&schedule->pmus);
	strings_free(&schedule->warnings);
	*schedule = (struct schedule){0};
}
