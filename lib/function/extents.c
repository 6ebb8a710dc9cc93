#include "function/extents.h"

#include "symbol/demangle.h"
#include "symbol/stub.h"

#include <string.h>
#include <sys/param.h>

enum {
	POWER_TOC = 2, /* registers */
	POWER_CALLEE = 12,
};

/* No instruction shows these faults, so they are known by name. */
static const char *flaw_of(const struct image_symbol *symbol)
{
	static const char *const forking[] = {"vfork", "__vfork", NULL};
	static const char *const switching[] = {"setcontext", "swapcontext", "__morestack", NULL};

	if (image_symbol_is(symbol, forking))
		return "it returns twice, in two processes that share their memory";
	return image_symbol_is(symbol, switching) ? "it goes on to another stack" : NULL;
}

static void add_range(const struct code_image *image, struct ranges *all, uint64_t start,
		      uint64_t size)
{
	const struct range *section = ranges_find(&image->code, start);

	if (section && !section->value && size <= section->end - start)
		ranges_add(all, start, size, 0);
}

/*
 * gcc's start-up code has no sizes, and each function ends where the next begins. It comes just
 * before the program's own, which in a small program may have no other room for a patch.
 */
static uint64_t size_of(const struct image_symbol *symbol, const struct image_symbols *all)
{
	static const char *const sizeless[] = {"register_tm_clones", "__do_global_dtors_aux", NULL};
	uint64_t size = UINT64_MAX;

	if (symbol->size || !image_symbol_is(symbol, sizeless))
		return symbol->size;
	vec_each(other, all) {
		if (other->address > symbol->address)
			size = MIN(size, other->address - symbol->address);
	}
	return size;
}

static void divide(struct extents *extents, const struct image_symbols *symbols)
{
	struct ranges all = {0};

	vec_each(entry, &extents->frames)
		add_range(extents->image, &all, entry->start, entry->end - entry->start);
	vec_each(symbol, symbols) {
		if (!stub_is_symbol(symbol->name))
			add_range(extents->image, &all, symbol->address, size_of(symbol, symbols));
	}
	ranges_seal(&all);
	vec_each(range, &all) {
		if (extents->len && range->start < extents->at[extents->len - 1].end)
			extents->at[extents->len - 1].end = range->reach;
		else
			vec_push(extents, {range->start, .end = range->end});
	}
	vec_free(&all);
}

static void add_symbol(struct extents *extents, const struct image_symbol *symbol)
{
	struct code_extent *extent = extents_find(extents, symbol->address);
	const bool is_cold = demangle_is_cold(symbol->name);

	if (!is_cold)
		vec_push(&extents->named, symbol->address);
	if (!extent)
		return;
	extent->flaw = extent->flaw ?: flaw_of(symbol);
	if (extent->start != symbol->address)
		return;
	extent->is_named = true;
	extent->is_cold |= is_cold;
	extent->local_entry = MAX(extent->local_entry, symbol->local_entry);
}

/*
 * The unwind entry of a cold part follows that of its function. If it has neither a name nor a
 * frame, the only other sign is that its code does not follow.
 */
static void find_partner(struct extents *extents, const struct frame_span *entry)
{
	struct code_extent *cold = extents_find(extents, entry->start);
	struct code_extent *hot = extents_find(extents, entry->previous);

	if (!cold || !hot || cold == hot || cold->start != entry->start || hot->is_cold ||
	    (cold->is_named && !cold->is_cold))
		return;
	cold->is_cold |= entry->has_frame;
	if (!cold->is_cold && (cold == hot + 1 || hot->partner || !extents->image->is_x86))
		return;
	cold->partner = hot;
	cold->is_second = true;
	hot->partner = cold;
}

void extents_read(struct extents *extents, struct code_image *image)
{
	struct image_symbols symbols = image_symbols(image);

	*extents = (struct extents){.image = image, .frames = frames_read(image)};
	divide(extents, &symbols);
	vec_each(symbol, &symbols)
		add_symbol(extents, symbol);
	vec_each(entry, &extents->frames)
		find_partner(extents, entry);
	vec_free(&symbols);
}

void extents_free(struct extents *extents)
{
	vec_free(&extents->frames);
	vec_free(&extents->named);
	vec_free(&extents->stored);
	free(extents->marks);
	vec_free(extents);
}

struct code_extent *extents_find(const struct extents *extents, uint64_t address)
{
	const size_t after = count_up_to(extents->at, extents->len, start, address);

	return after && address < extents->at[after - 1].end ? &extents->at[after - 1] : NULL;
}

/* One word alone may be anything, such as a short string. Two in one function are a table. */
static void note_pair(struct extents *extents, uint64_t label, uint64_t beside)
{
	struct code_extent *extent = extents_find(extents, label);

	if (!extent || label == extent->start || !extent_may_label(extent, beside))
		return;
	extent->has_labels = true;
	if (extent_holds(extent->partner, beside))
		extent->partner->has_labels = true;
}

static void read_words(struct extents *extents, const struct image_segment *segment)
{
	struct code_image *image = extents->image;
	const uint8_t *bytes = image_bytes(image, segment->start, segment->size);
	uint64_t word, before = 0;

	for (uint64_t at = -segment->start % sizeof(word);
	     bytes && at + sizeof(word) <= segment->size; at += sizeof(word)) {
		memcpy(&word, bytes + at, sizeof(word));
		if (word - image->code_start > image->code_end - image->code_start) {
			before = 0;
			continue;
		}
		vec_push(&extents->stored, word);
		if (before) {
			note_pair(extents, word, before);
			note_pair(extents, before, word);
		}
		before = word;
	}
}

void extents_read_stored(struct extents *extents)
{
	struct code_image *image = extents->image;

	if (extents->has_stored)
		return;
	extents->has_stored = true;
	image_relocate(image);
	/* In a file that may be loaded anywhere, only what the linker can write holds addresses. */
	vec_each(segment, &image->segments) {
		if (segment->is_writable || !image->is_movable)
			read_words(extents, segment);
	}
}

static bool sets_toc(struct code_image *image, uint64_t address, unsigned int from)
{
	const struct decoded instruction = image_instruction(image, address);

	return instruction.count && instruction.effects[0].slot == POWER_TOC &&
	       instruction.effects[0].kind != EFFECT_STORE && instruction.effects[0].base == from;
}

uint64_t extents_entry_site(const struct extents *extents, uint64_t function)
{
	struct code_image *image = extents->image;
	const struct code_extent *extent = extents_find(extents, function);
	uint64_t site = function;

	if (extent && extent->start == function && extent->local_entry)
		return function + extent->local_entry;
	/* With no symbol to tell, a global entry is known by the two instructions that set r2. */
	if (image->arch == &unwind_ppc64 &&
	    (sets_toc(image, site, POWER_CALLEE) || sets_toc(image, site, SLOT_ZERO)) &&
	    sets_toc(image, site + 4, POWER_TOC))
		return site + 8;
	for (struct decoded mark; (mark = image_instruction(image, site)).is_landing_mark;)
		site += mark.length;
	return site;
}
