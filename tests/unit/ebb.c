#include "tests/support/unit.h"

#include "arch/powerpc/ebb_decode.h"
#include "arch/powerpc/ebb_event.h"
#include "arch/powerpc/power.h"
#include "pmu/parse.h"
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

/* On a 4 GHz POWER9, at 1000 Hz unless there is a period. */
static struct error *configure(const char *text, struct sampler_request request,
			       struct agent_config *config)
{
	scoped(catalog_freep) struct catalog *catalog = catalog_new(&power9_model.spec, NULL);
	scoped(event_list_free) struct event_list events = {0};

	TRY(events_parse_text(catalog, text, &events));
	return ebb_configure(&request, &events, request.period, 1000, 4000000000, config);
}

TEST(cycles_alone_take_the_flat_entry)
{
	struct agent_config config = {0};

	assert_ok(configure("cycles:u", (struct sampler_request){0}, &config));
	assert_int_equal(config.codes[0], EBB_CODE_FLAG | 0x1001e);
	assert_int_equal(config.period, 4000000);
	assert_true(config.flat);

	const struct perf_event_attr attr = ebb_event_attr(&config, 0);

	assert_int_equal(attr.type, PERF_TYPE_RAW);
	assert_true(attr.pinned && attr.exclusive && attr.exclude_kernel && !attr.exclude_user);
}

TEST(anything_more_takes_another_entry)
{
	struct agent_config config = {0};

	assert_ok(configure("cycles,instructions", (struct sampler_request){0}, &config));
	assert_false(config.flat || ebb_event_attr(&config, 1).pinned);
	assert_int_not_equal(config.codes[0] & EBB_CODE_PMC, config.codes[1] & EBB_CODE_PMC);
	assert_ok(configure("instructions", (struct sampler_request){0}, &config));
	assert_true(!config.flat && config.frequency == 1000);
	assert_ok(configure("r401e0", (struct sampler_request){.period = 5000}, &config));
	assert_true(!config.flat && config.marked);
	assert_ok(configure("cycles", (struct sampler_request){.branches = true}, &config));
	assert_true(!config.flat && config.codes[0] & EBB_CODE_BRANCHES);
}

TEST(what_ebb_cannot_do_is_refused)
{
	struct agent_config config;

	assert_fails(configure("cycles", (struct sampler_request){.period = 999}, &config), "1000");
	assert_fails(configure("cycles", (struct sampler_request){.period = 1U << 31}, &config),
		     "out of range");
	assert_fails(configure("cycles:k", (struct sampler_request){0}, &config), "in the kernel");
	assert_fails(configure("page-faults", (struct sampler_request){0}, &config), "core PMU");
	assert_fails(configure("r100f6,r100f8", (struct sampler_request){0}, &config), "PMC1");
}

RUN_TESTS(cmocka_unit_test(only_valid_user_addresses_are_marks),
	  cmocka_unit_test(the_branch_history_pairs_targets_with_their_branches),
	  cmocka_unit_test(cycles_alone_take_the_flat_entry),
	  cmocka_unit_test(anything_more_takes_another_entry),
	  cmocka_unit_test(what_ebb_cannot_do_is_refused))
