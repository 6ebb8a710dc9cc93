#include "metric/formula.h"

#include "tests/support/random.h"
#include "tests/support/unit.h"

#include <math.h>

struct parsed {
	struct formula_graph graph;
	struct strings names;
	struct formula formula;
};

static void parsed_free(struct parsed *parsed)
{
	vec_free(&parsed->graph);
	strings_free(&parsed->names);
	formula_free(&parsed->formula);
}

/* Every constant is 5, and a function of a name gives the name's length. */
static struct error *answer(void *context, enum formula_query query, const char *name, size_t *node)
{
	struct parsed *parsed = context;
	size_t operand = 0;

	if (query != FORMULA_VALUE) {
		*node = formula_add_number(&parsed->graph,
					   query == FORMULA_CONSTANT ? 5 : (double)strlen(name));
		return NULL;
	}
	while (operand < parsed->names.len && strcmp(parsed->names.at[operand], name) != 0)
		operand++;
	if (operand == parsed->names.len)
		strings_add(&parsed->names, "%s", name);
	*node = formula_add_operand(&parsed->graph, operand);
	return NULL;
}

static struct error *parse_as(const char *text, bool typed, struct parsed *parsed)
{
	size_t root = 0;

	TRY(formula_parse(&parsed->graph, text, &(struct formula_scope){answer, parsed, typed},
			  &root));
	parsed->formula = formula_extract(&parsed->graph, root);
	return NULL;
}

static struct error *parse(const char *text)
{
	scoped(parsed_free) struct parsed parsed = {0};

	return parse_as(text, true, &parsed);
}

/* The events are 6, 3, 2 and no number, in order of first use, and duration_time is 4. */
static double value_of(const char *text)
{
	scoped(parsed_free) struct parsed parsed = {0};

	assert_ok(parse_as(text, true, &parsed));
	return formula_evaluate(&parsed.formula, (const double[]){6, 3, 2, NAN}, 4);
}

/* Those that the formula needs. */
static char *names_as(const char *text, bool typed)
{
	scoped(parsed_free) struct parsed parsed = {0};
	scoped(strings_free) struct strings names = {0};

	assert_ok(parse_as(text, typed, &parsed));
	vec_each(operand, &parsed.formula.operands)
		strings_add(&names, "%s", parsed.names.at[*operand]);
	return strings_join(&names, " ");
}

static char *names_of(const char *text)
{
	return names_as(text, true);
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

TEST(operators_bind_as_in_the_tables)
{
	assert_true(value_of("a > b & b > c") == 1);
	assert_true(value_of("a < b | 0") == 0);
	assert_true(value_of("1 | 1 ^ 1") == 1);
	assert_true(value_of("1 ^ 1 & 0") == 1);
	assert_true(value_of("a + 1 > b * 2") == 1);
	assert_true(value_of("7.9 % 4 * 2") == 6);
	assert_true(value_of("a + 1 if b < c else 9 if 0 else 8") == 8);
	assert_true(value_of("a + 1 if b > c else 9") == 7);
}

TEST(functions_and_constants)
{
	assert_true(value_of("min(a, b) + max (a, c * 4)") == 11);
	assert_true(value_of("d_ratio(a, b) + d_ratio(a, b - b)") == 2);
	assert_true(value_of("#slots * has_event(abc) + source_count(a\\-b)") == 18);
	assert_true(value_of("strcmp_cpuid_str(0x410fd493)") == 10);
	assert_text(names_of("min + max_x + iffy"), "min max_x iffy");
}

TEST(no_number_spreads_unless_it_cannot_matter)
{
	assert_true(isnan(value_of("max(a / 0, 0)")));
	assert_true(isnan(value_of("min(1, NaN)")));
	assert_true(isnan(value_of("a % 0")));
	assert_true(isnan(value_of("1 if a / 0 > 1 else 2")));
	assert_true(isnan(value_of("a > b & c < d")));
	assert_true(value_of("a < b & c < d") == 0);
	assert_true(value_of("a > b | c < d") == 1);
	assert_true(value_of("a if b > c else d") == 6);
}

TEST(a_branch_never_taken_needs_no_events)
{
	assert_text(names_of("(a if #smt_on > 1 else b) + c"), "a c");
	assert_text(names_of("a if b & 0 else c"), "c");
	assert_text(names_of("a if b else c"), "a b c");
	assert_text(names_of("a + 0 * b"), "a b");
}

TEST(the_tables_escape_their_names)
{
	assert_text(names_as("a-b/c/-d", false), "a b c d");
	assert_text(names_as("topdown\\-retiring / cpu@X.1_Y\\,cmask\\=1@k", false),
		    "topdown-retiring cpu/X.1_Y,cmask=1/k");
	assert_text(names_as("hv@A\\,chip\\=?@ + 4k_alias + 1e3", false), "hv/A,chip=?/ 4k_alias");
	assert_text(names_of("min(a/b,c/e) if l2/x/ > 1 else l2/y/"), "a b c e l2/x/ l2/y/");
}

TEST(faults_are_placed)
{
	assert_fails(parse(""), "an event, a number or '(' at character 1");
	assert_fails(parse("a +"), "character 4");
	assert_fails(parse("(a"), "')' at character 3");
	assert_fails(parse("a b"), "an operator at character 3");
	assert_fails(parse("'a"), "closing quote");
	assert_fails(parse("''"), "closing quote");
	assert_fails(parse("1e999"), "finite");
	assert_fails(parse("."), "finite");
	assert_fails(parse("a if b"), "'else' at character 7");
	assert_fails(parse("min(a)"), "',' at character 6");
	assert_fails(parse("has_event()"), "a name at character 11");
	assert_fails(parse("a\\"), "an operator at character 2");
}

TEST(limits)
{
	char text[FORMULA_MAX_BYTES + 2] = "";

	memset(text, '(', FORMULA_MAX_DEPTH + 1);
	assert_fails(parse(text), "more than 32 deep");
	memset(text, '-', FORMULA_MAX_BYTES);
	assert_fails(parse(text), "more than 32 deep");
	memset(text, 'a', FORMULA_MAX_BYTES + 1);
	assert_fails(parse(text), "longer than 4096");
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
	  cmocka_unit_test(operators_bind_as_in_the_tables),
	  cmocka_unit_test(functions_and_constants),
	  cmocka_unit_test(no_number_spreads_unless_it_cannot_matter),
	  cmocka_unit_test(a_branch_never_taken_needs_no_events),
	  cmocka_unit_test(the_tables_escape_their_names), cmocka_unit_test(faults_are_placed),
	  cmocka_unit_test(limits), cmocka_unit_test(random_trees_evaluate_as_built))
