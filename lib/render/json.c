#include "render/json.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>

static json *add(json *parent, const char *key, json *value)
{
	scoped(freep) char *clean_key = key ? text_utf8(key) : NULL;

	if (key ? json_object_object_add(parent, clean_key, value)
		: json_object_array_add(parent, value))
		mem_exhausted();
	return value;
}

json *json_new_object(void)
{
	return mem_check(json_object_new_object());
}

json *json_document(void)
{
	json *document = json_new_object();

	json_add_int(document, "version", 1);
	return document;
}

void json_freep(json **value)
{
	json_object_put(take(*value));
}

json *json_add_object(json *parent, const char *key)
{
	return add(parent, key, json_new_object());
}

json *json_add_array(json *parent, const char *key)
{
	return add(parent, key, mem_check(json_object_new_array()));
}

void json_add_text(json *parent, const char *key, const char *text)
{
	scoped(freep) char *clean = text ? text_utf8(text) : NULL;

	add(parent, key, clean ? mem_check(json_object_new_string(clean)) : NULL);
}

void json_add_hex(json *parent, const char *key, uint64_t value)
{
	scoped(freep) char *text = xasprintf("0x%" PRIx64, value);

	json_add_text(parent, key, text);
}

void json_add_uint(json *parent, const char *key, uint64_t value)
{
	char digits[24];

	/*
	 * json-c has no unsigned type before 0.14, but prints a number as the text that it is
	 * given.
	 */
	snprintf(digits, sizeof(digits), "%" PRIu64, value);
	add(parent, key, mem_check(json_object_new_double_s((double)value, digits)));
}

void json_add_int(json *parent, const char *key, int64_t value)
{
	add(parent, key, mem_check(json_object_new_int64(value)));
}

void json_add_bool(json *parent, const char *key, bool value)
{
	add(parent, key, mem_check(json_object_new_boolean(value)));
}

static char *shortest(double value)
{
	for (int digits = 15;; digits++) {
		char *text = xasprintf("%.*g", digits, value);

		if (digits == 17 || strtod(text, NULL) == value)
			return text;
		free(text);
	}
}

void json_add_real(json *parent, const char *key, double value, int decimals)
{
	if (!isfinite(value)) {
		add(parent, key, NULL);
		return;
	}

	scoped(freep) char *text =
		decimals < 0 ? shortest(value) : xasprintf("%.*f", decimals, value);

	add(parent, key, mem_check(json_object_new_double_s(value, text)));
}

void json_add_strings(json *parent, const char *key, const struct strings *strings)
{
	json *array = json_add_array(parent, key);

	vec_each(text, strings)
		json_add_text(array, NULL, *text);
}

void json_add_landmarks(json *object, const struct distribution *times)
{
	for (enum landmark landmark = 0; landmark < LANDMARKS; landmark++)
		json_add_real(object, landmark_key(landmark),
			      distribution_landmark(times, landmark), 0);
}

void json_add_cpus(json *parent, const char *key, const struct cpuset *cpus)
{
	json *array = json_add_array(parent, key);

	cpuset_each(cpu, cpus)
		json_add_int(array, NULL, cpu);
}

static const char *spell(json *value)
{
	const char *text = json_object_to_json_string_ext(
		value, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);

	if (!text)
		mem_exhausted();
	return text;
}

void json_put_text(const char *text, FILE *out)
{
	scoped(freep) char *clean = text_utf8(text);
	scoped(json_freep) json *value = mem_check(json_object_new_string(clean));

	fputs(spell(value), out);
}

void json_print(json *value, FILE *out)
{
	fprintf(out, "%s\n", spell(value));
}
