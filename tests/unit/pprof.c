/* Reading pprof as other tools write it, and refusing it when it is damaged or too large. */
#include "tests/support/unit.h"

#include "format/gzip.h"
#include "format/pprof_fields.h"
#include "tests/support/profiles.h"

#define FILE_OF(name) scoped(pb_free) struct pb_buffer name = start()

/* Adds a message of varint fields, given as pairs of number and value. */
#define PUT(buffer, field, ...) \
	put(buffer, field, (uint64_t[]){__VA_ARGS__}, ARRAY_LEN(((uint64_t[]){__VA_ARGS__})))

enum {
	CPU = 1,
	TICKS,
	WORK,
	APP,
	NEXT_TEXT
};

static void pb_put_bytes(struct pb_buffer *buffer, unsigned int field, const void *bytes,
			 size_t size)
{
	const size_t start = pb_begin(buffer, field);

	pb_append(buffer, bytes, size);
	pb_end(buffer, start);
}

static void put_message(struct pb_buffer *buffer, unsigned int field, const struct pb_buffer *inner)
{
	pb_put_bytes(buffer, field, inner->at, inner->len);
}

static void put(struct pb_buffer *buffer, unsigned int field, const uint64_t *pairs, size_t count)
{
	scoped(pb_free) struct pb_buffer inner = {0};

	for (size_t i = 0; i < count; i += 2) {
		pb_put_varint(&inner, pairs[i] << 3);
		pb_put_varint(&inner, pairs[i + 1]);
	}
	put_message(buffer, field, &inner);
}

static void put_location(struct pb_buffer *file, uint64_t id, uint64_t function, size_t lines)
{
	scoped(pb_free) struct pb_buffer location = {0};

	pb_put_number(&location, PB_ID, id);
	while (lines--)
		PUT(&location, PB_LOCATION_LINE, PB_LINE_FUNCTION, function);
	put_message(file, PB_LOCATION, &location);
}

/* Sparse IDs, lists that are not packed, and no "samples": all valid, and unlike ours. */
static struct pb_buffer start(void)
{
	static const char *const texts[] = {"", "cpu", "ticks", "work", "/bin/app"};
	struct pb_buffer file = {0};

	PUT(&file, PB_SAMPLE, PB_SAMPLE_LOCATION, 50, PB_SAMPLE_LOCATION, 900, PB_SAMPLE_VALUE, 7);
	put_location(&file, 900, 33, 1);
	PUT(&file, PB_LOCATION, PB_ID, 50, PB_LOCATION_MAPPING, 8, PB_LOCATION_ADDRESS, 0x400123);
	PUT(&file, PB_MAPPING, PB_ID, 8, PB_MAPPING_START, 0x400000, PB_MAPPING_OFFSET, 0x1000,
	    PB_MAPPING_PATH, APP);
	PUT(&file, PB_FUNCTION, PB_ID, 33, PB_FUNCTION_SYSTEM_NAME, WORK);
	PUT(&file, PB_SAMPLE_TYPE, PB_TYPE_NAME, CPU, PB_TYPE_UNIT, TICKS);
	for (size_t i = 0; i < ARRAY_LEN(texts); i++)
		pb_put_bytes(&file, PB_STRING, texts[i], strlen(texts[i]));
	return file;
}

static struct error *parse(const void *bytes, size_t size)
{
	scoped(profile_freep) struct profile *profile = profile_new();

	return pprof_parse(bytes, size, "x.pb", profile);
}

#define assert_refused(why, ...) \
	do { \
		FILE_OF(file); \
		__VA_ARGS__; \
		assert_fails(parse(file.at, file.len), why); \
	} while (0)

TEST(another_tools_habits_are_understood)
{
	FILE_OF(file);
	scoped(profile_freep) struct profile *profile = profile_new();

	PUT(&file, PB_SAMPLE, PB_SAMPLE_VALUE, 2);
	pb_put_varint(&file, 100 << 3 | 5); /* a 32-bit field from some later version */
	pb_put_varint(&file, 1 << 21);
	assert_ok(pprof_parse(file.at, file.len, "x.pb", profile));
	assert_text(profiles_folded(profile), "[unknown] 2\nwork;app+0x1123 7\n");

	scoped(freep) char *text = profiles_text(profile, &(struct profile_style){0});
	scoped(freep) char *json = profiles_json(profile);

	assert_non_null(strstr(text, "cpu: 9 ticks\n"));
	assert_non_null(strstr(json, "\"samples\":null,\"weight\":9"));
}

TEST(the_first_mapping_that_is_written_is_the_programs)
{
	static const char *const paths[] = {"[kernel]", "/lib/libc.so.6", "/lib/plugin.so",
					    "/bin/sh"};
	scoped(pb_free) struct pb_buffer others = {0};
	FILE_OF(file);
	scoped(profile_freep) struct profile *profile = profile_new();
	scoped(profile_freep) struct profile *copy = profile_new();

	/* Their mappings come before the program's, and all but the shell's have a location. */
	for (size_t i = 0; i < ARRAY_LEN(paths); i++) {
		pb_put_bytes(&file, PB_STRING, paths[i], strlen(paths[i]));
		PUT(&others, PB_MAPPING, PB_ID, i + 1, PB_MAPPING_PATH, NEXT_TEXT + i);
		PUT(&others, PB_LOCATION, PB_ID, i + 1, PB_LOCATION_MAPPING, i + 1);
		if (i + 1 < ARRAY_LEN(paths))
			PUT(&others, PB_SAMPLE, PB_SAMPLE_LOCATION, i + 1, PB_SAMPLE_VALUE, 100);
	}
	pb_append(&others, file.at, file.len);
	assert_ok(pprof_parse(others.at, others.len, "x.pb", profile));
	assert_ok(pprof_merge(profile, "x.pb", copy));
	assert_string_equal(profile_text(profile, profile_module(profile, 1)->path), "[kernel]");
	assert_string_equal(profile_text(copy, profile_module(copy, 1)->path), "/bin/app");
}

TEST(references_to_nothing_are_refused)
{
	assert_refused("a location that", PUT(&file, PB_SAMPLE, PB_SAMPLE_LOCATION, 1));
	assert_refused("a function that", put_location(&file, 1, 34, 1));
	assert_refused("a mapping that", PUT(&file, PB_LOCATION, PB_ID, 1, PB_LOCATION_MAPPING, 9));
	assert_refused("a string that",
		       PUT(&file, PB_FUNCTION, PB_ID, 1, PB_FUNCTION_NAME, UINT64_MAX));
	assert_refused("used twice", put_location(&file, 900, 33, 1));
	assert_refused("an ID is 0", PUT(&file, PB_FUNCTION, PB_FUNCTION_NAME, WORK));
	assert_refused("lacks a value", PUT(&file, PB_SAMPLE, PB_SAMPLE_LOCATION, 50));
	assert_refused("too many values",
		       PUT(&file, PB_SAMPLE, PB_SAMPLE_VALUE, 1, PB_SAMPLE_VALUE, 1));
	assert_refused("malformed", pb_put_bytes(&file, PB_MAPPING, "\x08\xff", 2));
}

static void put_comment(struct pb_buffer *file, const char *text, int times)
{
	pb_put_bytes(file, PB_STRING, text, strlen(text));
	while (times--)
		pb_put_number(file, PB_COMMENT, NEXT_TEXT);
}

TEST(sums_never_overflow)
{
	assert_refused("too large to add", PUT(&file, PB_SAMPLE, PB_SAMPLE_VALUE, INT64_MAX - 6));
	assert_refused("too large to add",
		       PUT(&file, PB_SAMPLE, PB_SAMPLE_VALUE, UINT64_C(1) << 63));
	assert_refused("too large to add", pb_put_number(&file, PB_DURATION, UINT64_MAX));
	assert_refused("no valid number", put_comment(&file, "pmutool.lost=0x8000000000000000", 2));
	assert_refused("no valid number", put_comment(&file, "pmutool.rate=-1", 1));
	assert_refused("no valid number", put_comment(&file, "pmutool.profiles=many", 1));
}

TEST(a_negative_weight_is_the_side_before_and_is_saved_as_it_came)
{
	FILE_OF(file);
	scoped(profile_freep) struct profile *profile = profile_new();
	scoped(profile_freep) struct profile *again = profile_new();
	scoped(freep) char *bytes = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&bytes, &size);

	PUT(&file, PB_SAMPLE, PB_SAMPLE_LOCATION, 900, PB_SAMPLE_VALUE, (uint64_t)-3);
	assert_ok(pprof_parse(file.at, file.len, "x.pb", profile));
	profiles_save(profile, out);
	assert_int_equal(fclose(out), 0);
	assert_ok(pprof_parse(bytes, size, "x.pb", again));
	assert_text(profiles_folded(again), "work 3 0\nwork;app+0x1123 0 7\n");
	assert_non_null(strstr(again->info.warnings.at[0].text, "negative"));
}

TEST(a_later_format_is_refused_but_a_later_comment_is_not)
{
	FILE_OF(later);

	put_comment(&later, "pmutool.novelty=1", 1);
	assert_ok(parse(later.at, later.len));
	assert_refused("newer pmutool", put_comment(&file, "pmutool.format=2", 1));
}

TEST(warnings_that_were_saved_with_no_kind_are_folded_by_their_words)
{
	scoped(profile_freep) struct profile *profile = profile_new();

	for (int rank = 0; rank < 5; rank++) {
		FILE_OF(file);
		scoped(freep) char *text =
			xasprintf("pmutool.warning=/bin/tool%d is gone (and 9 more like it)", rank);

		put_comment(&file, text, 1);
		assert_ok(pprof_parse(file.at, file.len, "x.pb", profile));
	}
	assert_int_equal(profile->info.warnings.len, 3);
	assert_string_equal(profile->info.warnings.at[2].text,
			    "/bin/tool2 is gone (and 29 more like it)");
}

static void put_deep_sample(struct pb_buffer *file, uint64_t location, size_t depth, size_t labels)
{
	scoped(pb_free) struct pb_buffer sample = {0};

	pb_put_number(&sample, PB_SAMPLE_VALUE, 1);
	while (depth--)
		pb_put_number(&sample, PB_SAMPLE_LOCATION, location);
	while (labels--)
		PUT(&sample, PB_SAMPLE_LABEL, PB_LABEL_KEY, CPU);
	put_message(file, PB_SAMPLE, &sample);
}

/* A few kilobytes of gzip that would expand to gigabytes of folded stacks. */
static void put_frame_bomb(struct pb_buffer *file)
{
	put_location(file, 1, 33, PROFILE_MAX_INLINED);
	put_deep_sample(file, 1, PPROF_MAX_FRAMES / PROFILE_MAX_INLINED + 1, 0);
}

static void put_line_bomb(struct pb_buffer *file)
{
	scoped(pb_free) struct pb_buffer lines = {0};

	for (size_t i = 0; i < PROFILE_MAX_INLINED; i++)
		PUT(&lines, PB_LOCATION_LINE, PB_LINE_FUNCTION, 33);

	const size_t len = lines.len;

	for (size_t address = 1; address <= PPROF_MAX_LINES / PROFILE_MAX_INLINED; address++) {
		lines.len = len;
		pb_put_number(&lines, PB_LOCATION_ADDRESS, address);
		put_message(file, PB_LOCATION, &lines);
	}
}

static void put_empty(struct pb_buffer *file, unsigned int field, size_t times)
{
	while (times--)
		pb_put_bytes(file, field, "", 0);
}

TEST(each_limit_is_named)
{
	assert_refused("65536 frames", put_deep_sample(&file, 50, PROFILE_MAX_DEPTH + 1, 0));
	assert_refused("64 labels", put_deep_sample(&file, 50, 1, PPROF_MAX_LABELS + 1));
	assert_refused("256 inlined", put_location(&file, 1, 33, PROFILE_MAX_INLINED + 1));
	assert_refused("frames over all", put_frame_bomb(&file));
	assert_refused("lines over all", put_line_bomb(&file));
	assert_refused("256 kinds", put_empty(&file, PB_SAMPLE_TYPE, PROFILE_MAX_COLUMNS));
	assert_refused("2097152 strings", put_empty(&file, PB_STRING, PPROF_MAX_ENTRIES));
	assert_refused("comments", put_comment(&file, "note", PPROF_MAX_COMMENTS + 1));
}

TEST(every_truncation_and_a_flipped_bit_are_noticed)
{
	FILE_OF(file);
	scoped(freep) char *bytes = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&bytes, &size);

	for (int i = 0; i < 2; i++) {
		struct gzip_writer *writer = gzip_open(out);

		gzip_write(writer, file.at, file.len);
		gzip_close(writer);
	}
	assert_int_equal(fclose(out), 0);
	assert_fails(parse(bytes, size), "do not join them");
	size /= 2;
	assert_ok(parse(bytes, size));
	assert_fails(parse(bytes, 0), "x.pb: it is empty");
	for (size_t len = 1; len < size; len++)
		assert_fails(parse(bytes, len), "cut short");
	for (size_t len = 1; len < file.len; len++)
		assert_fails(parse(file.at, len), "cannot read x.pb");
	bytes[size - 5] ^= 1;
	assert_fails(parse(bytes, size), "gzip data is damaged");
}

TEST(varints_keep_all_64_bits_and_no_more)
{
	uint8_t bytes[] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1};
	uint64_t value = 0;

	assert_true(pb_read_varint(&(struct pb_span){bytes, bytes + 10, false}, &value));
	assert_int_equal(value, UINT64_MAX);
	bytes[9] = 2;
	assert_false(pb_read_varint(&(struct pb_span){bytes, bytes + 10, false}, &value));
}

RUN_TESTS(cmocka_unit_test(another_tools_habits_are_understood),
	  cmocka_unit_test(the_first_mapping_that_is_written_is_the_programs),
	  cmocka_unit_test(references_to_nothing_are_refused),
	  cmocka_unit_test(sums_never_overflow),
	  cmocka_unit_test(a_negative_weight_is_the_side_before_and_is_saved_as_it_came),
	  cmocka_unit_test(a_later_format_is_refused_but_a_later_comment_is_not),
	  cmocka_unit_test(warnings_that_were_saved_with_no_kind_are_folded_by_their_words),
	  cmocka_unit_test(each_limit_is_named),
	  cmocka_unit_test(every_truncation_and_a_flipped_bit_are_noticed),
	  cmocka_unit_test(varints_keep_all_64_bits_and_no_more))
