#include "launch/symbols.h"

#include "base/mem.h"
#include "base/text.h"
#include "base/untrusted.h"

#include <gelf.h>

enum symbol_use symbols_find_in(Elf *elf, Elf_Scn *section, size_t names, const char *name)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		if (text_equal(elf_strptr(elf, names, symbol.st_name) ?: "", name))
			return symbol.st_shndx == SHN_UNDEF ? SYMBOL_IMPORTED : SYMBOL_EXPORTED;
	}
	return SYMBOL_ABSENT;
}

enum symbol_use symbols_find(const char *path, const char *name)
{
	scoped(closep) int fd = untrusted_open(NULL, path, &(struct stat){0});
	enum symbol_use use = SYMBOL_ABSENT;
	GElf_Shdr header;

	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_DYNSYM)
			use = symbols_find_in(elf, section, header.sh_link, name);
	}
	elf_end(elf);
	return use;
}
