/* Shortening function names, and knowing them again. */
#include "tests/support/unit.h"

#include "symbol/shorten.h"

#define SORT "void std::sort<int*>(int*, int*)"

TEST(a_name_keeps_its_own_part_longest)
{
	const char *name = "(anonymous namespace)::parser::next_token(char const*)";

	assert_text(shorten_to_fit(name, 50), "(anonymous namespace)::parser::next_token()");
	assert_text(shorten_to_fit(name, 30), "...::parser::next_token()");
	assert_text(shorten_to_fit(name, 17), "...::next_token()");
	assert_text(shorten_to_fit(name, 10), "next_token");
	assert_text(shorten_to_fit("github.com/a/long/path/store.(*Tree).Insert", 20),
		    "...(*Tree).Insert");
	assert_text(shorten_to_fit("libsomething-long.so.6+0x1f40", 16), "libsom...+0x1f40");
	assert_text(shorten_to_fit("a_long_function.constprop.0", 16), "a_long_functi...");
	assert_text(shorten_to_fit("ééééééééé", 10), "ééé...");
}

TEST(brackets_that_are_part_of_a_name_stay)
{
	assert_text(shorten_details("a<b>::operator<<(c<d> const&)", 1), "a<>::operator<<()");
	assert_text(shorten_details("a<b>::operator()(int) const", 1), "a<>::operator()() const");
	assert_text(shorten_details("<alloc::vec::Vec<u8> as core::ops::Drop>::drop", 1),
		    "<alloc::vec::Vec<> as core::ops::Drop>::drop");
}

TEST(a_name_is_known_in_any_form)
{
	assert_int_equal(shorten_match(SORT, SORT), MATCH_EXACT);
	assert_int_equal(shorten_match(SORT, "void std::sort<int*>()"), MATCH_SHORT);
	assert_int_equal(shorten_match(SORT, "std::sort"), MATCH_PLAIN);
	assert_int_equal(shorten_match(SORT, "sort"), MATCH_PART);
	assert_int_equal(shorten_match(SORT, "...::sort<>()"), MATCH_PART);
	assert_int_equal(shorten_match(SORT, "ort"), MATCH_NONE);
	assert_int_equal(shorten_match(SORT, ""), MATCH_NONE);
	assert_int_equal(shorten_match("solve.part.0", "solve"), MATCH_PLAIN);
	assert_int_equal(shorten_match("a::spin::<u8>", "a::spin"), MATCH_PLAIN);
	assert_int_equal(shorten_match("long J.leaf(long)", "leaf"), MATCH_PART);
}

RUN_TESTS(cmocka_unit_test(a_name_keeps_its_own_part_longest),
	  cmocka_unit_test(brackets_that_are_part_of_a_name_stay),
	  cmocka_unit_test(a_name_is_known_in_any_form))
