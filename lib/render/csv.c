#include "render/csv.h"

#include "base/mem.h"
#include "base/text.h"

/* A spreadsheet runs a cell that starts with one of these, quoted or not, unless it is a number. */
static bool looks_like_formula(const char *text)
{
	text += strspn(text, " ");
	return *text && strchr("=+-@", *text) &&
	       !(*text == '-' && !text[1 + strspn(text + 1, "0123456789.")]);
}

void csv_field(struct csv *csv, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	scoped(freep) char *raw = xvasprintf(format, args);
	va_end(args);

	/* With control characters spelled out, a record is always one line. */
	scoped(freep) char *safe = text_safe(raw);
	scoped(freep) char *text = xasprintf("%s%s", looks_like_formula(safe) ? "'" : "", safe);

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
