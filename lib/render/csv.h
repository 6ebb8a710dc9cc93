/* Lines of separated fields, quoted as in RFC 4180 but with any separator. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct csv {
	FILE *out;
	const char *separator; /* not empty */
	bool in_line;
};

__attribute__((format(printf, 2, 3))) void csv_field(struct csv *csv, const char *format, ...);
void csv_end_line(struct csv *csv);
