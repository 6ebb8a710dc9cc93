#include "render/metrics_json.h"

#include "result/topdown.h"

#include <math.h>

enum {
	DIGITS = 7
};

static void add_figure(json *object, const char *key, double value)
{
	const double before_point =
		isfinite(value) && value != 0 ? floor(log10(fabs(value))) + 1 : DIGITS;

	json_add_real(object, key, value, (int)fmax(DIGITS - before_point, 0));
}

void metrics_json_add_as(const struct query *query, struct sample_sums sums, const char *key,
			 json *object)
{
	json *all = query->metrics.len ? json_add_object(object, key) : NULL;

	vec_each(metric, &query->metrics) {
		const struct estimate estimate = estimate_metric(metric, sums);

		if (isnan(estimate.value)) {
			json_add_text(all, metric->stored->name, NULL);
			continue;
		}

		json *figure = json_add_object(all, metric->stored->name);

		add_figure(figure, "value", estimate.value);
		add_figure(figure, "low", estimate.low);
		add_figure(figure, "high", estimate.high);
	}
}

void metrics_json_add(const struct query *query, struct sample_sums sums, json *object)
{
	const struct profile *profile = query->profile;
	const struct query_metric *ipc = query_metrics_find(&query->metrics, "ipc");
	json *counters = NULL;

	for (size_t i = 0; i < profile->column_count; i++) {
		if (!query_is_extra(query, i))
			continue;

		const double count = estimate_count(i, sums);

		counters = counters ?: json_add_object(object, "counters");
		if (count == (double)(int64_t)sums.values[i])
			json_add_int(counters, profile_column_name(profile, i),
				     (int64_t)sums.values[i]);
		else
			json_add_real(counters, profile_column_name(profile, i), count, 0);
	}
	if (ipc) {
		const struct estimate estimate = estimate_metric(ipc, sums);

		json_add_real(object, "ipc", ipc->read ? estimate.rough : estimate.value, 3);
	}
	metrics_json_add_as(query, sums, "metrics", object);
}

void metrics_json_add_changed(const struct query *query, struct sample_sums before,
			      struct sample_sums after, json *object)
{
	json *names = query->metrics.len ? json_add_array(object, "metrics_changed") : NULL;

	vec_each(metric, &query->metrics)
		if (estimates_differ(estimate_metric(metric, before),
				     estimate_metric(metric, after)))
			json_add_text(names, NULL, metric->stored->name);
}

static void describe_event(const struct query *query, const char *name,
			   const struct column_measure *event, json *list)
{
	static const char *const methods[] = {EVENT_METHODS};
	const bool measured = event->method != METHOD_NONE;
	json *object = json_add_object(list, NULL);

	json_add_text(object, "name", name);
	json_add_text(object, "method", methods[event->method]);
	json_add_real(object, "samples",
		      measured && event->count >= 0 ? (double)query->totals[event->count] : NAN, 0);
	json_add_real(object, "covered", measured ? event->covered : 0, 3);
	json_add_real(object, "share", measured ? event->share : 0, 3);
	json_add_bool(object, "estimated", column_is_estimated(event));
	json_add_text(object, "reason", measured ? NULL : event->reason);
}

static void add_causes(const struct query *query, json *root)
{
	scoped(topdown_trees_free) struct topdown_trees trees = topdown_of_profile(query);
	json *names = trees.len ? json_add_array(root, "causes") : NULL;

	vec_each(tree, &trees)
		if (tree->loss.cause)
			json_add_text(names, NULL, tree->loss.cause->name);
}

void metrics_json_describe(const struct query *query, json *root)
{
	const struct profile *profile = query->profile;
	json *events = json_add_array(root, "events");
	json *metrics = query->metrics.len ? json_add_object(root, "metric_info") : NULL;

	for (size_t i = 0; i < profile->column_count; i++)
		if (query->measures.at[i].is_event)
			describe_event(query, profile_column_name(profile, i),
				       &query->measures.at[i], events);
	vec_each(event, &query->info.events)
		if (event->method == METHOD_NONE && profile_find_column(profile, event->name) < 0)
			describe_event(query, event->name,
				       &(struct column_measure){.method = METHOD_NONE,
								.reason = event->reason},
				       events);
	vec_each(metric, &query->metrics) {
		const struct profile_metric *stored = metric->stored;
		json *object = json_add_object(metrics, stored->name);

		json_add_text(object, "unit", stored->unit);
		json_add_text(object, "description", stored->brief);
		json_add_bool(object, "read", metric->read);
		json_add_text(object, "reason", metric->reason);
		if (!stored->in_tree)
			continue;
		json_add_uint(object, "level", stored->level);
		json_add_text(object, "parent", stored->parent);
	}
	add_causes(query, root);
}
