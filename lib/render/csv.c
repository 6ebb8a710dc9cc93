#include "render/csv.h"

#include "base/mem.h"
#include "base/text.h"

void csv_field(struct csv *csv, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	scoped(freep) char *raw = xvasprintf(format, args);
	va_end(args);

	/* With control characters spelled out, a record is always one line. */
	scoped(freep) char *text = text_safe(raw);

	if (csv->in_line)
		fputs(csv->separator, csv->out);
	csv->in_line = true;
	if (!strstr(text, csv->separator) && !strchr(text, '"')) {
		fputs(text, csv->out);
		return;
	}
	fputc('"', csv->out);
	for (const char *at = text; *at; at++) {
		if (*at == '"')
			fputc('"', csv->out);
		fputc(*at, csv->out);
	}
	fputc('"', csv->out);
}

void csv_end_line(struct csv *csv)
{
	fputc('\n', csv->out);
	csv->in_line = false;
}
