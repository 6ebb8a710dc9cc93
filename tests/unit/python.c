/* CPython's tables of lines. Each is what that version made of one function, and says of it. */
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

RUN_TESTS(cmocka_unit_test(python_3_8_steps_far_and_back),
	  cmocka_unit_test(python_3_10_gives_stretches),
	  cmocka_unit_test(python_3_12_has_entries_of_each_form_and_code_with_no_line),
	  cmocka_unit_test(names_become_utf_8_and_a_path_gets_its_undecodable_bytes_back))
