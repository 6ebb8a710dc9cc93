/* What a file asks of the dynamic linker, learnt without running any of its code. */
#pragma once

#include <libelf.h>

enum symbol_use {
	SYMBOL_ABSENT, /* or the file is no readable ELF file */
	SYMBOL_IMPORTED,
	SYMBOL_EXPORTED,
};

enum symbol_use symbols_find(const char *path, const char *name);
/* The same in one table of an open file, whose strings are in section `names`. */
enum symbol_use symbols_find_in(Elf *elf, Elf_Scn *section, size_t names, const char *name);
