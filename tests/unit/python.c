/* CPython's frames and tables of lines. A table is what that version made of one function, and says
 * of it. */
#include "tests/support/unit.h"

#include "python/decode.h"
#include "python/lines.h"

#include <string.h>

#define LINES(minor, bytes) \
	(&(struct python_lines){(const uint8_t *)(bytes), sizeof(bytes) - 1, 1, minor})

/* Each pair is the first byte of a stretch and its line; the last is only the end. */
static void assert_lines(const struct python_lines *lines, const uint32_t (*stretches)[2],
			 size_t count)
{
	for (size_t i = 0; i + 1 < count; i++) {
		for (uint32_t offset = stretches[i][0]; offset < stretches[i + 1][0]; offset += 2)
			assert_int_equal(python_line(lines, offset), stretches[i][1]);
	}
}

TEST(python_3_8_steps_far_and_back)
{
	static const uint32_t said[][2] = {{0, 202},   {10, 203},  {14, 204},  {296, 205},
					   {298, 204}, {306, 207}, {318, 208}, {322, 0}};

	assert_lines(
		LINES(8,
		      "\x00\x7f\x00\x4a\x0a\x01\x04\x01\xff\x00\x1b\x01\x02\xff\x08\x03\x0c\x01"),
		said, ARRAY_LEN(said));
}

TEST(python_3_10_gives_stretches)
{
	static const uint32_t said[][2] = {{0, 202},   {10, 203},  {14, 204},
					   {578, 205}, {580, 204}, {590, 207},
					   {610, 208}, {614, 0},   {620, 0}};

	assert_lines(LINES(10, "\x00\x7f\x0a\x4a\x04\x01\xfe\x01\xfe\x00\x38\x00\x02\x01\x0a\xff"
			       "\x14\x03\x04\x01"),
		     said, ARRAY_LEN(said));
}

TEST(python_3_12_has_entries_of_each_form_and_code_with_no_line)
{
	static const uint32_t said[][2] = {{0, 1},    {2, 202}, {12, 203}, {14, 204}, {36, 206},
					   {48, 202}, {52, 0},  {54, 206}, {66, 0},   {80, 0}};

	assert_lines(LINES(12, "\x80\x00\xf3\x52\x06\x00\x0e\x0f\x88\x01\xf0\x02\x03\x09\x13\xdc"
			       "\x0c\x0d\x88\x61"
			       "\x8c\x44\xe0\x0c\x0d\x90\x11\x89\x46\x89\x41\xf1\x09\x00\x0e\x0f"
			       "\xf8\xf0\x08\x00"
			       "\x0d\x0e\x90\x11\x89\x46\x89\x41\xfa"),
		     said, ARRAY_LEN(said));
}

TEST(names_become_utf_8_and_a_path_gets_its_undecodable_bytes_back)
{
	static struct python_decoder decoder;
	const struct {
		uint64_t frame;
		struct python_code code;
		uint32_t name[4];
		uint16_t file[4];
	} capture = {PYTHON_DESCRIBED,
		     {7, 0, 8, {4, 4}, {3, 2}},
		     {'a', 0xf6, 0x8efd, 0x1f40d},
		     {'/', 0xdce9, 'x'}};
	uint64_t words[sizeof(capture) / sizeof(uint64_t)];
	scoped(python_names_free) struct python_names names = {0};
	struct python_stack stack = {0};

	memcpy(words, &capture, sizeof(capture));
	assert_false(python_decode(&decoder, &names, words, ARRAY_LEN(words) - 1, &stack));
	assert_true(python_decode(&decoder, &names, words, ARRAY_LEN(words), &stack));
	assert_int_equal(stack.len, 1);
	assert_int_equal(stack.at[0].line, 7);
	assert_string_equal(python_function_at(&names, stack.at[0].function).name, "aö軽🐍");
	assert_string_equal(python_function_at(&names, stack.at[0].function).path, "/\xe9x");
	vec_free(&stack);
}

/* A free-threaded 3.14 with one frame. Its structures may be laid out at will, since it says how.
 */
enum {
	RUNTIME = 1 * PYTHON_BLOCK,
	INTERPRETER = 2 * PYTHON_BLOCK,
	STATE = INTERPRETER + 64,
	FRAME = STATE + 64,
	CODE = FRAME + 64,
	TYPE = 3 * PYTHON_BLOCK,
	TEXT = TYPE + 64,
	TABLE = TEXT + 64,
	COPIES = TABLE + 64,
	VERSION = COPIES + 64,
	BYTECODE = CODE + 96,
	COPY = 4 * PYTHON_BLOCK,
	TID = 77,
};

static uint64_t image[COPY / 8];

#define AT(address) image[(address) / 8]

static const uint64_t *block_of_image(struct python_memory *memory, uint64_t address)
{
	(void)memory;
	return address < sizeof(image) ? &AT(address) : NULL;
}

static uint64_t look_up(const void *module, const char *name)
{
	(void)module;
	return strcmp(name, "Py_Version") == 0 ? VERSION : RUNTIME;
}

/* `entry` is the field's place in 3.14's _Py_DebugOffsets. */
static void put_field(uint64_t entry, uint64_t object, uint64_t offset, uint64_t value)
{
	AT(RUNTIME + entry) = offset;
	AT(object + offset) = value;
}

static uint32_t line_in_copy(uint64_t copy, uint64_t instruction)
{
	static struct python_reader reader;
	static struct python_decoder decoder;
	struct python_memory memory = {block_of_image};
	struct python_runtime runtime;
	uint64_t words[64];
	struct word_ring ring = {words, UINT64_MAX, 0, ARRAY_LEN(words)};
	scoped(python_names_free) struct python_names names = {0};
	struct python_stack stack = {0};

	memset(&reader, 0, sizeof(reader));
	memcpy(&AT(RUNTIME), "xdebugpy", 8);
	AT(VERSION) = 0x030e00f0;
	AT(RUNTIME + 400) = 32; /* the size of an object's header */
	put_field(40, RUNTIME, 504, INTERPRETER);
	put_field(72, INTERPRETER, 8, STATE);
	put_field(224, STATE, 8, TID);
	put_field(208, STATE, 16, FRAME);
	put_field(264, FRAME, 8, CODE);
	put_field(272, FRAME, 16, instruction);
	put_field(304, FRAME, 24, copy);
	put_field(336, CODE, 40, TEXT);
	put_field(320, CODE, 48, TEXT);
	put_field(344, CODE, 56, TABLE);
	put_field(352, CODE, 64, 10);
	put_field(392, CODE, 72, COPIES);
	put_field(384, CODE, BYTECODE - CODE, 0);
	AT(CODE + 24) = TYPE;
	AT(TYPE + 40) = TYPE;
	memcpy(&AT(TYPE), "code", 5);
	/* Three instructions, each a line further on. */
	AT(TABLE + 32) = 9;
	memcpy(&AT(TABLE + 48), "\xd8\0\0\xd8\0\0\xd8\0\0", 9);
	memcpy(&AT(COPIES), (const uint64_t[]){3, BYTECODE, 0, COPY}, 32);

	assert_true(python_identify(look_up, NULL, &memory, &runtime) && runtime.known);
	python_capture(&reader, &runtime, &memory,
		       &(struct python_thread){.tid = TID, .seen = &(struct python_seen){0}}, 8,
		       &ring);
	assert_true(python_decode(&decoder, &names, words, ring.next, &stack));
	assert_int_equal(stack.len, 1);

	const uint32_t line = stack.at[0].line;

	vec_free(&stack);
	return line;
}

TEST(a_thread_that_runs_its_own_copy_of_the_bytecode_has_lines)
{
	assert_int_equal(line_in_copy(0, BYTECODE + 2), 12);
	assert_int_equal(line_in_copy(2, COPY + 4), 13);
}

RUN_TESTS(cmocka_unit_test(a_thread_that_runs_its_own_copy_of_the_bytecode_has_lines),
	  cmocka_unit_test(python_3_8_steps_far_and_back),
	  cmocka_unit_test(python_3_10_gives_stretches),
	  cmocka_unit_test(python_3_12_has_entries_of_each_form_and_code_with_no_line),
	  cmocka_unit_test(names_become_utf_8_and_a_path_gets_its_undecodable_bytes_back))
