#include "tests/support/unit.h"

#include "arch/powerpc/ebb_decode.h"
#include "arch/powerpc/ebb_event.h"
#include "arch/powerpc/power.h"
#include "sample/ebb_config.h"

#define KERNEL UINT64_C(0xc000000000001000)

TEST(only_valid_user_addresses_are_marks)
{
	assert_int_equal(ebb_decode_marks(0x400000, 0x1000, 0x2000).instruction, 0x1000);
	assert_int_equal(ebb_decode_marks(0x400000, 0x1000, 0x2000).data, 0);
	assert_int_equal(ebb_decode_marks(0x200000, 0x1000, 0x2000).instruction, 0);
	assert_int_equal(ebb_decode_marks(0x200000, 0x1000, 0x2000).data, 0x2000);
	assert_int_equal(ebb_decode_marks(0x600000, KERNEL, KERNEL).instruction, 0);
	assert_int_equal(ebb_decode_marks(0x600000, KERNEL, KERNEL).data, 0);
}

TEST(the_branch_history_pairs_targets_with_their_branches)
{
	const uint64_t entries[] = {0x100,     0x200 | 3, 0x300,  1, 0x400 | 2,
				    0x500 | 2, 0x600,     KERNEL, 0, 0x700};
	const struct ebb_branch wanted[] = {
		{0x100, 0, false}, {0x300, 0x200, true}, {0, 0x400, false}, {0x600, 0x500, false}};
	struct ebb_branch got;
	size_t next = 0;

	for (size_t i = 0; i < ARRAY_LEN(wanted); i++) {
		assert_true(ebb_decode_branch(entries, ARRAY_LEN(entries), &next, &got));
		assert_int_equal(got.from, wanted[i].from);
		assert_int_equal(got.to, wanted[i].to);
		assert_int_equal(got.mispredicted, wanted[i].mispredicted);
	}
	assert_false(ebb_decode_branch(entries, ARRAY_LEN(entries), &next, &got));
}

static struct ebb_setup setup;
static const struct agent_config *const config = &setup.config;
static const struct agent_counter *const first = setup.config.groups[0].at;

/* On a 4 GHz POWER9, at 1000 Hz unless there is a period. */
static struct error *configure(const char *text, struct sampler_request request)
{
	scoped(catalog_freep) struct catalog *catalog = catalog_new(&power9_model.spec, NULL);
	struct target target = {.scope = SCOPE_COMMAND};
	struct sampler sampler = {&request, .target = &target};

	request.catalog = catalog;
	request.frequency = request.period ? 0 : 1000;
	strings_add(&request.events, "%s", text);
	memset(&setup, 0, sizeof(setup));

	struct error *error =
		backend_resolve(&sampler, NULL) ?: ebb_configure(&sampler, 4000000000, &setup);

	sample_plan_free(&sampler.plan);
	strings_free(&request.events);
	return error;
}

TEST(cycles_alone_take_the_flat_entry)
{
	assert_ok(configure("cycles:u", (struct sampler_request){0}));
	assert_int_equal(first->code, EBB_CODE_FLAG | 0x1001e);
	assert_int_equal(config->period, 4000000);
	assert_true(config->flat);

	const struct perf_event_attr attr = ebb_event_attr(config->groups, 0);

	assert_int_equal(attr.type, PERF_TYPE_RAW);
	assert_true(attr.pinned && attr.exclusive && attr.exclude_kernel && !attr.exclude_user);
}

TEST(anything_more_takes_another_entry)
{
	assert_ok(configure("{cycles,instructions}:S", (struct sampler_request){0}));
	assert_false(config->flat || ebb_event_attr(config->groups, 1).pinned);
	assert_true(config->lean && first->reads == 1 && !first[1].period);
	assert_int_not_equal(ebb_pmc_of(first), ebb_pmc_of(first + 1));
	assert_ok(configure("instructions", (struct sampler_request){0}));
	assert_true(!config->lean && first->frequency == 1000);
	assert_ok(configure("r401e0", (struct sampler_request){.period = 5000}));
	assert_false(config->lean);
	assert_ok(configure("cycles", (struct sampler_request){.branches = true}));
	assert_true(!config->lean && first->code & EBB_CODE_BRANCHES);
}

TEST(each_event_has_a_period_of_its_own)
{
	assert_ok(configure("cycles,instructions,cpu/event=0x400f6,period=7000/",
			    (struct sampler_request){0}));
	assert_true(!config->lean && config->group_count == 1 && config->counters == 3);
	assert_true(first[0].period == 4000000 && !first[0].frequency && !first[0].reads);
	for (const struct agent_counter *other = first + 1; other < first + 3; other++)
		assert_true(ebb_pmc_of(other) == 4 ? other->period == 7000 && !other->frequency
						   : other->frequency == 1000);
}

TEST(a_handler_has_the_others_read)
{
	assert_ok(configure("cycles,instructions", (struct sampler_request){.handler = "a.so"}));
	assert_true(!config->lean && first->reads == 1 && !first[1].period);
}

TEST(events_that_need_one_pmc_take_turns_beside_the_lead)
{
	assert_ok(configure("cycles,r100f6,r100f8,r100fc", (struct sampler_request){0}));
	assert_int_equal(config->group_count, 3);
	for (const struct agent_group *group = config->groups; group < config->groups + 3; group++)
		assert_true(group->len == 2 && ebb_counts_cycles(group->at) &&
			    ebb_pmc_of(group->at + 1) == 1);
}

TEST(the_lead_moves_to_pmc6_if_the_others_need_the_rest)
{
	assert_ok(configure("cycles,r100f6,r200f6,r300f6,r400f6", (struct sampler_request){0}));
	assert_int_equal(config->group_count, 1);
	assert_int_equal(first->code, EBB_CODE_FLAG | 0x600f4);
}

TEST(what_ebb_cannot_do_is_refused)
{
	assert_fails(configure("cycles", (struct sampler_request){.period = 999}), "1000");
	assert_fails(configure("cycles", (struct sampler_request){.period = 1U << 31}),
		     "out of range");
	assert_fails(configure("cycles:k", (struct sampler_request){0}), "in the kernel");
	assert_fails(configure("page-faults", (struct sampler_request){0}), "core PMU");
	assert_fails(configure("cycles,instructions:k", (struct sampler_request){0}),
		     "in the kernel");
	assert_fails(configure("cycles,page-faults", (struct sampler_request){0}), "core PMU");
	assert_fails(configure("{r100f6,r100f8}:S", (struct sampler_request){0}), "PMC1");
}

RUN_TESTS(cmocka_unit_test(only_valid_user_addresses_are_marks),
	  cmocka_unit_test(the_branch_history_pairs_targets_with_their_branches),
	  cmocka_unit_test(cycles_alone_take_the_flat_entry),
	  cmocka_unit_test(anything_more_takes_another_entry),
	  cmocka_unit_test(each_event_has_a_period_of_its_own),
	  cmocka_unit_test(a_handler_has_the_others_read),
	  cmocka_unit_test(events_that_need_one_pmc_take_turns_beside_the_lead),
	  cmocka_unit_test(the_lead_moves_to_pmc6_if_the_others_need_the_rest),
	  cmocka_unit_test(what_ebb_cannot_do_is_refused))
