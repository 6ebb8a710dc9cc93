#include "count/expr.h"

#include "tests/support/random.h"
#include "tests/support/unit.h"

#include <math.h>

/* The events are 6, 3 and 2, in order of first use, and duration_time is 4. */
static double value_of(const char *text)
{
	scoped(expr_free) struct expr expr = {0};

	assert_ok(expr_parse(text, &expr));
	return expr_evaluate(&expr, (const double[]){6, 3, 2}, 4);
}

static char *names_of(const char *text)
{
	scoped(expr_free) struct expr expr = {0};

	assert_ok(expr_parse(text, &expr));
	return strings_join(&expr.names, " ");
}

TEST(arithmetic)
{
	assert_true(value_of("1 + 2 * 3") == 7);
	assert_true(value_of("(1 + 2) * 3") == 9);
	assert_true(value_of("a - b - c") == 1);
	assert_true(value_of("a/b/c") == 1);
	assert_true(value_of("-a * -(b + a)") == 54);
	assert_true(value_of("1.5e3 / .5") == 3000);
	assert_true(value_of("a / duration_time") == 1.5);
	assert_true(isnan(value_of("1 / (1 / (a - a))")));
	assert_true(isnan(value_of("1e300 * 1e300")));
}

TEST(names_hold_hyphens_and_slashes)
{
	assert_text(names_of("page-faults/task-clock"), "page-faults task-clock");
	assert_text(names_of("a-b - c -d"), "a-b c d");
	assert_text(names_of("l2/ldrex//l2/strex/"), "l2/ldrex/ l2/strex/");
	assert_text(names_of("(cpu/event=1,umask=2/u)/cycles:k"), "cpu/event=1,umask=2/u cycles:k");
	assert_text(names_of("a/b/(c)"), "a b c");
	assert_text(names_of("a/b/2"), "a b");
	assert_text(names_of("'mem:0x8/8:w' + \"x y\" + sched:sched_switch"),
		    "mem:0x8/8:w x y sched:sched_switch");
}

TEST(faults_are_placed)
{
	struct expr expr;

	assert_fails(expr_parse("", &expr), "an event, a number or '(' at character 1");
	assert_fails(expr_parse("a +", &expr), "character 4");
	assert_fails(expr_parse("(a", &expr), "')' at character 3");
	assert_fails(expr_parse("a b", &expr), "an operator at character 3");
	assert_fails(expr_parse("'a", &expr), "closing quote");
	assert_fails(expr_parse("''", &expr), "closing quote");
	assert_fails(expr_parse("1e999", &expr), "finite");
	assert_fails(expr_parse(".", &expr), "finite");
}

TEST(limits)
{
	char text[EXPR_MAX_BYTES + 2] = "";
	struct expr expr;

	memset(text, '(', EXPR_MAX_DEPTH + 1);
	assert_fails(expr_parse(text, &expr), "more than 32 deep");
	memset(text, '-', EXPR_MAX_BYTES);
	assert_fails(expr_parse(text, &expr), "more than 32 deep");
	memset(text, 'a', EXPR_MAX_BYTES + 1);
	assert_fails(expr_parse(text, &expr), "longer than 4096");
}

static char *random_tree(struct random *random, int depth, double *value)
{
	if (!depth || !random_below(random, 4)) {
		*value = (double)(1 + random_below(random, 9));
		return xasprintf("%g", *value);
	}

	double a = 0;
	double b = 0;
	scoped(freep) char *left = random_tree(random, depth - 1, &a);
	scoped(freep) char *right = random_tree(random, depth - 1, &b);
	const size_t pick = random_below(random, b == 0 ? 3 : 4);

	*value = pick == 0 ? a + b : pick == 1 ? a - b : pick == 2 ? a * b : a / b;
	return xasprintf("(%s%c%s)", left, "+-*/"[pick], right);
}

TEST(random_trees_evaluate_as_built)
{
	struct random random = random_seeded(1);

	for (int i = 0; i < 2000; i++) {
		double expected = 0;
		scoped(freep) char *text = random_tree(&random, 5, &expected);

		assert_true(value_of(text) == expected);
	}
}

RUN_TESTS(cmocka_unit_test(arithmetic), cmocka_unit_test(names_hold_hyphens_and_slashes),
	  cmocka_unit_test(faults_are_placed), cmocka_unit_test(limits),
	  cmocka_unit_test(random_trees_evaluate_as_built))
