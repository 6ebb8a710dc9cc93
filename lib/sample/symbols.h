/* What a file asks of the dynamic linker, learnt without running any of its code. */
#pragma once

enum symbol_use {
	SYMBOL_ABSENT, /* or the file is no readable ELF file */
	SYMBOL_IMPORTED,
	SYMBOL_EXPORTED,
};

enum symbol_use symbols_find(const char *path, const char *name);
