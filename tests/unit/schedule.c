/* Schedules from the models alone. */
#include "tests/support/planned.h"
#include "tests/support/random.h"
#include "tests/support/unit.h"

#include <math.h>

#define L2 "centriq-l2"

static const struct schedule_request cpus = {.scope = SCOPE_CPUS};
static const struct schedule_request tasks = {.scope = SCOPE_TASKS};
static const struct schedule_request exact = {.exact = true};

static void expect(const char *model, const char *events, struct schedule_request target,
		   const char *groups, const char *shares)
{
	scoped(planned_free) struct planned planned = {0};

	assert_ok(planned_make(&planned, model, events, target));
	assert_text(planned_groups(&planned), groups);
	assert_text(planned_shares(&planned), shares);
}

static void refuse(const char *model, const char *events, struct schedule_request target,
		   const char *part)
{
	scoped(planned_free) struct planned planned = {0};

	assert_fails(planned_make(&planned, model, events, target), part);
}

static void conflict(const char *model, const char *events, const char *resource)
{
	scoped(planned_free) struct planned planned = {0};

	assert_ok(
		planned_make(&planned, model, events, (struct schedule_request){.explain = true}));

	const struct conflicts *conflicts = &planned.schedule.pmus.at[0].conflicts;

	assert_int_equal(conflicts->len, resource != NULL);
	if (resource)
		assert_string_equal(conflicts->at[0].resource, resource);
}

static char *shuffled_columns(struct random *random, const size_t *depths)
{
	scoped(strings_free) struct strings names = {0};

	for (size_t column = 0; column < 8; column++) {
		for (size_t code = 0; code < depths[column]; code++) {
			strings_add(&names, "l2cache_0/l2_code=%zu,l2_group=%zu/", code, column);

			char **other = &names.at[random_below(random, names.len)], *name = *other;

			*other = names.at[names.len - 1];
			names.at[names.len - 1] = name;
		}
	}
	return strings_join(&names, ",");
}

TEST(an_l2_event_gets_one_over_its_columns_depth)
{
	struct random random = random_seeded(1);

	for (size_t i = 0; i < 600; i++) {
		scoped(planned_free) struct planned planned = {0};
		size_t depths[8], deepest = 0, common = 1;

		for (size_t column = 0; column < 8; column++) {
			const size_t step = common;

			depths[column] = column ? random_below(&random, 2 + i % 6) : 1 + i % 15;
			deepest = depths[column] > deepest ? depths[column] : deepest;
			while (depths[column] && common % depths[column])
				common += step;
		}

		scoped(freep) char *events = shuffled_columns(&random, depths);

		assert_ok(planned_make(&planned, L2, events, cpus));
		assert_int_equal(planned.schedule.pmus.at[0].buckets.len, deepest);
		assert_int_equal(planned.schedule.pmus.at[0].lower_bound, deepest);
		for (size_t j = 0; j < planned.list.len; j++) {
			const double share = planned.schedule.events.at[j].share;

			if (common <= 12)
				assert_true(
					fabs(share * (double)depths[planned.list.at[j].config[0] &
								    15] -
					     1) < 1e-9);
			assert_true(share * (double)deepest > 1 - 1e-9);
		}
	}
}

TEST(like_events_share_a_counter)
{
	expect(L2, "ldrex,l2cache_0/event=0x420/,tlbi", cpus, "0,2", "100 100 100");
	expect(L2, "{ldrex,tlbi},{tlbi,ldrex},clrex", cpus, "0,1 4", "50 50 50 50 50");
	expect(L2, "ldrex,{ldrex,tlbi},{ldrex,strex}", cpus, "0,2,4", "100 100 100 100 100");
	expect(L2, "ldrex,{ldrex,tlbi},{ldrex,clrex}", cpus, "0,2 0,4", "100 50 50 50 50");
}

TEST(groups_stay_whole_and_keep_their_software_members)
{
	expect(L2, "{dcache-ops,strex},ldrex", cpus, "0,1 2", "50 50 50");
	expect("power9", "{task-clock,branches},branch-misses,cs", cpus, "3 1,0 2", "50 50 50 100");
}

TEST(modifiers_shape_the_plan)
{
	expect(L2, "{dcache-ops,ldrex,tlbi}:W", cpus, "0,2 1,2", "50 50 100");
	expect(L2, "tlbi:D,dcache-ops,ldrex,tlbi", cpus, "0D 1 2", "100 50 50 100");
	expect(L2, "tlbi:D", cpus, "0D", "100");
	expect(L2, "tlbi:e,ldrex,strex", cpus, "0e 1,2", "50 50 50");
	conflict(L2, "tlbi,ldrex:e", "exclusive use of the PMU");
	expect("power9", "{branches,branch-misses,cs}:W", cpus, "0 1 2", "50 50 100");
	expect("power9", "r16880:D,r200f2", cpus, "2,0,1D", "100 100 100");
}

TEST(exact_gives_each_bucket_a_round)
{
	expect(L2, "dcache-ops,ldrex,tlbi,cs", exact, "0,2 1@1 3", "100 100 100 100");
	expect(L2, "dcache-ops:D,ldrex", exact, "0D 1@1", "100 100");
}

TEST(what_cannot_be_honoured_is_refused_with_its_cause)
{
	refuse(L2, "{tlbi,dcache-ops,ldrex}", cpus,
	       "l2cache_0/dcache-ops/ and l2cache_0/ldrex/ cannot count together: column 0");
	refuse(L2, "dcache-ops:D,ldrex", cpus, "pinned");
	refuse(L2, "dcache-ops:D,ldrex:D", cpus, "column 0");
	refuse(L2, "dcache-ops:D,tlbi:e", cpus, "exclusive");
	refuse(L2, "l2cache_0/event=0x408/", cpus, "no column 8");
	refuse(L2, "l2cache_0/config=0x1400/", cpus, "0xfff");
	refuse(L2, "tlbi:u", cpus, "privilege");
	refuse(L2, "l2cache_0/tlbi,period=100/", cpus, "cannot sample");
	refuse(L2, "tlbi", tasks, "cannot follow a task");
	refuse(L2, "{tlbi,branches}", cpus, "different PMUs");
	expect(L2, "tlbi", (struct schedule_request){.scope = SCOPE_COMMAND}, "0", "100");
}

TEST(power_refuses_bad_codes)
{
	refuse("power9", "r70002", cpus, "PMC above 6");
	refuse("power9", "r50002", cpus, "only 0x500fa");
	refuse("power9", "r10202", cpus, "no field");
	refuse("power9", "r800000000001001e", cpus, "ebb-run");
	refuse("power9", "rc010102", cpus, "sample_mode");
	refuse("power10", "r10010102", cpus, "sample_mode");
	refuse("power10", "rf00010002", cpus, "thresh_stop");
	expect("power8", "cycles,r116080", cpus, "0 1", "100 0");
	refuse("power8", "r800000010002", cpus, "thresh_cmp");
	expect("power10", "cycles,stalled-cycles-frontend", cpus, "0 1", "100 0");
}

TEST(power_conflicts_are_named)
{
	conflict("power8", "r400f6,r400fc", "PMC4");
	conflict("power8", "r2,r4,r6,r8,ra", "5 events, 4 counters");
	conflict("power8", "r410002,r520002", "L1 qualifier must agree");
	conflict("power8", "r10002,r520002", NULL);
	conflict("power9", "r10002,r120002", "L1 qualifier must agree");
	conflict("power8", "r10102,r1020102", "sample mode must agree");
	conflict("power8", "r100030056,r20004f052", "fabric match must agree");
	conflict("power9", "r20010002,r40020002", "threshold must agree");
	conflict("power9", "r16880,r26082", "cache group must agree");
	conflict("power10", "r10000016080,r20000026080", "L2/L3 select must agree");
	conflict("power10", "r10004,r20202", "radix scope must agree");
	conflict("power10",
		 "cpu/event=0x20010002,thresh_cmp=512/,cpu/event=0x20020002,thresh_cmp=516/",
		 "threshold must agree");
	conflict("power10",
		 "cpu/event=0x20010002,thresh_cmp=512/,cpu/event=0x20020002,thresh_cmp=515/", NULL);
}

TEST(power_uses_alternative_encodings)
{
	expect("power9", "r200f2,r20002", cpus, "0,1", "100 100");
	expect("power9", "{r10004,r20004,r30004,r40004,cycles,instructions}", tasks, "0,1,2,3,4,5",
	       "100 100 100 100 100 100");
	refuse("power9", "{r10004,r20004,r30004,r40004,cycles}", cpus, "5 events, 4 counters");
	/* Beside a dependant the kernel tries none, so a copy with the other code is opened. */
	expect("power9", "{r46880,r16880,r200f2,r20004}", cpus, "0,1,4,3", "100 100 100 100 100");
	refuse("power9", "r200f2:D,{r46880,r16880,r20004}", cpus, "keeps its code");
}

TEST(a_power9_companion_opens_first)
{
	scoped(planned_free) struct planned planned = {0};

	assert_ok(planned_make(&planned, "power9", "r16880:u,r26880", cpus));
	assert_text(planned_groups(&planned), "2,0,1");
	assert_true(planned.schedule.list.at[2].added &&
		    planned.schedule.list.at[2].modifiers.user);
	assert_int_equal(planned.schedule.list.at[2].config[0], 0x46880);
	expect("power9", "r16880,r46080", cpus, "1,0", "100 100");
}

static char *random_list(struct random *random)
{
	static const char *const names[] = {
		"cycles",    "instructions", "branches",   "branch-misses", "r16880",
		"r26880",    "r46880",       "r16082",     "r200f2",        "r20002",
		"mem-loads", "cs",           "ref-cycles", "r600f4:D"};
	scoped(strings_free) struct strings items = {0};

	for (size_t left = 1 + random_below(random, 8); left; left--) {
		const size_t a = random_below(random, ARRAY_LEN(names));
		const size_t b = random_below(random, ARRAY_LEN(names) - 1);

		if (a == ARRAY_LEN(names) - 1 || random_below(random, 3))
			strings_add(&items, "%s", names[a]);
		else
			strings_add(&items, "{%s,%s}:W", names[a], names[b]);
	}
	return strings_join(&items, ",");
}

/* Whether a member is a copy, with another code, of an event like that one. */
static bool is_equivalent(const struct schedule *schedule, size_t member, const struct event *event)
{
	for (size_t i = 0; i < schedule->list.len; i++)
		if (indexes_have(&schedule->events.at[i].equivalents, member))
			return schedule->list.at[i].type == event->type &&
			       schedule->list.at[i].config[0] == event->config[0];
	return false;
}

static void assert_slots_serve(const struct planned *planned, size_t index, bool is_exact)
{
	const struct event *event = &planned->schedule.list.at[index];
	const struct schedule_event *mine = &planned->schedule.events.at[index];

	assert_true(event->added || mine->slots.len);
	assert_true(mine->reason ? mine->share == 0 : mine->share > 0 && mine->share <= 1);
	assert_true(!is_exact || mine->slots.len == 1);
	vec_each(slot, &mine->slots) {
		const size_t member =
			planned->schedule.groups.at[slot->group].members.at[slot->member];

		if (is_equivalent(&planned->schedule, member, event))
			continue;
		assert_int_equal(planned->schedule.list.at[member].type, event->type);
		assert_int_equal(planned->schedule.list.at[member].config[0], event->config[0]);
	}
	if (!index || !event->group || event[-1].group != event->group || mine->split ||
	    mine->reason || mine[-1].reason)
		return;
	assert_int_equal(mine->slots.len, mine[-1].slots.len);
	for (size_t i = 0; i < mine->slots.len; i++)
		assert_int_equal(mine->slots.at[i].group, mine[-1].slots.at[i].group);
}

TEST(every_event_is_served_and_groups_count_together)
{
	struct random random = random_seeded(2);

	for (size_t i = 0; i < 3000; i++) {
		scoped(planned_free) struct planned planned = {0};
		scoped(freep) char *events = random_list(&random);

		assert_ok(planned_make(&planned, "power9", events,
				       i % 3 ? i % 2 ? cpus : tasks : exact));
		assert_int_equal(planned.schedule.events.len, planned.schedule.list.len);
		vec_each(group, &planned.schedule.groups)
			assert_true(group->members.len && group->round < planned.schedule.rounds);
		for (size_t j = 0; j < planned.schedule.list.len; j++)
			assert_slots_serve(&planned, j, i % 3 == 0);
	}
}

TEST(ebb_events_get_explicit_pmcs)
{
	scoped(planned_free) struct planned planned = {0};
	const struct event_list *list = &planned.list;
	uint64_t codes[7];

	assert_ok(planned_parse(&planned, "power10", "cycles,instructions"));
	assert_ok(model_assign_pmcs(list->at, 2, codes));
	assert_memory_equal(codes, ((uint64_t[]){0x1001e, 0x500fa}), 2 * sizeof(*codes));
	assert_ok(model_check_sampling(list->at));

	assert_ok(planned_parse(&planned, "power9",
				"cycles,cache-references,branches,branch-misses,r16880"));
	assert_ok(model_assign_pmcs(list->at, 2, codes));
	assert_memory_equal(codes, ((uint64_t[]){0x2001e, 0x100fc}), 2 * sizeof(*codes));
	assert_fails(model_assign_pmcs(list->at, 4, codes), "PMC4");
	assert_fails(model_assign_pmcs(list->at + 4, 1, codes), "put r46880 before it");

	assert_ok(planned_parse(&planned, "isav3", "cycles,instructions,r100f2"));
	assert_ok(model_assign_pmcs(list->at, 2, codes));
	assert_memory_equal(codes, ((uint64_t[]){0x100f0, 0x500fa}), 2 * sizeof(*codes));
	assert_ok(model_assign_pmcs(list->at, 3, codes));
	assert_memory_equal(codes, ((uint64_t[]){0x600f4, 0x500fa, 0x100f2}), 3 * sizeof(*codes));

	assert_ok(planned_parse(&planned, L2, "tlbi"));
	assert_fails(model_assign_pmcs(list->at, 1, codes), "not an event of a POWER");
	assert_fails(model_check_sampling(list->at), "cannot sample");
}

TEST(the_l2_grid_has_columns_and_codes)
{
	scoped(planned_free) struct planned planned = {0};
	unsigned int column, code;

	assert_ok(planned_parse(&planned, L2, "tlbi,cs"));
	assert_true(model_grid_cell(planned.list.at[0].pmu, 0x422, &column, &code));
	assert_int_equal(column, 2);
	assert_int_equal(code, 0x42);
	assert_false(model_grid_cell(planned.list.at[0].pmu, 0xfe, &column, &code));
	assert_false(model_grid_cell(planned.list.at[1].pmu, 0x422, &column, &code));
}

TEST(a_metric_does_not_read_a_counter_that_has_a_filter)
{
	scoped(planned_free) struct planned planned = {0};
	scoped(schedule_free) struct schedule plain = {0}, filtered = {0};
	struct event_list *list = &planned.schedule.list;

	assert_ok(planned_make(&planned, "power9", "cs,cs", tasks));
	list->at[1].tie = TIE_LOOSE_METRIC;
	assert_ok(schedule_make(list, &tasks, &plain));
	assert_int_equal(plain.groups.len, 1);
	list->at[0].filter = "fd == 1";
	assert_ok(schedule_make(list, &tasks, &filtered));
	assert_int_equal(filtered.groups.len, 2);
}

RUN_TESTS(cmocka_unit_test(an_l2_event_gets_one_over_its_columns_depth),
	  cmocka_unit_test(like_events_share_a_counter),
	  cmocka_unit_test(groups_stay_whole_and_keep_their_software_members),
	  cmocka_unit_test(modifiers_shape_the_plan),
	  cmocka_unit_test(exact_gives_each_bucket_a_round),
	  cmocka_unit_test(what_cannot_be_honoured_is_refused_with_its_cause),
	  cmocka_unit_test(power_refuses_bad_codes), cmocka_unit_test(power_conflicts_are_named),
	  cmocka_unit_test(power_uses_alternative_encodings),
	  cmocka_unit_test(a_power9_companion_opens_first),
	  cmocka_unit_test(every_event_is_served_and_groups_count_together),
	  cmocka_unit_test(ebb_events_get_explicit_pmcs),
	  cmocka_unit_test(the_l2_grid_has_columns_and_codes),
	  cmocka_unit_test(a_metric_does_not_read_a_counter_that_has_a_filter))
