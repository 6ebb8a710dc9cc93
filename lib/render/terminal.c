#include "render/terminal.h"

#include "base/mem.h"
#include "base/number.h"
#include "base/text.h"
#include "render/page.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	USUAL_ROOM = 100,
	LEAST_ROOM = 40,
	MOST_ROOM = 10000,
};

const char *terminal_escape(enum style style)
{
	static const char *const escapes[] = {
		[STYLE_PLAIN] = "\033[0m", [STYLE_BOLD] = "\033[1m",   [STYLE_DIM] = "\033[2m",
		[STYLE_RED] = "\033[31m",  [STYLE_GREEN] = "\033[32m", [STYLE_YELLOW] = "\033[33m",
	};

	return escapes[style];
}

bool terminal_refuses_colour(void)
{
	return *(getenv("NO_COLOR") ?: "");
}

const char *terminal_style(FILE *out, enum style style)
{
	const bool wanted = page_of(out) ||
			    (!terminal_refuses_colour() &&
			     !text_equal(getenv("TERM") ?: "dumb", "dumb") && isatty(fileno(out)));

	return wanted ? terminal_escape(style) : "";
}

size_t terminal_width(FILE *out)
{
	struct winsize size = {0};

	if (page_of(out))
		return page_of(out)->width;
	if (ioctl(fileno(out), TIOCGWINSZ, &size))
		return 0;
	/* A serial console reports no size. */
	return size.ws_col ?: 80;
}

static uint64_t asked_room(void)
{
	uint64_t room = 0;

	return number_parse(getenv("PMUTOOL_WIDTH") ?: getenv("COLUMNS") ?: "", &room) ? room
										       : USUAL_ROOM;
}

size_t terminal_room(FILE *out)
{
	const uint64_t asked = asked_room() ?: USUAL_ROOM;

	return terminal_width(out) ?: MIN(MAX(asked, LEAST_ROOM), MOST_ROOM);
}

bool terminal_wraps(FILE *out)
{
	return terminal_width(out) || asked_room();
}

__attribute__((format(printf, 1, 0))) static char *format_safe(const char *format, va_list args)
{
	scoped(freep) char *text = xvasprintf(format, args);

	return text_safe(text);
}

void terminal_line(FILE *out, enum style style, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	scoped(freep) char *text = format_safe(format, args);
	va_end(args);
	if (style == STYLE_PLAIN)
		fprintf(out, "%s\n", text);
	else
		fprintf(out, "%s%s%s\n", terminal_style(out, style), text,
			terminal_style(out, STYLE_PLAIN));
}

void terminal_paragraph(FILE *out, const char *lead, const char *format, ...)
{
	const size_t indent = strlen(lead);
	const size_t width = terminal_wraps(out) ? terminal_room(out) : 0;
	va_list args;

	va_start(args, format);
	scoped(freep) char *text = format_safe(format, args);
	va_end(args);

	const char *at = text;

	page_link(out, PAGE_PROSE);
	do {
		const size_t len = width > indent ? text_line(at, width - indent) : strlen(at);

		fprintf(out, "%-*s%.*s\n", (int)indent, at == text ? lead : "", (int)len, at);
		at += len + strspn(at + len, " ");
	} while (*at);
}
