/* From a formula's text to nodes of the graph, by recursive descent. */
#include "base/text.h"
#include "metric/formula.h"

#include <math.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define NAME_CHARACTERS LETTERS DIGITS ".:@?"
#define SPACES " \t\n"

enum {
	QUOTED_MOST = 120 /* bytes of a formula in a message */
};

struct formula_parser {
	const char *text, *at;
	struct formula_graph *graph;
	const struct formula_scope *scope;
	unsigned int depth;
};

/* The binary operators, from the loosest binding to the tightest. */
static const char *const operators[] = {"|", "^", "&", "<>", "+-", "*/%"};

static const struct {
	const char *name;
	int operation;            /* on two values; or, if 0, */
	enum formula_query query; /* about one name */
} functions[] = {
	{"min", .operation = FORMULA_MIN},
	{"max", .operation = FORMULA_MAX},
	{"d_ratio", .operation = FORMULA_RATIO},
	{"has_event", .query = FORMULA_HAS_EVENT},
	{"source_count", .query = FORMULA_SOURCE_COUNT},
	{"strcmp_cpuid_str", .query = FORMULA_IS_CPU},
	{"unavailable", .query = FORMULA_UNAVAILABLE},
};

static bool is_in(char c, const char *set)
{
	return c && strchr(set, c);
}

static char peek(struct formula_parser *parser)
{
	parser->at += strspn(parser->at, SPACES);
	return *parser->at;
}

static bool starts_with_word(const char *text, const char *word)
{
	const char *rest = text_after(text, word);

	return rest && !is_in(*rest, NAME_CHARACTERS "\\");
}

static bool take_word(struct formula_parser *parser, const char *word)
{
	if (!peek(parser) || !starts_with_word(parser->at, word))
		return false;
	parser->at += strlen(word);
	return true;
}

static struct error *expected(const struct formula_parser *parser, const char *what)
{
	return error_hint(error_new(ERROR_INPUT, "expected %s at character %td of '%.*s%s'", what,
				    parser->at - parser->text + 1, QUOTED_MOST, parser->text,
				    strlen(parser->text) > QUOTED_MOST ? "..." : ""),
			  "put an unusual event name in quotes; pmutool-metrics(7) has the syntax");
}

static struct error *take_character(struct formula_parser *parser, char c)
{
	if (peek(parser) != c)
		return expected(parser, (char[]){'\'', c, '\'', 0});
	parser->at++;
	return NULL;
}

/* Where a user typed it, a hyphen before a letter or digit is part of a name: page-faults. */
static const char *word_end(const char *at, bool typed)
{
	for (;;) {
		at += strspn(at, NAME_CHARACTERS);
		if (*at == '\\' ? !at[1] : !typed || *at != '-' || !is_in(at[1], LETTERS DIGITS))
			return at;
		at += 2;
	}
}

/* Newer tables leave out the backslashes in pmu@term=1,term=2@. Gives the last @, or `start`. */
static const char *skip_terms(const char *start)
{
	const char *open = start + strspn(start, LETTERS DIGITS ".");
	const char *close =
		*open == '@' ? open + 1 + strspn(open + 1, LETTERS DIGITS ".?\\-=,") : open;

	return *close == '@' ? close : start;
}

/* "a/b/" followed by an operator cannot be two divisions, so it is a PMU's event. */
static const char *name_end(const char *start, bool typed)
{
	const char *word = word_end(skip_terms(start), typed);

	if (!typed || *word != '/')
		return word;

	const char *slash = word + 1 + strspn(word + 1, LETTERS DIGITS ".-=,?");
	const size_t inside = (size_t)(slash - word);

	/* Terms with a comma have a value too, which tells them from min(a/b,c/e). */
	if (*slash != '/' || (memchr(word, ',', inside) && !memchr(word, '=', inside)))
		return word;

	const char *end = slash + 1 + strspn(slash + 1, "ukhGHIDeWp");
	const char *next = end + strspn(end, SPACES);
	const bool ends = !*next || is_in(*next, "+-*/%<>&|^,)") || starts_with_word(next, "if") ||
			  starts_with_word(next, "else");

	return ends ? end : word;
}

/* The tables write a slash as @, and put a backslash before what would be an operator. */
static char *unescape(const char *start, const char *end)
{
	char *name = xcalloc((size_t)(end - start) + 1, 1);

	for (char *out = name; start < end; start++) {
		if (*start == '\\')
			*out++ = *++start;
		else
			*out++ = (char)(*start == '@' ? '/' : *start);
	}
	return name;
}

static struct error *parse_name(struct formula_parser *parser, enum formula_query query,
				size_t *node)
{
	const char first = peek(parser);
	const char *start = parser->at;
	scoped(freep) char *name = NULL;

	if (is_in(first, "'\"")) {
		const char *end = strchr(start + 1, first);

		if (!end || end == start + 1)
			return expected(parser, "an event and a closing quote");
		name = xstrndup(start + 1, (size_t)(end - start - 1));
		parser->at = end + 1;
	} else if (is_in(first, LETTERS DIGITS)) {
		parser->at = query == FORMULA_CONSTANT ? start + strspn(start, LETTERS DIGITS)
						       : name_end(start, parser->scope->typed);
		name = unescape(start, parser->at);
	} else {
		return expected(parser, query ? "a name" : "an event, a number or '('");
	}
	if (query == FORMULA_VALUE && text_equal(name, "duration_time")) {
		*node = formula_add(parser->graph,
				    (struct formula_node){.operation = FORMULA_SECONDS});
		return NULL;
	}

	struct error *error = parser->scope->answer(parser->scope->context, query, name, node);

	return error ? error_context(error, "at character %td", start - parser->text + 1) : NULL;
}

static struct error *parse_number(struct formula_parser *parser, size_t *node)
{
	char *end = NULL;
	const double number = strtod(parser->at, &end);

	/* A name may start with digits. */
	if (end > parser->at && is_in(*end, LETTERS) && *parser->at != '.')
		return parse_name(parser, FORMULA_VALUE, node);
	if (end == parser->at || !isfinite(number))
		return expected(parser, "a finite number");
	parser->at = end;
	*node = formula_add_number(parser->graph, number);
	return NULL;
}

static struct error *parse_condition(struct formula_parser *parser, size_t *node);
static struct error *parse_operand(struct formula_parser *parser, size_t *node);

/* Every recursion passes through here, so that no text can exhaust the stack. */
static struct error *nested(struct formula_parser *parser,
			    struct error *(*parse)(struct formula_parser *, size_t *), size_t *node)
{
	if (++parser->depth > FORMULA_MAX_DEPTH)
		return error_hint(error_new(ERROR_LIMIT,
					    "the formula nests more than %d deep at character %td",
					    FORMULA_MAX_DEPTH, parser->at - parser->text),
				  "split it into several metrics");
	TRY(parse(parser, node));
	parser->depth--;
	return NULL;
}

static struct error *parse_arguments(struct formula_parser *parser, size_t function, size_t *node)
{
	struct formula_node call = {functions[function].operation, .arity = 2};

	TRY(take_character(parser, '('));
	if (call.operation) {
		TRY(nested(parser, parse_condition, &call.inputs[0]));
		TRY(take_character(parser, ','));
		TRY(nested(parser, parse_condition, &call.inputs[1]));
		*node = formula_add(parser->graph, call);
	} else {
		TRY(parse_name(parser, functions[function].query, node));
	}
	return take_character(parser, ')');
}

/* With no bracket after it, a function's name is an event's. */
static bool take_function(struct formula_parser *parser, const char *name)
{
	const char *rest = text_after(parser->at, name);

	return rest && rest[strspn(rest, SPACES)] == '(' && take_word(parser, name);
}

static struct error *parse_operand(struct formula_parser *parser, size_t *node)
{
	const char first = peek(parser);

	parser->at += is_in(first, "-(#");
	if (first == '-') {
		TRY(nested(parser, parse_operand, node));
		*node = formula_add(parser->graph,
				    (struct formula_node){FORMULA_NEGATE, 1, .inputs = {*node}});
		return NULL;
	}
	if (first == '(')
		return nested(parser, parse_condition, node) ?: take_character(parser, ')');
	if (first == '#')
		return parse_name(parser, FORMULA_CONSTANT, node);
	if (is_in(first, DIGITS "."))
		return parse_number(parser, node);
	if (take_word(parser, "NaN")) {
		*node = formula_add_number(parser->graph, NAN);
		return NULL;
	}
	for (size_t i = 0; i < ARRAY_LEN(functions); i++)
		if (take_function(parser, functions[i].name))
			return parse_arguments(parser, i, node);
	return parse_name(parser, FORMULA_VALUE, node);
}

/* Operands joined by the operators of one level, or by tighter ones. */
static struct error *parse_chain(struct formula_parser *parser, size_t level, size_t *node)
{
	if (level == ARRAY_LEN(operators))
		return parse_operand(parser, node);
	TRY(parse_chain(parser, level + 1, node));
	while (is_in(peek(parser), operators[level])) {
		struct formula_node joined = {(unsigned char)*parser->at++, 2, .inputs = {*node}};

		TRY(parse_chain(parser, level + 1, &joined.inputs[1]));
		*node = formula_add(parser->graph, joined);
	}
	return NULL;
}

static struct error *parse_condition(struct formula_parser *parser, size_t *node)
{
	TRY(parse_chain(parser, 0, node));
	if (!take_word(parser, "if"))
		return NULL;

	struct formula_node choice = {FORMULA_IF, 3, .inputs = {0, *node}};

	TRY(parse_chain(parser, 0, &choice.inputs[0]));
	if (!take_word(parser, "else"))
		return expected(parser, "'else'");
	TRY(nested(parser, parse_condition, &choice.inputs[2]));
	*node = formula_add(parser->graph, choice);
	return NULL;
}

struct error *formula_parse(struct formula_graph *graph, const char *text,
			    const struct formula_scope *scope, size_t *root)
{
	struct formula_parser parser = {text, text, graph, scope, 0};

	if (strnlen(text, FORMULA_MAX_BYTES + 1) > FORMULA_MAX_BYTES)
		return error_hint(error_new(ERROR_LIMIT,
					    "the formula is longer than %d bytes: it passes the "
					    "limit at character %d",
					    FORMULA_MAX_BYTES, FORMULA_MAX_BYTES + 1),
				  "split it into several metrics");
	TRY(parse_condition(&parser, root));
	return peek(&parser) ? expected(&parser, "an operator") : NULL;
}
