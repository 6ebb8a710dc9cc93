/* Parses a table's file, and hands on its entries. */
#include "pmu/vendor_json.h"

#include "base/json_c.h"
#include "base/text.h"
#include "pmu/cpuid.h"

#include <sys/param.h>

enum {
	VALUES_MAX = 500000, /* json-c holds them all at once, at up to 800 bytes each */
	FAULTS_MAX = 100     /* that are reported for one file */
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

const char *vendor_json_text(json_object *entry, const char *key)
{
	json_object *value = json_object_object_get(entry, key);
	const bool plain = json_object_is_type(value, json_type_string) ||
			   json_object_is_type(value, json_type_int) ||
			   json_object_is_type(value, json_type_double);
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

/* These fields may be left out, so a slip in one would change a result and show nowhere. */
static struct error *check_optional_fields(json_object *entry)
{
	static const char *const fields[] = {"MetricGroup", "MetricThreshold", "ScaleUnit"};
	const char *compat = vendor_json_text(entry, "Compat");

	json_object_object_foreach(entry, key, value)
	{
		const bool is_list = json_object_is_type(value, json_type_array) ||
				     json_object_is_type(value, json_type_object);

		for (size_t i = 0; i < ARRAY_LEN(fields); i++) {
			if (text_equal(key, fields[i]) && is_list)
				return error_new(ERROR_INPUT, "%s is not a string", key);
			/* Most keys are ruled out by their start, which is far quicker. */
			if (!text_equal(key, fields[i]) &&
			    text_lower(key[strspn(key, " ")]) == text_lower(*fields[i]) &&
			    text_distance(key, fields[i]) <= 2)
				return error_new(ERROR_INPUT, "'%s' should be '%s'", key,
						 fields[i]);
		}
	}
	return compat ? cpuid_check_regex(compat) : NULL;
}

static struct error *add_entry(const struct vendor_file *file, json_object *entry)
{
	const char *standard = vendor_json_text(entry, "ArchStdEvent");

	if (!json_object_is_type(entry, json_type_object))
		return error_new(ERROR_INPUT, "it is not an object");
	if (standard && !inherit(file, entry, standard))
		return error_new(ERROR_INPUT,
				 "ArchStdEvent names no entry of the architecture's own files");

	const char *event = vendor_json_text(entry, "EventName");
	const char *metric = vendor_json_text(entry, "MetricName");

	/* counter.json's entries say how many counters each PMU has. */
	if (!event && !metric)
		return vendor_json_text(entry, "CountersNumGeneric")
			       ? NULL
			       : error_new(ERROR_INPUT, "it has neither EventName nor MetricName");
	TRY(check_optional_fields(entry));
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

static void add_entries(const struct vendor_file *file, json_object *entries)
{
	for (size_t i = 0, faults = 0; i < json_object_array_length(entries); i++) {
		scoped(error_freep) struct error *error =
			add_entry(file, json_object_array_get_idx(entries, i));

		if (error && faults++ < FAULTS_MAX)
			vendor_builder_complain(file->builder, file->folder, "%s: entry %zu: %s",
						file->path, i + 1, error->message);
	}
}

/* Every value but the outermost follows one of these, so this is never too few. */
static size_t count_values(const char *text)
{
	size_t count = 0;

	for (; (text = strpbrk(text, "[{,")); text++)
		count++;
	return count;
}

void vendor_json_read(const struct vendor_file *file, const char *text)
{
	if (count_values(text) > VALUES_MAX) {
		vendor_builder_complain(
			file->builder, file->folder,
			"%s passes the limit of %d values: split it into several files", file->path,
			VALUES_MAX);
		return;
	}

	const bool groups = text_ends_with(file->path, "metricgroups.json");
	const size_t len = strlen(text);
	json_tokener *tokener = mem_check(json_tokener_new());
	json_object *whole = json_tokener_parse_ex(tokener, text, (int)len + 1);
	const enum json_tokener_error error = json_tokener_get_error(tokener);
	const size_t end = MIN((size_t)tokener->char_offset, len);
	const char *fault = NULL;
	size_t line = 1;

	if (error)
		fault = end < len ? json_tokener_error_desc(error) : "the file is cut short";
	else if (!json_object_is_type(whole, groups ? json_type_object : json_type_array))
		fault = groups ? "it is not a JSON object" : "it is not a JSON array";
	else
		(groups ? add_groups : add_entries)(file, whole);
	if (!fault && end < len)
		fault = "there is text after the end of the JSON";
	for (size_t i = 0; fault && i < end; i++)
		line += text[i] == '\n' && i + 1 < len;
	if (fault)
		vendor_builder_complain(file->builder, file->folder, "%s:%zu: %s", file->path, line,
					fault);
	json_object_put(whole);
	json_tokener_free(tokener);
}
