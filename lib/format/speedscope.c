/*
 * A file for the speedscope viewer: a "sampled" profile for each thread, which lists its stacks in
 * order of time. There may be millions of numbers, so they are printed and not built with json-c.
 */
#include "format/speedscope.h"

#include "base/text.h"
#include "query/stacks.h"
#include "render/json.h"

#include <inttypes.h>

struct speedscope_sample {
	const struct stack *stack; /* its first name is its thread's */
	uint64_t time_ns, weight;
};

struct speedscope_samples {
	VEC(struct speedscope_sample);
};

/* The order within a slice is not known, so stacks that start alike go together. */
static int compare_samples(const void *left, const void *right)
{
	const struct speedscope_sample *a = left;
	const struct speedscope_sample *b = right;
	int order =
		COMPARE(a->stack->names[0], b->stack->names[0]) ?: COMPARE(a->time_ns, b->time_ns);

	for (size_t i = 1; !order && i < a->stack->depth && i < b->stack->depth; i++)
		order = COMPARE(a->stack->names[i], b->stack->names[i]);
	return order ?: COMPARE(a->stack->depth, b->stack->depth);
}

static struct speedscope_samples list_samples(const struct query *query,
					      const struct stacks *stacks, bool timed)
{
	struct speedscope_samples samples = {0};

	for (size_t i = 0; i < query->len; i++) {
		if (!query->at[i].values[query->weight])
			continue;

		const struct stack *stack =
			&stacks->at[stacks->of_sample[query_track(query, &query->at[i])] - 1];

		if (!timed) {
			vec_push(&samples, {stack, 0, query->at[i].values[query->weight]});
			continue;
		}
		query_each_time(entry, query, &query->at[i])
			vec_push(&samples,
				 {stack, entry->slice * query->profile->samples.timeline.slice_ns,
				  entry->values[query->weight]});
	}
	vec_sort(&samples, compare_samples);
	return samples;
}

/* The viewer lays weights end to end, so an empty stack fills each pause of a thread. */
static struct speedscope_samples with_gaps(const struct speedscope_sample *first,
					   const struct speedscope_sample *end,
					   uint64_t least_gap_ns)
{
	struct speedscope_samples samples = {0};
	uint64_t reached = 0;

	for (; first < end; first++) {
		if (first->time_ns > reached && first->time_ns - reached >= least_gap_ns) {
			vec_push(&samples, {NULL, reached, first->time_ns - reached});
			reached = first->time_ns;
		}
		/* A deep stack would be written out again for each slice that it lasts. */
		if (samples.len && samples.at[samples.len - 1].stack == first->stack)
			samples.at[samples.len - 1].weight += first->weight;
		else
			vec_push(&samples, *first);
		reached += first->weight;
	}
	return samples;
}

static const char *unit_of(const struct query *query)
{
	if (query_weighs_time(query))
		return "nanoseconds";
	return text_equal(query_unit(query), "bytes") ? "bytes" : "none";
}

/* Gives the thread's weight. */
static uint64_t put_thread(const struct query *query, const char *name,
			   const struct speedscope_sample *first,
			   const struct speedscope_sample *end, FILE *out)
{
	/* Samples do not come evenly, so a short gap between two is no sign of a pause. */
	struct speedscope_samples samples =
		with_gaps(first, end,
			  query_weighs_time(query)
				  ? query->profile->samples.timeline.slice_ns + query->info.period
				  : UINT64_MAX);
	uint64_t length = 0;
	uint64_t weight = 0;

	fputs("{\"type\":\"sampled\",\"name\":", out);
	json_put_text(name, out);
	fprintf(out, ",\"unit\":\"%s\",\"samples\":[", unit_of(query));
	vec_each(sample, &samples) {
		fputs(sample == samples.at ? "[" : ",[", out);
		for (size_t i = 1; sample->stack && i < sample->stack->depth; i++)
			fprintf(out, "%s%" PRIu32, i > 1 ? "," : "", sample->stack->names[i]);
		fputc(']', out);
	}
	fputs("],\"weights\":[", out);
	vec_each(sample, &samples) {
		fprintf(out, "%s%" PRIu64, sample == samples.at ? "" : ",", sample->weight);
		length += sample->weight;
		weight += sample->stack ? sample->weight : 0;
	}
	fprintf(out, "],\"startValue\":0,\"endValue\":%" PRIu64 "}", length);
	vec_free(&samples);
	return weight;
}

static void put_threads(const struct query *query, const struct stacks *stacks, FILE *out)
{
	struct speedscope_samples samples = list_samples(query, stacks, query_has_timeline(query));
	uint64_t most = 0;
	size_t busiest = 0;

	fputs("\"profiles\":[", out);
	for (size_t first = 0, end = 0, count = 0; first < samples.len; first = end, count++) {
		const uint32_t thread = samples.at[first].stack->names[0];

		while (end < samples.len && samples.at[end].stack->names[0] == thread)
			end++;
		fputs(first ? ",\n" : "\n", out);

		const uint64_t weight = put_thread(query, stacks->names.at[thread].text,
						   &samples.at[first], &samples.at[end], out);

		if (weight > most) {
			most = weight;
			busiest = count;
		}
	}
	fprintf(out, "],\n\"activeProfileIndex\":%zu", busiest);
	vec_free(&samples);
}

void speedscope_write(const struct query *query, const struct profile_style *style, FILE *out)
{
	scoped(stacks_free) struct stacks stacks = stacks_build(
		query, (struct stacks_form){style->inlined, .unsorted = true, .by = {{BY_THREAD}}});

	fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
	      "\"exporter\":\"pmutool@" PMUTOOL_VERSION "\",\"name\":",
	      out);
	json_put_text(query->info.command ?: "Profile", out);
	fputs(",\n\"shared\":{\"frames\":[", out);
	vec_each(name, &stacks.names) {
		fputs(name == stacks.names.at ? "{\"name\":" : ",{\"name\":", out);
		json_put_text(name->text, out);
		if (name->module) {
			fputs(",\"file\":", out);
			json_put_text(profile_module_name(query->profile, name->module), out);
		}
		fputc('}', out);
	}
	fputs("]},\n", out);
	put_threads(query, &stacks, out);
	fputs("}\n", out);
}
