/* CPython's tables from a place in bytecode to a line, in their three forms. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct python_lines {
	const uint8_t *table;
	size_t size;
	uint32_t first; /* the line on which the function starts */
	uint16_t minor; /* of Python's version */
};

/* 0 if the instruction at that byte has no line. */
uint32_t python_line(const struct python_lines *lines, uint32_t offset);
