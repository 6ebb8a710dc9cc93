#include "function/frames.h"

#include <dwarf.h>
#include <string.h>

enum {
	FORMAT_BITS = 0x0f, /* of a pointer's encoding */
	BASE_BITS = 0x70,
	LONGEST_HEADER = 24, /* of a table of call sites */
};

/* Past its end, it reads zeros. */
struct frame_cursor {
	const uint8_t *at, *end;
	uint64_t address;
};

static uint8_t read_byte(struct frame_cursor *cursor)
{
	if (cursor->at >= cursor->end)
		return 0;
	cursor->address++;
	return *cursor->at++;
}

static uint64_t read_number(struct frame_cursor *cursor, uint8_t encoding)
{
	static const uint8_t widths[8] = {[DW_EH_PE_absptr] = 64,
					  [DW_EH_PE_udata2] = 16,
					  [DW_EH_PE_udata4] = 32,
					  [DW_EH_PE_udata8] = 64};
	const unsigned int width = widths[encoding & 7]; /* 0 for LEB128 */
	uint64_t number = 0;
	unsigned int bits = 0;

	for (bool more = true; more && bits < 64;) {
		const uint64_t byte = read_byte(cursor);

		number |= (width ? byte : byte & 0x7f) << bits;
		bits += width ? 8 : 7;
		more = width ? bits < width : byte >> 7;
	}
	if (encoding & DW_EH_PE_signed && bits < 64 && number >> (bits - 1))
		number |= UINT64_MAX << bits;
	return number;
}

static uint64_t read_pointer(struct frame_cursor *cursor, uint8_t encoding)
{
	if (encoding == DW_EH_PE_omit)
		return 0;

	const uint64_t base = (encoding & BASE_BITS) == DW_EH_PE_pcrel ? cursor->address : 0;
	const uint64_t number = read_number(cursor, encoding & FORMAT_BITS);

	return number ? base + number : 0;
}

/* How the entries that share one common entry (CIE) are written. */
struct frame_format {
	Dwarf_Off offset;
	bool is_known, has_extras;
	uint8_t code, handlers; /* encodings */
};

static struct frame_format read_format(const unsigned char *ident, Elf_Data *data, Dwarf_Off offset)
{
	struct frame_format format = {offset, .code = DW_EH_PE_absptr, .handlers = DW_EH_PE_omit};
	Dwarf_CFI_Entry entry;

	if (offset >= data->d_size ||
	    dwarf_next_cfi(ident, data, true, offset, &(Dwarf_Off){0}, &entry) ||
	    !dwarf_cfi_cie_p(&entry))
		return format;

	const Dwarf_CIE *common = &entry.cie;

	format.has_extras = *common->augmentation == 'z';
	format.is_known = format.has_extras || !*common->augmentation;
	if (!format.has_extras)
		return format;

	struct frame_cursor cursor = {common->augmentation_data,
				      .end = common->initial_instructions};

	for (const char *letter = common->augmentation; *letter; letter++) {
		if (*letter == 'R')
			format.code = read_byte(&cursor);
		else if (*letter == 'L')
			format.handlers = read_byte(&cursor);
		else if (*letter == 'P')
			read_pointer(&cursor, read_byte(&cursor));
	}
	return format;
}

static struct frame_span read_entry(const struct frame_format *format, struct frame_cursor *cursor)
{
	struct frame_span entry = {.start = read_pointer(cursor, format->code)};

	entry.end = entry.start + read_number(cursor, format->code & FORMAT_BITS);
	if (format->has_extras) {
		uint64_t size = read_number(cursor, DW_EH_PE_uleb128);
		struct frame_cursor extras = *cursor;

		entry.handlers = size ? read_pointer(&extras, format->handlers) : 0;
		for (; size && cursor->at < cursor->end; size--)
			read_byte(cursor);
	}

	const uint8_t first = read_byte(cursor);

	entry.has_frame = (first >= DW_CFA_def_cfa && first <= DW_CFA_def_cfa_expression) ||
			  first == DW_CFA_expression || (first & 0xc0) == DW_CFA_offset;
	return entry;
}

static int compare_entries(const void *left, const void *right)
{
	const struct frame_span *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

struct frame_spans frames_read(struct code_image *image)
{
	const unsigned char *ident = (unsigned char *)elf_getident(image->module->elf, NULL);
	struct frame_format format = {.offset = UINT64_MAX};
	struct frame_spans entries = {0};
	uint64_t previous = 0;
	Dwarf_CFI_Entry each;
	GElf_Shdr header;

	if (!module_section(image->module, ".eh_frame", &header))
		return entries;

	const uint8_t *bytes = image_bytes(image, header.sh_addr, header.sh_size);
	Elf_Data data = {(void *)bytes, .d_size = header.sh_size};

	for (Dwarf_Off at = 0, next = 0;
	     bytes && !dwarf_next_cfi(ident, &data, true, at, &next, &each); at = next) {
		if (dwarf_cfi_cie_p(&each))
			continue;
		if (each.fde.CIE_pointer != format.offset)
			format = read_format(ident, &data, each.fde.CIE_pointer);

		struct frame_cursor cursor = {each.fde.start, each.fde.end,
					      header.sh_addr + (uint64_t)(each.fde.start - bytes)};
		struct frame_span entry = read_entry(&format, &cursor);

		entry.previous = previous;
		previous = entry.start;
		if (format.is_known && entry.start < entry.end)
			vec_push(&entries, entry);
	}
	vec_sort(&entries, compare_entries);
	return entries;
}

static struct frame_cursor cursor_at(struct code_image *image, uint64_t address, uint64_t size)
{
	const uint8_t *bytes = image_bytes(image, address, size);

	return (struct frame_cursor){bytes, bytes ? bytes + size : NULL, address};
}

void frames_add_pads(struct code_image *image, const struct frame_span *entry,
		     struct addresses *pads)
{
	struct frame_cursor cursor = cursor_at(image, entry->handlers, 1);

	if (!entry->handlers || !cursor.at)
		return;
	cursor.end = cursor.at + LONGEST_HEADER;

	const uint64_t base = read_pointer(&cursor, read_byte(&cursor)) ?: entry->start;

	if (read_byte(&cursor) != DW_EH_PE_omit) /* it has a table of types */
		read_number(&cursor, DW_EH_PE_uleb128);

	const uint8_t encoding = read_byte(&cursor) & FORMAT_BITS;
	const uint64_t size = read_number(&cursor, DW_EH_PE_uleb128);

	cursor = cursor_at(image, cursor.address, size);
	for (uint64_t covered = 0; cursor.at != cursor.end;) {
		const uint64_t start = read_number(&cursor, encoding);
		const uint64_t length = read_number(&cursor, encoding);
		const uint64_t pad = read_number(&cursor, encoding);

		/* clang lets the table of a function's first part run on into the next part's. */
		if (start < covered || start + length > entry->end - entry->start)
			return;
		covered = start + length;
		read_number(&cursor, DW_EH_PE_uleb128);
		if (pad)
			vec_push(pads, base + pad);
	}
}
