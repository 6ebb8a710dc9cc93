/* Finding loops in objdump's listings. */
#include "tests/support/unit.h"

#include "symbol/disassembly.h"

#include <inttypes.h>

/* "FIRST-LAST" for each, as addresses. */
static char *loops_of(const char *listing)
{
	scoped(disassembly_free) struct disassembly code = {0};
	scoped(strings_free) struct strings loops = {0};

	disassembly_parse(listing, &code);
	vec_each(loop, &code.loops)
		strings_add(&loops, "%" PRIx64 "-%" PRIx64, code.at[loop->first].address,
			    code.at[loop->last].address);
	return strings_join(&loops, " ");
}

TEST(loops_nest_on_x86)
{
	assert_text(loops_of("0000000000000010 <f>:\n"
			     "  10:\txor    %eax,%eax\n"
			     "  12:\tcall   10 <f>\n"
			     "  17:\tbnd jne 12 <f+0x2>\n"
			     "  1a:\tjb     10 <f>\n"
			     "  1c:\tret\n"),
		    "10-1a 12-17");
}

TEST(a_jump_back_to_the_exit_is_no_loop)
{
	assert_text(loops_of("10:\tje 14 <f+0x4>\n12:\tret\n14:\tnop\n15:\tjmp 12 <f+0x2>\n"), "");
}

TEST(a_part_that_was_moved_out_joins_its_loop)
{
	assert_text(
		loops_of("10:\tje 18\n12:\tnop\n14:\tjne 10\n16:\tjs 30\n18:\tnop\n19:\tjmp 12\n"),
		"10-19");
}

TEST(blr_calls_on_arm64_and_returns_on_power)
{
	assert_text(loops_of("10:\tblr\tx1\n14:\tcbnz\tx0, 10 <f>\n18:\tb.ne\t10 <f>  // b.any\n"),
		    "10-18");
	assert_text(loops_of("10:\tblr\n14:\tbne     cr7,10 <f>\n18:\tbdnz    18 <f+0x8>\n"
			     "1c:\tbl      18 <f+0x8>\n"),
		    "18-18");
}

RUN_TESTS(cmocka_unit_test(loops_nest_on_x86), cmocka_unit_test(a_jump_back_to_the_exit_is_no_loop),
	  cmocka_unit_test(a_part_that_was_moved_out_joins_its_loop),
	  cmocka_unit_test(blr_calls_on_arm64_and_returns_on_power))
