#include "base/number.h"

#include <math.h>
#include <stdlib.h>

static unsigned int digit_value(char c)
{
	if (c >= '0' && c <= '9')
		return (unsigned int)(c - '0');
	if ((c | 0x20) >= 'a' && (c | 0x20) <= 'f')
		return (unsigned int)((c | 0x20) - 'a' + 10);
	return 16;
}

/* Not strtoull, which takes signs, leading space and octal. */
bool number_scan(const char **cursor, unsigned int base, uint64_t *value)
{
	const char *at = *cursor;
	uint64_t sum = 0;

	if (!base) {
		base = at[0] == '0' && (at[1] | 0x20) == 'x' ? 16 : 10;
		at += base == 16 ? 2 : 0;
	}
	if (digit_value(*at) >= base)
		return false;
	for (; digit_value(*at) < base; at++) {
		if (__builtin_mul_overflow(sum, base, &sum) ||
		    __builtin_add_overflow(sum, digit_value(*at), &sum))
			return false;
	}
	*cursor = at;
	*value = sum;
	return true;
}

bool number_parse(const char *text, uint64_t *value)
{
	return number_scan(&text, 0, value) && !*text;
}

bool number_parse_real(const char *text, double *value)
{
	char *end = NULL;

	*value = strtod(text, &end);
	return end != text && !*end && isfinite(*value);
}
