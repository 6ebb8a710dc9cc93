/* Our own metrics of generic events, against values worked out from their descriptions. */
#include "arch/powerpc/power.h"
#include "base/text.h"
#include "metric/metric.h"
#include "tests/support/unit.h"

#include <math.h>

struct named_value {
	const char *name;
	double value;
};

static const struct named_value counts[] = {
	{"cycles", 8000},
	{"instructions", 10000},
	{"branches", 2000},
	{"branch-misses", 50},
	{"cache-references", 400},
	{"cache-misses", 28},
	{"L1-dcache-loads", 3000},
	{"L1-dcache-load-misses", 120},
	{"L1-icache-load-misses", 30},
	{"LLC-loads", 100},
	{"LLC-load-misses", 45},
	{"dTLB-loads", 2500},
	{"dTLB-load-misses", 15},
	{"iTLB-load-misses", 2},
	{"stalled-cycles-frontend", 800},
	{"stalled-cycles-backend", 2800},
	{0},
};

static const struct named_value expected[] = {
	{"ipc", 1.25},           {"cpi", 0.8},         {"branch_miss_rate", 2.5},
	{"branch_mpki", 5},      {"branch_share", 20}, {"cache_miss_rate", 7},
	{"l1d_miss_rate", 4},    {"l1d_mpki", 12},     {"l1i_mpki", 3},
	{"llc_miss_rate", 45},   {"llc_mpki", 4.5},    {"dtlb_miss_rate", 0.6},
	{"dtlb_mpki", 1.5},      {"itlb_mpki", 0.2},   {"frontend_stalled", 10},
	{"backend_stalled", 35}, {"not_stalled", 55},  {0},
};

static double value_of(const struct named_value *values, const char *name)
{
	while (values->name && !text_equal(values->name, name))
		values++;
	return values->name ? values->value : NAN;
}

TEST(each_has_its_value)
{
	struct metric_choice choice = {0};
	struct metrics metrics = {0};
	scoped(event_list_free) struct event_list list = {0};

	vendor_use("/dev/null");

	scoped(catalog_freep) struct catalog *catalog = catalog_new(&power9_model.spec, NULL);

	strings_add(&choice.names, "ipc,branch,cache,tlb,stalls");
	assert_ok(metrics_resolve(catalog, &(struct strings){0}, &choice,
				  &(struct metric_target){0}, &list, &metrics));

	scoped(freep) double *values = xcalloc(list.origins, sizeof(*values));

	vec_each(event, &list)
		values[event->origin] = value_of(counts, event->name);
	assert_int_equal(metrics.len, ARRAY_LEN(expected) - 1);
	vec_each(metric, &metrics) {
		const double value = metric_evaluate(metric, values, 1);

		if (!(fabs(value - value_of(expected, metric->label)) < 1e-9))
			fail_msg("%s is %g", metric->label, value);
	}
	metrics_free(&metrics);
	metric_choice_free(&choice);
	vendor_use(NULL);
}

RUN_TESTS(cmocka_unit_test(each_has_its_value))
