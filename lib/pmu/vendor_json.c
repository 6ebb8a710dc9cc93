/* Cuts a table's file into its entries. */
#include "pmu/vendor_json.h"

#include "base/text.h"

#include <json-c/json.h>

#define SPACE " \t\r\n"

enum {
	FAULTS_MAX = 100
};

void vendor_builder_complain(struct vendor_builder *builder, const char *folder, const char *format,
			     ...)
{
	va_list args;

	va_start(args, format);
	scoped(freep) char *text = xvasprintf(format, args);
	va_end(args);
	vendor_builder_add(builder, VENDOR_PROBLEM, &(struct vendor_note){folder, NULL, text});
}

static void complain(const struct vendor_file *file, const char *text, const char *at,
		     const char *cause)
{
	size_t line = 1;

	for (; (text = memchr(text, '\n', (size_t)(at - text))); text++)
		line++;
	vendor_builder_complain(file->builder, file->folder, "%s:%zu: %s", file->path, line, cause);
}

const char *vendor_json_text(json_object *entry, const char *key)
{
	json_object *value = json_object_object_get(entry, key);
	const bool plain = json_object_is_type(value, json_type_string) ||
			   json_object_is_type(value, json_type_int);
	const char *text = plain ? mem_check((char *)json_object_get_string(value)) : "";

	return *text ? text : NULL;
}

static void put(json_object *object, const char *key, json_object *value)
{
	if (json_object_object_add(object, key, json_object_get(value)))
		mem_exhausted();
}

/* False if there is no standard entry of that name. */
static bool inherit(const struct vendor_file *file, json_object *entry, const char *name)
{
	scoped(freep) char *folded = text_fold(name);
	json_object *standard = json_object_object_get(file->standards, folded);

	if (!standard)
		return false;
	json_object_object_foreach(standard, key, value)
	{
		if (!vendor_json_text(entry, key))
			put(entry, key, value);
	}
	return true;
}

/* Gives what is wrong with an entry that has no name to be found by, or NULL. */
static const char *add_entry(const struct vendor_file *file, json_object *entry)
{
	const char *standard = vendor_json_text(entry, "ArchStdEvent");

	if (!json_object_is_type(entry, json_type_object))
		return "an entry is not an object";
	if (standard && !inherit(file, entry, standard))
		return "ArchStdEvent names no entry of the architecture's own files";

	const char *event = vendor_json_text(entry, "EventName");
	const char *metric = vendor_json_text(entry, "MetricName");

	/* counter.json's entries say how many counters each PMU has. */
	if (!event && !metric)
		return vendor_json_text(entry, "CountersNumGeneric")
			       ? NULL
			       : "an entry has neither EventName nor MetricName";
	if (file->defines_standards) {
		scoped(freep) char *folded = text_fold(event ?: metric);

		put(file->standards, folded, entry);
		return NULL;
	}
	if (event)
		vendor_json_add_event(file, entry);
	if (metric)
		vendor_json_add_metric(file, entry);
	return NULL;
}

static void add_groups(const struct vendor_file *file, json_object *groups)
{
	json_object_object_foreach(groups, name, unused)
	{
		(void)unused;
		vendor_builder_add(
			file->builder, VENDOR_GROUP,
			&(struct vendor_note){file->folder, name, vendor_json_text(groups, name)});
	}
}

/* Parses the value at *at and moves past it, or else to the next brace. Gives any syntax error. */
static const char *parse_value(json_tokener *tokener, const char **at, const char *end,
			       json_object **value)
{
	json_tokener_reset(tokener);
	*value = json_tokener_parse_ex(tokener, *at, (int)(end - *at) + 1);

	const enum json_tokener_error error = json_tokener_get_error(tokener);

	if (error == json_tokener_success && tokener->char_offset > 0 &&
	    tokener->char_offset <= end - *at) {
		*at += tokener->char_offset;
		return NULL;
	}
	*at = strchrnul(*at + 1, '{');
	return json_tokener_error_desc(error ?: json_tokener_error_parse_eof);
}

/* The array is taken apart here and not by json-c, so that a syntax error costs one entry. */
void vendor_json_read(const struct vendor_file *file, const char *text)
{
	const bool groups = text_equal(basename(file->path), "metricgroups.json");
	const char *end = strchr(text, '\0');
	const char *at = text + strspn(text, SPACE);
	size_t errors = 0;

	if (*at != (groups ? '{' : '[')) {
		complain(file, text, at,
			 groups ? "it is not a JSON object" : "it is not a JSON array");
		return;
	}

	json_tokener *tokener = mem_check(json_tokener_new());

	for (at += !groups; *(at += strspn(at, SPACE ",")) && *at != ']';) {
		const char *start = at;
		json_object *value = NULL;
		const char *fault = parse_value(tokener, &at, end, &value);

		if (!fault && groups && json_object_is_type(value, json_type_object))
			add_groups(file, value);
		else if (!fault)
			fault = add_entry(file, value);
		json_object_put(value);
		if (fault)
			complain(file, text, start, fault);
		if (fault && ++errors == FAULTS_MAX && *at) {
			complain(file, text, at,
				 "too many errors: the rest of the file is left out");
			break;
		}
	}
	json_tokener_free(tokener);
	if (!groups && !errors && !*at)
		complain(file, text, at, "the file is cut short");
	if (*at == ']' && at[1 + strspn(at + 1, SPACE)])
		complain(file, text, at, "text after the array is left out");
}
