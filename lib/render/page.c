#include "render/page.h"

#include "base/text.h"

static struct page *open_page;

FILE *page_open(struct page *page, size_t width)
{
	page_free(page);
	page->width = width;
	page->stream = mem_check(open_memstream(&page->bytes, &page->size));
	open_page = page;
	return page->stream;
}

void page_close(struct page *page)
{
	const struct page_lines *linked = &page->linked;

	open_page = NULL;
	fclosep(&page->stream);
	for (char *rest = page->bytes + strspn(page->bytes, "\n"); rest && *rest;) {
		const size_t offset = (size_t)(rest - page->bytes);
		const size_t after = count_up_to(linked->at, linked->len, offset, offset);
		const bool has_link = after && linked->at[after - 1].offset == offset;

		vec_push(page, {strsep(&rest, "\n"),
				has_link ? linked->at[after - 1].link : PAGE_NO_LINK, offset});
	}
	vec_free(&page->linked);
}

void page_free(struct page *page)
{
	free(page->bytes);
	vec_free(page);
	*page = (struct page){0};
}

struct page *page_of(FILE *out)
{
	return open_page && open_page->stream == out ? open_page : NULL;
}

void page_link(FILE *out, uint64_t link)
{
	if (page_of(out) && link != PAGE_NO_LINK)
		vec_push(&open_page->linked, {.link = link, .offset = (size_t)ftell(out)});
}

/* All text was made safe, so an escape can only be a style's. */
char *page_next_piece(const char **rest, enum style *style)
{
	for (enum style known = 0; **rest == '\033' && known < STYLES; known++) {
		const char *after = text_after(*rest, terminal_escape(known));

		*style = after ? known : *style;
		if (after) {
			*rest = after;
			return xstrdup("");
		}
	}

	const size_t len = 1 + strcspn(*rest + 1, "\033");
	scoped(freep) char *piece = xstrndup(*rest, len);

	*rest += len;
	return text_for_locale(piece);
}
