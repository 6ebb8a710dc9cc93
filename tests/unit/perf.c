#include "perf/perf.h"

#include "tests/support/unit.h"

#include <errno.h>

static const struct perf_site task = {.pid = 0, .cpu = -1};

static struct error *explain(int errnum, struct pmu pmu, struct perf_event_attr attr)
{
	const struct event event = {.name = (char[]){"thing"}, .pmu = &pmu};

	return perf_explain(errnum, &event, &(union event_attr){.attr = attr}, task);
}

static struct error *explain_plain(int errnum, enum pmu_kind kind)
{
	return explain(errnum, (struct pmu){.kind = kind},
		       (struct perf_event_attr){.type = PERF_TYPE_RAW});
}

TEST(every_errno_gets_the_event_and_a_next_step)
{
	for (int errnum = 1; errnum <= EHWPOISON; errnum++) {
		scoped(error_freep) struct error *error = explain_plain(errnum, PMU_CORE);

		assert_non_null(strstr(error->message, "cannot open thing: "));
		assert_true(strlen(error->hint) > 10);
		assert_int_equal(error->errnum, errnum);
	}
}

TEST(the_cause_follows_from_the_event)
{
	const struct pmu core = {.kind = PMU_CORE};

	assert_fails(explain(ENOENT, (struct pmu){.absent = true}, (struct perf_event_attr){0}),
		     "no core PMU");
	assert_fails(explain_plain(ENOENT, PMU_CORE), "no such event");
	assert_fails(
		perf_explain(EINVAL,
			     &(struct event){.name = (char[]){"topdown-retiring"}, .pmu = &core},
			     &(union event_attr){.attr.type = PERF_TYPE_RAW}, task),
		"slots leads");
	assert_fails(explain(EINVAL, core, (struct perf_event_attr){.type = PERF_TYPE_HW_CACHE}),
		     "no such event");
	assert_fails(explain_plain(ENODEV, PMU_BREAKPOINT), "no hardware breakpoints");
	assert_fails(explain_plain(EINVAL, PMU_BREAKPOINT), "aligned");
	assert_fails(explain_plain(ENOSPC, PMU_BREAKPOINT), "--exact");
	assert_fails(explain_plain(EOPNOTSUPP, PMU_UNCORE), "not tasks");
	assert_fails(explain(EOPNOTSUPP, core, (struct perf_event_attr){.precise_ip = 2}),
		     "precision");
	assert_fails(explain(EOPNOTSUPP, core, (struct perf_event_attr){.sample_period = 9}),
		     "sample");
	assert_fails(explain(EINVAL, (struct pmu){.kind = PMU_OTHER},
			     (struct perf_event_attr){.type = PERF_TYPE_MAX, .exclude_kernel = 1}),
		     "modifiers");
}

TEST(only_a_denial_narrows_an_event)
{
	struct event event = {0};

	assert_false(perf_wants_user_only(ENOENT, &event, task));
	assert_false(perf_wants_user_only(EACCES, &event, (struct perf_site){.pid = -1}));
	event.modifiers.kernel = true;
	assert_false(perf_wants_user_only(EACCES, &event, task));
}

TEST(the_bit_for_build_ids_is_the_headers)
{
	union event_attr full = {0};

	event_attr_ask_build_id(&full);
#ifdef PERF_ATTR_SIZE_VER7
	assert_true(full.attr.build_id);
#else
	skip_because("needs a kernel feature: these headers are too old to have the bit");
#endif
}

RUN_TESTS(cmocka_unit_test(the_bit_for_build_ids_is_the_headers),
	  cmocka_unit_test(every_errno_gets_the_event_and_a_next_step),
	  cmocka_unit_test(the_cause_follows_from_the_event),
	  cmocka_unit_test(only_a_denial_narrows_an_event))
