#include "symbol/discarded.h"

#include "base/saturate.h"
#include "symbol/module.h"

#include <dwarf.h>
#include <string.h>
#include <sys/param.h>

struct dwarf_section {
	uint8_t *bytes;
	size_t size;
};

/* libdw has expanded it by now. An older way to compress a section also changes its name. */
static struct dwarf_section find_section(Dwarf *dwarf, const char *name, const char *compressed)
{
	Elf *elf = dwarf_getelf(dwarf);
	GElf_Shdr header;
	const Elf_Data *data = elf_getdata(module_elf_section(elf, name, &header)
						   ?: module_elf_section(elf, compressed, &header),
					   NULL);

	return data && data->d_buf && gelf_getclass(elf) == ELFCLASS64
		       ? (struct dwarf_section){data->d_buf, data->d_size}
		       : (struct dwarf_section){0};
}

/* 0 past the end. */
static uint64_t number_at(struct dwarf_section section, uint64_t offset, size_t size)
{
	uint64_t value = 0;

	if (excess(section.size, offset) >= size)
		memcpy(&value, section.bytes + offset, size);
	return value;
}

/* Sets the top bit of the address that ends at that offset. */
static void move_address(struct dwarf_section section, uint64_t end)
{
	section.bytes[end - 1] = 0x80;
}

/*
 * A table starts with its length, its version, from DWARF 5 two more bytes, and the length of the
 * rest of its header. Nothing else in the program that follows has eight zeros in a row.
 */
void discarded_move_lines(Dwarf *dwarf, Dwarf_Die *unit)
{
	static const uint8_t set_address_0[3 + 8] = {0, 1 + 8, DW_LNE_set_address};
	const struct dwarf_section section = find_section(dwarf, ".debug_line", ".zdebug_line");
	Dwarf_Word table = 0;

	if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &(Dwarf_Attribute){0}), &table) ||
	    table >= section.size)
		return;

	const uint64_t end = MIN(table + 4 + number_at(section, table, 4), section.size);
	const uint64_t length_at = table + (number_at(section, table + 4, 2) >= 5 ? 8 : 6);

	for (uint64_t at = length_at + 4 + number_at(section, length_at, 4); at < end;) {
		const uint8_t *found =
			memmem(section.bytes + at, end - at, set_address_0, sizeof(set_address_0));

		if (!found)
			break;
		at = (uint64_t)(found - section.bytes) + sizeof(set_address_0);
		move_address(section, at);
	}
}

/* An entry starts with its length and the offset of its CIE. A function's then has its address. */
void discarded_move_frames(Dwarf *dwarf)
{
	const struct dwarf_section section = find_section(dwarf, ".debug_frame", ".zdebug_frame");

	for (uint64_t at = 0; at + 16 <= section.size; at += 4 + number_at(section, at, 4)) {
		if (number_at(section, at, 4) >= 12 &&
		    number_at(section, at + 4, 4) != DW_CIE_ID_32 && !number_at(section, at + 8, 8))
			move_address(section, at + 16);
	}
}
