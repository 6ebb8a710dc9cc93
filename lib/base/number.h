/* Numbers from text. pmutool never sets LC_NUMERIC, so these and printf ignore the locale. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Reads digits at *cursor and moves it past them; false if there are none or they overflow.
 * Base 0 means decimal, or hex after 0x, and never octal. Base 16 takes no prefix.
 */
bool number_scan(const char **cursor, unsigned int base, uint64_t *value);

/* The whole of the text, as base 0. */
bool number_parse(const char *text, uint64_t *value);

/* The whole of the text, and finite. */
bool number_parse_real(const char *text, double *value);
