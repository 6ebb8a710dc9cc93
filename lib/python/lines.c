#include "python/lines.h"

#include "python/capture.h"

#include <stdbool.h>

/* 3.8 and 3.9: each pair is a step in the bytecode, and the step in lines that comes with it. */
static int64_t line_by_steps(const struct python_lines *lines, uint32_t offset)
{
	int64_t line = lines->first;

	for (size_t i = 0, at = 0; i + 1 < lines->size; i += 2) {
		at += lines->table[i];
		if (at > offset)
			return line;
		line += (int8_t)lines->table[i + 1];
	}
	return lines->size < PYTHON_MOST_TABLE ? line : 0;
}

/* 3.10: each pair is the length of a stretch, and the step to its line, or -128 for none. */
static int64_t line_by_stretches(const struct python_lines *lines, uint32_t offset)
{
	int64_t line = lines->first;

	for (size_t i = 0, end = 0; i + 1 < lines->size; i += 2) {
		const int8_t step = (int8_t)lines->table[i + 1];

		line += step == INT8_MIN ? 0 : step;
		end += lines->table[i];
		if (end > offset)
			return step == INT8_MIN ? 0 : line;
	}
	return 0;
}

/* Six bits a byte, the lowest first. The lowest bit of all is the sign. */
static int64_t read_step(const uint8_t *at, const uint8_t *end)
{
	uint32_t value = 0;
	bool more = true;

	for (unsigned int shift = 0; more && at < end && shift < 32; shift += 6, at++) {
		value |= (uint32_t)(*at & 63) << shift;
		more = *at & 64;
	}
	return value & 1 ? -(int64_t)(value >> 1) : value >> 1;
}

/*
 * From 3.11, only the first byte of an entry has its top bit set. That byte gives the entry's form,
 * and for how many units of two bytes it holds. The rest is mostly about columns.
 */
static int64_t line_by_entries(const struct python_lines *lines, uint32_t offset)
{
	enum {
		NEAR = 10, /* this form and the next two step by 0, 1 and 2 lines */
		FAR = 13,  /* in this and the next, the step follows */
		NO_LINE = 15,
	};
	const uint8_t *const end = lines->table + lines->size;
	int64_t line = lines->first;
	size_t reach = 0;

	for (const uint8_t *at = lines->table; at < end; at++) {
		const unsigned int form = *at >> 3 & 15;

		if (!(*at & 128))
			continue;
		if (form >= NEAR && form != NO_LINE)
			line += form >= FAR ? read_step(at + 1, end) : form - NEAR;
		reach += 2 * (size_t)((*at & 7) + 1);
		if (reach > offset)
			return form == NO_LINE ? 0 : line;
	}
	return 0;
}

uint32_t python_line(const struct python_lines *lines, uint32_t offset)
{
	const int64_t line = lines->minor >= 11   ? line_by_entries(lines, offset)
			     : lines->minor == 10 ? line_by_stretches(lines, offset)
						  : line_by_steps(lines, offset);

	return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
