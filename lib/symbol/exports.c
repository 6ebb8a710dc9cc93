#include "symbol/exports.h"

#include "base/text.h"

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
