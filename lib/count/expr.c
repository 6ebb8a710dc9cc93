#include "count/expr.h"

#include "base/text.h"

#include <math.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

enum operation {
	PUSH_NUMBER,
	PUSH_EVENT,
	PUSH_SECONDS,
	NEGATE,
	ADD = '+',
	SUBTRACT = '-',
	MULTIPLY = '*',
	DIVIDE = '/',
};

struct expr_step {
	enum operation operation;
	double number;
	size_t name;
};

struct parser {
	const char *text, *at;
	struct expr *expr;
	unsigned int depth;
};

static bool is_in(char c, const char *set)
{
	return c && strchr(set, c);
}

static char peek(struct parser *parser)
{
	parser->at += strspn(parser->at, " \t");
	return *parser->at;
}

static struct error *expected(const struct parser *parser, const char *what)
{
	return error_hint(error_new(ERROR_INPUT, "expected %s at character %td of '%s'", what,
				    parser->at - parser->text + 1, parser->text),
			  "use events, numbers, + - * / and brackets; put an unusual event name in "
			  "quotes");
}

/* A hyphen before a letter or digit is part of a name, as in page-faults. */
static const char *word_end(const char *at)
{
	for (;; at++) {
		at += strspn(at, LETTERS DIGITS ".:");
		if (*at != '-' || !is_in(at[1], LETTERS DIGITS))
			return at;
	}
}

/* "a/b/" followed by an operator cannot be two divisions, so it is a PMU's event. */
static const char *name_end(const char *start)
{
	const char *word = word_end(start);

	if (*word != '/')
		return word;

	const char *slash = word + 1 + strspn(word + 1, LETTERS DIGITS ".-=,");

	if (*slash != '/')
		return word;

	const char *end = slash + 1 + strspn(slash + 1, "ukhGHIDeWp");
	const char next = end[strspn(end, " \t")];

	return !next || is_in(next, "+-*/)") ? end : word;
}

static void push_event(struct expr *expr, const char *start, const char *end)
{
	scoped(freep) char *name = xstrndup(start, (size_t)(end - start));
	size_t index = 0;

	if (text_equal(name, "duration_time")) {
		vec_push(&expr->steps, {.operation = PUSH_SECONDS});
		return;
	}
	while (index < expr->names.len && !text_equal(expr->names.at[index], name))
		index++;
	if (index == expr->names.len)
		vec_push(&expr->names, take(name));
	vec_push(&expr->steps, {.operation = PUSH_EVENT, .name = index});
}

static struct error *parse_number(struct parser *parser)
{
	char *end = NULL;
	const double number = strtod(parser->at, &end);

	if (end == parser->at || !isfinite(number))
		return expected(parser, "a finite number");
	parser->at = end;
	vec_push(&parser->expr->steps, {.operation = PUSH_NUMBER, .number = number});
	return NULL;
}

static struct error *parse_chain(struct parser *parser, bool sum);
static struct error *parse_operand(struct parser *parser);

static struct error *parse_nested(struct parser *parser)
{
	if (++parser->depth > EXPR_MAX_DEPTH)
		return error_hint(error_new(ERROR_LIMIT, "the expression nests more than %d deep",
					    EXPR_MAX_DEPTH),
				  "use fewer brackets");
	if (*parser->at++ == '-') {
		TRY(parse_operand(parser));
		vec_push(&parser->expr->steps, {.operation = NEGATE});
	} else {
		TRY(parse_chain(parser, true));
		if (peek(parser) != ')')
			return expected(parser, "')'");
		parser->at++;
	}
	parser->depth--;
	return NULL;
}

static struct error *parse_operand(struct parser *parser)
{
	const char first = peek(parser);
	const char *start = parser->at;

	if (is_in(first, "-("))
		return parse_nested(parser);
	if (is_in(first, DIGITS "."))
		return parse_number(parser);
	if (is_in(first, "'\"")) {
		const char *end = strchr(start + 1, first);

		if (!end || end == start + 1)
			return expected(parser, "an event and a closing quote");
		push_event(parser->expr, start + 1, end);
		parser->at = end + 1;
		return NULL;
	}
	if (!is_in(first, LETTERS))
		return expected(parser, "an event, a number or '('");
	parser->at = name_end(start);
	push_event(parser->expr, start, parser->at);
	return NULL;
}

/* A sum of products, or a product of operands. */
static struct error *parse_chain(struct parser *parser, bool sum)
{
	for (char pending = 0;; pending = *parser->at++) {
		TRY(sum ? parse_chain(parser, false) : parse_operand(parser));
		if (pending)
			vec_push(&parser->expr->steps, {.operation = (enum operation)pending});
		if (!is_in(peek(parser), sum ? "+-" : "*/"))
			return NULL;
	}
}

struct error *expr_parse(const char *text, struct expr *expr)
{
	struct parser parser = {.text = text, .at = text, .expr = expr};

	*expr = (struct expr){0};
	if (strnlen(text, EXPR_MAX_BYTES + 1) > EXPR_MAX_BYTES)
		return error_hint(error_new(ERROR_LIMIT, "the expression is longer than %d bytes",
					    EXPR_MAX_BYTES),
				  "split it into several metrics");

	struct error *error = parse_chain(&parser, true);

	if (!error && peek(&parser))
		error = expected(&parser, "an operator");
	if (error)
		expr_free(expr);
	return error;
}

void expr_free(struct expr *expr)
{
	strings_free(&expr->names);
	vec_free(&expr->steps);
}

static double apply(enum operation operation, double left, double right)
{
	switch (operation) {
	case ADD:
		return left + right;
	case SUBTRACT:
		return left - right;
	case MULTIPLY:
		return left * right;
	default:
		return right == 0 ? NAN : left / right;
	}
}

double expr_evaluate(const struct expr *expr, const double *values, double seconds)
{
	scoped(freep) double *stack = xcalloc(expr->steps.len, sizeof(*stack));
	size_t len = 0;

	vec_each(step, &expr->steps) {
		switch (step->operation) {
		case PUSH_NUMBER:
			stack[len++] = step->number;
			break;
		case PUSH_EVENT:
			stack[len++] = values[step->name];
			break;
		case PUSH_SECONDS:
			stack[len++] = seconds;
			break;
		case NEGATE:
			stack[len - 1] = -stack[len - 1];
			break;
		default:
			len--;
			stack[len - 1] = apply(step->operation, stack[len - 1], stack[len]);
		}
	}
	return isfinite(stack[0]) ? stack[0] : NAN;
}
