/*
 * A page is a stream that keeps what is printed on it, as lines, for the browser to draw. To the
 * printers it is a terminal of a given width, so a screen has the very words and figures of the
 * text report. One page at a time may be open.
 */
#pragma once

#include "base/vec.h"
#include "render/terminal.h"

#include <stdint.h>

/* Any other link means what its printer says. */
#define PAGE_NO_LINK UINT64_C(0)
#define PAGE_TITLES UINT64_MAX      /* of a table's columns */
#define PAGE_PROSE (UINT64_MAX - 1) /* the first line of a paragraph */

/* A link to a number, such as a source line's. The cursor starts at the highest percentage. */
static inline uint64_t page_hot_link(double percent, uint32_t number)
{
	return (uint64_t)(1 + 1000 * percent) << 32 | number;
}

struct page_line {
	const char *text; /* with terminal_style()'s escapes */
	uint64_t link;    /* what it leads to */
	size_t offset;
};

struct page_lines {
	VEC(struct page_line);
};

/* A zeroed one is empty. It must not move while it is open. */
struct page {
	VEC(struct page_line); /* once it is closed */
	size_t width;
	FILE *stream;
	char *bytes;
	size_t size;
	struct page_lines linked;
};

/* Empties it, and gives its stream. */
FILE *page_open(struct page *page, size_t width);
/* Splits it into lines. Blank ones at the start are dropped. */
void page_close(struct page *page);
void page_free(struct page *page);

/* NULL for any other stream. */
struct page *page_of(FILE *out);

/* Gives the next line a link, if the stream is a page's. */
void page_link(FILE *out, uint64_t link);

/*
 * The next piece of a line that has one style, fit for the locale. It moves `rest` on, and brings
 * `style` up to date. The caller frees it.
 */
char *page_next_piece(const char **rest, enum style *style);
