/* Lines of text for people. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_RED,
	STYLE_GREEN,
	STYLE_YELLOW,
	STYLES,
};

/* The escape that starts a style. STYLE_PLAIN ends one. */
const char *terminal_escape(enum style style);

/* Whether the user has asked for no colour. */
bool terminal_refuses_colour(void);

/* That escape, or "" where it is not wanted. */
const char *terminal_style(FILE *out, enum style style);

/* The width in columns, or 0 if it is not a terminal. */
size_t terminal_width(FILE *out);

enum {
	PIPE_LONGEST =
		160 /* columns; in a pipe, only a name that is longer than this is ever cut */
};

/* The columns to lay text out in: a terminal's, or for a pipe or a file PMUTOOL_WIDTH, or 100. */
size_t terminal_room(FILE *out);

/* Whether long text goes on in further lines. PMUTOOL_WIDTH=0 keeps it on one line, for grep. */
bool terminal_wraps(FILE *out);

/* One line, made safe as by text_safe(), and a newline. */
__attribute__((format(printf, 3, 4))) void terminal_line(FILE *out, enum style style,
							 const char *format, ...);

/* Prose, made safe, after a lead such as "note: ". Further lines start under the lead's end. */
__attribute__((format(printf, 3, 4))) void terminal_paragraph(FILE *out, const char *lead,
							      const char *format, ...);
