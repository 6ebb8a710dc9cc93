/* Our own metrics, against values worked out from their descriptions. roofline.bats has others. */
#include "arch/arm64/centriq.h"
#include "arch/powerpc/power.h"
#include "base/text.h"
#include "metric/metric.h"
#include "tests/support/unit.h"

#include <math.h>

struct named_value {
	const char *name;
	double value;
};

/* A run takes this long. */
static const double SECONDS = 2;

static const struct named_value generic_counts[] = {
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

static const struct named_value generic_metrics[] = {
	{"ipc", 1.25},           {"cpi", 0.8},         {"branch_miss_rate", 2.5},
	{"branch_mpki", 5},      {"branch_share", 20}, {"cache_miss_rate", 7},
	{"l1d_miss_rate", 4},    {"l1d_mpki", 12},     {"l1i_mpki", 3},
	{"llc_miss_rate", 45},   {"llc_mpki", 4.5},    {"dtlb_miss_rate", 0.6},
	{"dtlb_mpki", 1.5},      {"itlb_mpki", 0.2},   {"frontend_stalled", 10},
	{"backend_stalled", 35}, {"not_stalled", 55},  {0},
};

static const struct named_value l2_counts[] = {
	{"cycles", 400e6},      {"total-requests", 100e6}, {"total-reads", 45e6},
	{"total-writes", 15e6}, {"ldrex", 20e6},           {"strex", 14e6},
	{"clrex", 2e6},         {"dcache-ops", 8e6},       {"icache-ops", 6e6},
	{"tlbi", 4e6},          {"barriers", 10e6},        {0},
};

static const struct named_value l2_metrics[] = {
	{"l2_request_rate", 50},     {"l2_requests_per_cycle", 0.25}, {"l2_read_share", 75},
	{"l2_write_share", 25},      {"l2_ldrex_rate", 10},           {"l2_strex_per_ldrex", 0.7},
	{"l2_clrex_per_ldrex", 0.1}, {"l2_dcache_op_rate", 4},        {"l2_icache_op_rate", 3},
	{"l2_tlbi_rate", 2},         {"l2_barrier_rate", 5},          {0},
};

static const struct named_value l3_counts[] = {
	{"read-hit", 72e6},
	{"read-miss", 8e6},
	{"write-hit", 15e6},
	{"write-miss", 5e6},
	{"read-hit-d-side", 50e6},
	{"read-miss-d-side", 6e6},
	{0},
};

static const struct named_value l3_metrics[] = {
	{"l3_read_rate", 40},       {"l3_write_rate", 10},
	{"l3_read_miss_rate", 10},  {"l3_write_miss_rate", 25},
	{"l3_read_share", 80},      {"l3_write_share", 20},
	{"l3_data_read_share", 70}, {0},
};

static double value_of(const struct named_value *values, const char *name)
{
	while (values->name && !text_equal(values->name, name))
		values++;
	return values->name ? values->value : NAN;
}

/* "l2cache_0/tlbi/" has the count of "tlbi". */
static double count_of(const struct named_value *counts, const char *event)
{
	const char *slash = strchr(event, '/');
	scoped(freep) char *name =
		slash ? xstrndup(slash + 1, strcspn(slash + 1, "/")) : xstrdup(event);

	return value_of(counts, name);
}

/* The groups hold exactly the expected metrics, and each has its value. */
static void check_groups(const struct model *model, const char *groups,
			 const struct named_value *counts, const struct named_value *expected)
{
	struct metric_choice choice = {0};
	struct metrics metrics = {0};
	size_t wanted = 0;
	scoped(event_list_free) struct event_list list = {0};

	vendor_use("/dev/null");

	scoped(catalog_freep) struct catalog *catalog = catalog_new(&model->spec, NULL);

	strings_add(&choice.names, "%s", groups);
	assert_ok(metrics_resolve(catalog, &(struct strings){0}, &choice,
				  &(struct metric_target){.whole_cpus = true}, &list, &metrics));

	scoped(freep) double *values = xcalloc(list.origins, sizeof(*values));

	vec_each(event, &list)
		values[event->origin] = count_of(counts, event->name);
	while (expected[wanted].name)
		wanted++;
	assert_int_equal(metrics.len, wanted);
	vec_each(metric, &metrics) {
		const double value = metric_evaluate(metric, values, SECONDS);

		if (!(fabs(value - value_of(expected, metric->label)) < 1e-9))
			fail_msg("%s is %g", metric->label, value);
	}
	metrics_free(&metrics);
	metric_choice_free(&choice);
	vendor_use(NULL);
}

TEST(those_of_generic_events_have_their_values)
{
	check_groups(&power9_model, "ipc,branch,cache,tlb,stalls", generic_counts, generic_metrics);
}

TEST(those_of_the_centriqs_caches_have_their_values)
{
	check_groups(&centriq_l2_model, "centriq_l2", l2_counts, l2_metrics);
	check_groups(&centriq_l3_model, "centriq_l3", l3_counts, l3_metrics);
}

RUN_TESTS(cmocka_unit_test(those_of_generic_events_have_their_values),
	  cmocka_unit_test(those_of_the_centriqs_caches_have_their_values))
