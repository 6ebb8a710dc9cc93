#include "symbol/exports.h"

#include "base/text.h"
#include "symbol/guard.h"

#include <string.h>

struct module_export module_export(const struct module *module, const char *name)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
			continue;

		/* Nearly always the name is not there, which one search of the names shows. */
		const Elf_Data *names = elf_getdata(elf_getscn(module->elf, header.sh_link), NULL);

		if (!names || !names->d_buf ||
		    !memmem(names->d_buf, names->d_size, name, strlen(name)))
			break;

		Elf_Data *symbols = elf_getdata(section, NULL);

		for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
			if (symbol.st_shndx != SHN_UNDEF &&
			    text_equal(elf_strptr(module->elf, header.sh_link, symbol.st_name)
					       ?: "",
				       name))
				return (struct module_export){symbol.st_value, symbol.st_size};
		}
	}
	return (struct module_export){0};
}

/* Where the frame starts, as a hash of that rule; 0 if there is none. */
static uint64_t frame_base(struct module *module, uint64_t address)
{
	GUARD_LIBDW(module);
	Dwarf_Addr bias = 0;
	Dwarf_CFI *cfi = dwfl_module_eh_cfi(module->handle, &bias);
	scoped(freep) Dwarf_Frame *frame = NULL;
	Dwarf_Op *ops = NULL;
	size_t count = 0;

	if (!cfi || dwarf_cfi_addrframe(cfi, address - bias, &frame) ||
	    dwarf_frame_cfa(frame, &ops, &count) || !count)
		return 0;
	return (ops->number2 << 16) + (ops->number << 8) + ops->atom;
}

/* Its unwind entry follows the function's, and unlike a function's it starts with a frame. */
struct module_export module_cold_part(struct module *module, uint64_t function)
{
	struct {
		uint32_t length, common_entry;
		int32_t start; /* from this field's own address */
		uint32_t size;
	} entry;
	GElf_Shdr header;
	const Elf_Data *table =
		module_section(module, ".eh_frame", &header) && header.sh_type != SHT_NOBITS
			? elf_getdata_rawchunk(module->elf, (int64_t)header.sh_offset,
					       header.sh_size, ELF_T_BYTE)
			: NULL;
	bool follows = false;

	for (size_t at = 0; table && at + sizeof(entry) <= table->d_size;
	     at += sizeof(entry.length) + entry.length) {
		memcpy(&entry, (const char *)table->d_buf + at, sizeof(entry));

		const uint64_t start = header.sh_addr + at + offsetof(__typeof__(entry), start) +
				       (uint64_t)(int64_t)entry.start;

		if (!entry.common_entry)
			continue;
		if (follows && frame_base(module, start) != frame_base(module, function))
			return (struct module_export){start, entry.size};
		if (follows)
			break;
		follows = start == function;
	}
	return (struct module_export){0};
}
