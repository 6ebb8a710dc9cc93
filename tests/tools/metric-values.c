/*
 * Prints "NAME=VALUE", or "NAME: REASON", for the metrics of a saved machine and given counts.
 *
 *     metric-values SYSROOT TABLES METRICS SECONDS [PMU:CONFIG[/MASK]=COUNT]...
 *
 * Each COUNT is added to the raw count of every event whose PMU matches the glob, and whose config
 * is CONFIG in the bits of MASK.
 */
#include "base/sysroot.h"
#include "base/text.h"
#include "metric/metric.h"

#include <stdio.h>

enum {
	FIRST_COUNT = 5
};

static double share_of(const struct event *event, const char *text)
{
	const char *colon = strchr(text, ':');
	char *rest = NULL;

	if (!colon)
		exit(2);

	scoped(freep) char *pmu = xstrndup(text, (size_t)(colon - text));
	const uint64_t config = strtoull(colon + 1, &rest, 0);
	const uint64_t mask = *rest == '/' ? strtoull(rest + 1, &rest, 0) : UINT64_MAX;

	if (*rest != '=')
		exit(2);
	return text_glob(pmu, event->pmu->name) && (event->config[0] & mask) == config
		       ? strtod(rest + 1, NULL)
		       : 0;
}

int main(int argc, char **argv)
{
	if (argc < FIRST_COUNT)
		return 2;
	sysroot_set(argv[1]);
	vendor_use(argv[2]);

	scoped(catalog_freep) struct catalog *catalog = catalog_new(NULL, NULL);
	scoped(metric_choice_free) struct metric_choice choice = {0};
	scoped(event_list_free) struct event_list list = {0};
	scoped(metrics_free) struct metrics metrics = {0};

	strings_add(&choice.names, "%s", argv[3]);

	scoped(error_freep) struct error *error =
		metrics_resolve(catalog, &(struct strings){0}, &choice,
				&(struct metric_target){.whole_cpus = true}, &list, &metrics);
	scoped(freep) double *values = xcalloc(list.origins + 1, sizeof(*values));

	if (error) {
		fprintf(stderr, "%s\n", error->message);
		return 1;
	}
	vec_each(event, &list)
		for (int i = FIRST_COUNT; i < argc; i++)
			values[event->origin] += event->scale * share_of(event, argv[i]);
	vec_each(metric, &metrics) {
		if (metric->reason)
			printf("%s: %s\n", metric->label, metric->reason);
		else
			printf("%s=%.9g\n", metric->label,
			       metric_evaluate(metric, values, strtod(argv[4], NULL)));
	}
	return 0;
}
