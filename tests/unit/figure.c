#include "metric/figure.h"

#include "tests/support/unit.h"

#include <math.h>

static const struct pmu software = {.name = (char[]){"software"}, .kind = PMU_SOFTWARE};
static const struct pmu core = {.name = (char[]){"cpu"}, .kind = PMU_CORE};
static const struct pmu l2 = {.name = (char[]){"l2cache_0"}, .kind = PMU_UNCORE};

#define EVENT(of, kind, code) \
	((struct event){.pmu = &(of), .type = (kind), .config = {code}, .scale = 1})
#define HARDWARE(name) EVENT(core, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name)
#define CLOCK EVENT(software, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK)

/* The figure beside the first of two events, over two seconds. */
static char *beside(struct event first, double value, struct event second, double other)
{
	struct figures *figures =
		figures_new((struct figure_line[]){{.event = &first}, {.event = &second}}, 2);
	const struct figure figure =
		figures_evaluate(figures, 0, (const double[]){value, other}, 2, 0);

	figures_free(figures);
	if (!*figure.unit)
		return xstrdup("");
	return xasprintf("%.*f%s %s", figure.decimals, figure.value, figure.percent_of ? "%" : "",
			 figure.unit);
}

TEST(ratios)
{
	assert_text(beside(HARDWARE(INSTRUCTIONS), 300, HARDWARE(CPU_CYCLES), 200),
		    "1.50 insn per cycle");
	assert_text(beside(HARDWARE(BRANCH_MISSES), 5, HARDWARE(BRANCH_INSTRUCTIONS), 200),
		    "2.50% of all branches");
	assert_text(beside(EVENT(core, PERF_TYPE_HW_CACHE, 0x10000), 1,
			   EVENT(core, PERF_TYPE_HW_CACHE, 0), 4),
		    "25.00% of all L1-dcache accesses");
	assert_text(beside(EVENT(l2, 9, 0x405), 30, EVENT(l2, 9, 0x406), 10),
		    "75.00% of all reads and writes");
}

TEST(rates)
{
	struct event energy = EVENT(l2, 9, 1);

	assert_text(beside(CLOCK, 1e9, CLOCK, 1e9), "0.500 CPUs utilized");
	assert_text(beside(HARDWARE(CPU_CYCLES), 3e9, CLOCK, 1e9), "3.000 GHz");
	assert_text(beside(HARDWARE(INSTRUCTIONS), 3e6, CLOCK, 1e9), "3.000 M/sec");
	assert_text(beside(EVENT(l2, 9, 0x405), 5000, CLOCK, 1e9), "2.500 K/sec");
	energy.scale = 0.5;
	energy.unit = (char[]){"Joules"};
	assert_text(beside(energy, 8000, CLOCK, NAN), "2000.000 Joules/sec");
}

TEST(no_figure_from_unlike_or_missing_counts)
{
	struct event user_cycles = HARDWARE(CPU_CYCLES);

	user_cycles.modifiers.user = true;
	assert_text(beside(HARDWARE(INSTRUCTIONS), 300, user_cycles, 200), "");
	assert_text(beside(HARDWARE(INSTRUCTIONS), 300, HARDWARE(CPU_CYCLES), NAN), "");
	assert_text(beside(HARDWARE(INSTRUCTIONS), 300, HARDWARE(CPU_CYCLES), 0), "");
	assert_text(beside(HARDWARE(INSTRUCTIONS), NAN, HARDWARE(CPU_CYCLES), 200), "");
}

RUN_TESTS(cmocka_unit_test(ratios), cmocka_unit_test(rates),
	  cmocka_unit_test(no_figure_from_unlike_or_missing_counts))
