#include "pmu/terms.h"

#include "base/nearest.h"
#include "base/number.h"
#include "base/text.h"
#include "pmu/generic.h"

#include <inttypes.h>

struct term {
	char *name;
	char *value;              /* NULL for a bare term */
	const char *equals, *end; /* in the text */
};

struct terms {
	VEC(struct term);
};

static void terms_free(struct terms *terms)
{
	vec_each(term, terms) {
		free(term->name);
		free(term->value);
	}
	vec_free(terms);
}

/* Less the white space, and the quotes, around it. */
static char *trimmed(const char *start, const char *end)
{
	while (start < end && strchr(" \t\r\n", *start))
		start++;
	while (start < end && strchr(" \t\r\n", end[-1]))
		end--;
	if (end - start >= 2 && *start == '\'' && end[-1] == '\'')
		start++, end--;
	return xstrndup(start, (size_t)(end - start));
}

static void split(const char *text, struct terms *terms)
{
	if (!text[strspn(text, " \t\r\n")])
		return;
	for (const char *at = text;; at++) {
		const char *start = at;

		for (bool quoted = false; *at && (quoted || *at != ','); at++)
			quoted ^= *at == '\'';

		const char *equals = memchr(start, '=', (size_t)(at - start));

		vec_push(terms, {trimmed(start, equals ?: at),
				 equals ? trimmed(equals + 1, at) : NULL, equals, at});
		if (!*at)
			return;
	}
}

bool terms_parse_raw(const char *text, uint64_t *config)
{
	if (text_lower(*text++) != 'r')
		return false;
	return number_scan(&text, *text == '0' && text_lower(text[1]) == 'x' ? 0 : 16, config) &&
	       !*text;
}

bool terms_find_range(const char *text, struct terms_range *range)
{
	scoped(terms_free) struct terms terms = {0};

	split(text, &terms);
	vec_each(term, &terms) {
		const char *at = term->value;

		if (!at || text_equal_fold(term->name, "name") ||
		    text_equal_fold(term->name, "cpu") || text_equal_fold(term->name, "metric-id"))
			continue;
		*range = (struct terms_range){.start = (size_t)(term->equals + 1 - text),
					      .len = (size_t)(term->end - term->equals - 1),
					      .every = text_equal(at, "?")};
		if (range->every || (number_scan(&at, 0, &range->first) && *at == '-' &&
				     number_parse(at + 1, &range->last))) {
			snprintf(range->name, sizeof(range->name), "%s", term->name);
			return true;
		}
	}
	return false;
}

/* A format of that name, or else a whole config word, which needs none. */
static bool find_field(const struct pmu *pmu, const char *name, struct pmu_format *field)
{
	const struct pmu_format *format = pmu_find_format(pmu, name);

	/* From Nova Lake on, Linux has another name for it than the tables do. */
	if (!format && text_equal_fold(name, "offcore_rsp"))
		format = pmu_find_format(pmu, "offmodule_rsp");
	if (format) {
		*field = *format;
		return true;
	}
	for (unsigned int word = 0; word < CONFIG_WORDS; word++) {
		if (text_equal_fold(name, config_names[word])) {
			*field = (struct pmu_format){.word = word, .mask = UINT64_MAX};
			return true;
		}
	}
	return false;
}

static struct error *term_number(const struct term *term, uint64_t *value)
{
	*value = 1;
	if (!term->value || number_parse(term->value, value))
		return NULL;
	return error_hint(error_new(ERROR_INPUT,
				    "the value of '%s' is '%.40s', not a 64-bit number", term->name,
				    term->value),
			  "write it in decimal, or in hex after 0x");
}

static struct error *set_field(const struct pmu *pmu, const struct pmu_format *field,
			       const struct term *term, uint64_t config[CONFIG_WORDS])
{
	const int width = __builtin_popcountll(field->mask);
	uint64_t value = 0;

	if (!width)
		return error_hint(error_new(ERROR_INPUT, "%s/format/%s is malformed: '%.40s'",
					    pmu->name, field->name, field->text),
				  "set the bits yourself, with config=");
	TRY(term_number(term, &value));

	const uint64_t most = UINT64_MAX >> (64 - width);

	if (value > most)
		return error_hint(
			error_new(ERROR_INPUT, "%s is too wide for '%s', which has %d bit%s",
				  term->value, term->name, width, text_plural((size_t)width)),
			"the maximum is %" PRIu64 " (0x%" PRIx64 ")", most, most);
	config[field->word] &= ~field->mask;
	/* The value's bits fill the mask's from the lowest up, whatever gaps it has. */
	for (uint64_t mask = field->mask; mask; mask &= mask - 1, value >>= 1)
		config[field->word] |= value & 1 ? mask & -mask : 0;
	return NULL;
}

static struct error *unknown_term(const struct pmu *pmu, const struct term *term)
{
	struct nearest nearest = {.wanted = term->name};

	if (!*term->name)
		return error_hint(error_new(ERROR_INPUT, "a term has no name"),
				  "remove the extra comma or =");
	vec_each(format, &pmu->formats)
		nearest_offer(&nearest, format->name, format->name);
	for (size_t i = 0; !term->value && i < pmu->events.len; i++)
		nearest_offer(&nearest, pmu->events.at[i].name, pmu->events.at[i].name);

	scoped(freep) char *otherwise = xasprintf("'pmutool list %s' shows what it has", pmu->name);
	scoped(freep) char *hint = nearest_finish(&nearest, otherwise);

	return error_hint(error_new(ERROR_NOT_FOUND, "PMU %s has no %s '%.80s'", pmu->name,
				    term->value ? "term" : "event or term", term->name),
			  "%s", hint);
}

static bool is_rate(const struct term *term)
{
	return text_equal_fold(term->name, "period") || text_equal_fold(term->name, "freq");
}

struct error *terms_encode_named(const struct pmu *pmu, struct pmu_event *named,
				 uint64_t config[CONFIG_WORDS], struct strings *missing)
{
	scoped(terms_free) struct terms terms = {0};
	struct error *error = NULL;

	TRY(pmu_event_load(pmu, named));
	split(named->terms, &terms);
	if (named->vendor && named->vendor->problem)
		error = error_new(ERROR_INPUT, "%s", named->vendor->problem);
	else if (!terms.len)
		error = error_new(ERROR_INPUT, "the file is empty");
	for (size_t i = 0; !error && i < terms.len; i++) {
		const struct term *term = &terms.at[i];
		struct pmu_format field;

		if (term->value && text_equal(term->value, "?"))
			strings_add(missing, "%s", term->name);
		else if (find_field(pmu, term->name, &field))
			error = set_field(pmu, &field, term, config);
		else if (!is_rate(term))
			error = unknown_term(pmu, term);
	}
	if (!error)
		return NULL;
	error->kind = ERROR_INPUT;
	if (named->vendor)
		error_context(error, "%s, in the vendor tables", named->vendor->file);
	else
		error_context(error, "%s/events/%s is malformed", pmu->name, named->name);
	return error_hint(error, "give the encoding yourself, as in %s/config=0x1/", pmu->name);
}

static struct error *use_named(struct event *event, struct pmu_event *named,
			       struct strings *missing)
{
	TRY(terms_encode_named(event->pmu, named, event->config, missing));
	free(event->unit);
	event->unit = named->unit ? xstrdup(named->unit) : NULL;
	event->scale = named->scale;
	event->snapshot = named->snapshot;
	event->per_pkg = named->per_pkg;
	event->vendor = named->vendor;
	event->precise_form = named->precise_form;
	event->caution = named->vendor ? named->vendor->caution : event->caution;
	return NULL;
}

/*
 * cpu_core/cycles/ is a generic event on one kind of core. software/task-clock/ stays in
 * nanoseconds, as the tables' formulas expect.
 */
static bool use_generic(struct event *event, const char *name)
{
	struct generic generic;

	if (!generic_find(name, &generic) || generic.tool ||
	    event->pmu->kind != (generic.type == PERF_TYPE_SOFTWARE ? PMU_SOFTWARE : PMU_CORE))
		return false;
	event->type = generic.type;
	event->config[0] = generic.config;
	return true;
}

/* perf's terms that set no bit of an encoding. None changes what is counted. */
static bool use_perf_term(struct event *event, const struct term *term)
{
	static const struct {
		const char *name, *caution;
	} others[] = {
		{"metric-id", NULL},
		{"time", NULL},
		{"percore", "percore= is ignored: --per-core adds up each core's threads"},
		{"call-graph", "call-graph= is ignored: give -g or --call-graph"},
		{"stack-size", "stack-size= is ignored: give --call-graph"},
		{"max-stack", "max-stack= is ignored"},
		{"inherit", "inherit is ignored: children are followed unless you give -i"},
		{"no-inherit", "no-inherit is ignored: give -i"},
		{"no-overwrite", NULL},
	};

	for (size_t i = 0; i < ARRAY_LEN(others); i++) {
		if (text_equal_fold(term->name, others[i].name)) {
			event->caution = others[i].caution ?: event->caution;
			return true;
		}
	}
	return false;
}

static struct error *apply_bare(struct event *event, const struct term *term,
				struct strings *missing)
{
	struct pmu_format field;
	const bool is_field = find_field(event->pmu, term->name, &field);
	uint64_t raw = 0;

	if (is_field && __builtin_popcountll(field.mask) <= 1)
		return set_field(event->pmu, &field, term, event->config);

	struct pmu_event *named = pmu_find_event(event->pmu, term->name);

	if (named)
		return use_named(event, named, missing);
	if (is_field)
		return error_hint(error_new(ERROR_INPUT, "'%s' has no value", term->name),
				  "write %s=NUMBER", term->name);
	if (terms_parse_raw(term->name, &raw))
		event->config[0] = raw;
	else if (!use_generic(event, term->name) && !use_perf_term(event, term))
		return unknown_term(event->pmu, term);
	return NULL;
}

static struct error *apply(struct event *event, const struct term *term, struct terms_rest *rest,
			   struct strings *missing)
{
	if (!term->value)
		return apply_bare(event, term, missing);
	if (text_equal_fold(term->name, "name")) {
		if (!*term->value)
			return error_hint(error_new(ERROR_INPUT, "name= is empty"),
					  "give a label, or remove it");
		free(rest->label);
		rest->label = xstrdup(term->value);
		return NULL;
	}

	const bool by_name =
		text_equal_fold(term->name, "event") && !number_parse(term->value, &(uint64_t){0});
	struct pmu_event *named = by_name ? pmu_find_event(event->pmu, term->value) : NULL;
	struct pmu_format field;

	if (named)
		return use_named(event, named, missing);
	if (find_field(event->pmu, term->name, &field))
		return set_field(event->pmu, &field, term, event->config);
	if (is_rate(term))
		return term_number(term, text_equal_fold(term->name, "period") ? &event->period
									       : &event->frequency);
	if (text_equal_fold(term->name, "cpu")) {
		strings_add(&rest->cpus, "%s", term->value);
		return NULL;
	}
	return use_perf_term(event, term) ? NULL : unknown_term(event->pmu, term);
}

static struct error *check_given(const struct event *event, const struct strings *missing,
				 const struct terms *terms)
{
	scoped(strings_free) struct strings absent = {0};

	vec_each(name, missing) {
		bool given = false;

		vec_each(term, terms)
			given |= text_equal_fold(term->name, *name);
		if (!given)
			strings_add(&absent, "%s", *name);
	}
	if (!absent.len)
		return NULL;

	scoped(freep) char *names = strings_join(&absent, " and ");
	scoped(freep) char *example = strings_join(&absent, "=N,");

	return error_hint(error_new(ERROR_INPUT, "it needs a value for %s", names),
			  "give that between the slashes, as in %s/EVENT,%s=N/", event->pmu->name,
			  example);
}

struct error *terms_apply(struct event *event, const char *terms, struct terms_rest *rest)
{
	scoped(strings_free) struct strings missing = {0};
	scoped(terms_free) struct terms list = {0};

	split(terms, &list);
	vec_each(term, &list)
		TRY(apply(event, term, rest, &missing));
	return check_given(event, &missing, &list);
}

void terms_rest_free(struct terms_rest *rest)
{
	free(rest->label);
	strings_free(&rest->cpus);
}
