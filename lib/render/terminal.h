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

/* One line, made safe as by text_safe(), and a newline. */
__attribute__((format(printf, 3, 4))) void terminal_line(FILE *out, enum style style,
							 const char *format, ...);

/*
 * Prose, made safe, after a lead such as "note: ". On a terminal it is folded between words, under
 * the lead's end; elsewhere it stays one line, for grep.
 */
__attribute__((format(printf, 3, 4))) void terminal_paragraph(FILE *out, const char *lead,
							      const char *format, ...);
