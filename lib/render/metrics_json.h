/* A profile's further events and its metrics, in JSON. */
#pragma once

#include "query/estimate.h"
#include "render/json.h"

/* Adds `counters`, `ipc` and `metrics`, as far as the query has any. */
void metrics_json_add(const struct query *query, struct sample_sums sums, json *object);

/* The metrics alone, under that key. */
void metrics_json_add_as(const struct query *query, struct sample_sums sums, const char *key,
			 json *object);

/* For a comparison: the names of the metrics whose two intervals do not meet. */
void metrics_json_add_changed(const struct query *query, struct sample_sums before,
			      struct sample_sums after, json *object);

/* Adds `events` and `metric_info`, which say how the figures came about, and `causes`. */
void metrics_json_describe(const struct query *query, json *root);
