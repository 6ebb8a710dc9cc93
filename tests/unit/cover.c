#include "region/cover.h"

#include "tests/support/unit.h"

enum {
	SPAN = 1 << 14
};

static uint64_t add(struct cover *cover, uint64_t from, uint64_t to)
{
	cover_add(cover, from, to);
	return cover_settle(cover);
}

TEST(each_range_adds_what_a_bitmap_says_is_new)
{
	static bool covered[SPAN];
	struct cover cover = {0};
	unsigned short seed[3] = {1, 2, 3};

	for (int i = 0; i < 3000; i++) {
		const uint64_t from = (uint64_t)nrand48(seed) % (SPAN - 200);
		const uint64_t to = from + (uint64_t)nrand48(seed) % (i % 100 ? 8 : 200);
		uint64_t fresh = 0;

		for (uint64_t at = from; at < to; at++) {
			fresh += !covered[at];
			covered[at] = true;
		}
		assert_int_equal(add(&cover, from, to), fresh);
	}
	cover_free(&cover);
}

TEST(memory_is_bounded_and_a_late_long_range_is_still_right)
{
	const uint64_t ranges = 1000000, end = 10 * ranges;
	struct cover cover = {0};

	for (uint64_t i = 0; i < ranges; i++) {
		assert_int_equal(add(&cover, 10 * i, 10 * i + (i < ranges / 2 ? 3 : 7)),
				 i < ranges / 2 ? 3 : 7);
		if (i % 1000 == 999) {
			cover_compact(&cover);
			assert_true(cover.len <= 512);
		}
	}
	assert_in_range(add(&cover, end / 2, end), ranges / 2 * 3 - end / 400,
			ranges / 2 * 3 + end / 400);
	assert_in_range(add(&cover, 0, end), ranges / 2 * 7 - end / 400,
			ranges / 2 * 7 + end / 400);
	assert_int_equal(add(&cover, 0, end), 0);
	cover_free(&cover);
}

TEST(ranges_may_come_in_any_order)
{
	struct cover cover = {0};

	for (uint64_t thread = 0; thread < 64; thread++) {
		for (uint64_t call = 0; call < 4000; call++)
			cover_add(&cover, call * 200 + thread * 2, call * 200 + thread * 2 + 3);
	}
	assert_int_equal(cover_settle(&cover), 4000 * 129);
	cover_free(&cover);
}

RUN_TESTS(cmocka_unit_test(ranges_may_come_in_any_order),
	  cmocka_unit_test(each_range_adds_what_a_bitmap_says_is_new),
	  cmocka_unit_test(memory_is_bounded_and_a_late_long_range_is_still_right))
