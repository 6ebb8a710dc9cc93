#include "cmd/conflicts/formats.h"

#include "render/json.h"

#include <math.h>

static void add_event(json *events, const struct schedule *schedule, size_t index, bool known)
{
	const struct event *event = &schedule->list.at[index];
	const struct schedule_event *planned = &schedule->events.at[index];
	json *item = json_add_object(events, NULL);

	json_add_text(item, "event", event->name);
	json_add_uint(item, "type", event->type);
	for (size_t word = 0; word < CONFIG_WORDS; word++)
		if (word < 3 || event->config[word])
			json_add_hex(item, config_names[word], event->config[word]);
	json_add_real(item, "share", known ? planned->share : NAN, -1);
	if (event->added)
		json_add_bool(item, "companion", true);
	if (planned->equivalents.len) {
		json *codes = json_add_array(item, "equivalents");

		vec_each(copy, &planned->equivalents)
			json_add_hex(codes, NULL, schedule->list.at[*copy].config[0]);
	}
	if (planned->reason)
		json_add_text(item, "reason", planned->reason);
}

static void add_buckets(json *parent, const char *key, const struct schedule_buckets *buckets,
			const struct event_list *list)
{
	json *all = json_add_array(parent, key);

	vec_each(bucket, buckets) {
		json *names = json_add_array(all, NULL);

		vec_each(seat, bucket)
			json_add_text(names, NULL, list->at[seat->event].name);
	}
}

static void add_conflicts(json *parent, const struct conflicts *conflicts,
			  const struct event_list *list)
{
	json *all = json_add_array(parent, "conflicts");

	vec_each(conflict, conflicts) {
		json *item = json_add_object(all, NULL);
		json *names = json_add_array(item, "events");

		vec_each(event, &conflict->events)
			json_add_text(names, NULL, list->at[*event].name);
		json_add_text(item, "resource", conflict->resource);
	}
}

static void add_pmu(json *item, const struct schedule *schedule, const struct schedule_pmu *part,
		    const struct event_list *list)
{
	static const char *const methods[] = {[SCHEDULE_MODEL] = "model",
					      [SCHEDULE_PROBE] = "probe",
					      [SCHEDULE_UNKNOWN] = "unknown"};
	const bool known = part->method != SCHEDULE_UNKNOWN;

	json_add_text(item, "pmu", part->pmu->name);
	json_add_text(item, "method", methods[part->method]);
	json_add_bool(item, "optimal", known && part->buckets.len == part->lower_bound);
	json_add_uint(item, "lower_bound", known ? part->lower_bound : 1);

	json *events = json_add_array(item, "events");

	vec_each(index, &part->events)
		add_event(events, schedule, *index, known);
	add_buckets(item, "buckets", &part->buckets, list);
	add_conflicts(item, &part->conflicts, list);
	json_add_bool(item, "all_pairs", known && part->conflicts.all_pairs);
	add_buckets(item, "rotation", &part->turns, list);
	json_add_text(item, "model", part->model ? part->model->model : NULL);
	json_add_bool(item, "per_task", part->per_task);
	json_add_bool(item, "needs_exact", part->needs_exact);
	if (part->note)
		json_add_text(item, "note", part->note);
	if (!known)
		json_add_text(item, "reason", part->unknown->message);
}

static void add_metric(json *item, const struct metric *metric, const struct metric_plan *plan,
		       const struct event_list *list)
{
	json_add_text(item, "name", metric->definition->name);
	if (metric->instance)
		json_add_text(item, "instance", metric->instance);

	json *names = json_add_array(item, "events");

	vec_each(event, &plan->events)
		json_add_text(names, NULL, list->at[*event].name);
	json_add_bool(item, "together", plan->pieces == 1 && !plan->reason);
	json_add_uint(item, "pieces", plan->reason ? 0 : plan->pieces);
	json_add_real(item, "share", plan->share, -1);
	if (plan->reason)
		json_add_text(item, "reason", plan->reason);
}

void conflicts_print_json(const struct schedule *schedule, const struct metrics *metrics,
			  const struct metric_plans *plans, const struct strings *warnings,
			  FILE *out)
{
	scoped(json_freep) json *document = json_document();
	json *pmus = json_add_array(document, "pmus");
	json *items = json_add_array(document, "metrics");

	vec_each(part, &schedule->pmus)
		if (part->events.len)
			add_pmu(json_add_object(pmus, NULL), schedule, part, &schedule->list);
	for (size_t i = 0; i < metrics->len; i++)
		add_metric(json_add_object(items, NULL), &metrics->at[i], &plans->at[i],
			   &schedule->list);
	json_add_strings(document, "warnings", warnings);
	json_print(document, out);
}
