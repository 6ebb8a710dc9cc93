/*
 * The sections of a program that is about to run, learnt without running any of its code. Every
 * `stat` looks at them, and loading libelf for that would add a tenth to its time. So this reads
 * them itself, and only in the 64-bit files that can load the agent.
 */
#pragma once

#include "base/file.h"

#include <elf.h>

/* A file that is missing, or is no such ELF file, has no sections and a zeroed header. */
struct sections {
	int fd;
	uint64_t file_size;
	Elf64_Ehdr header;
	Elf64_Shdr *at;
	size_t len;
};

void sections_open(struct sections *sections, const char *path);
void sections_close(struct sections *sections);

/* One section's bytes and then a NUL, or just the NUL if it cannot be read. The caller frees it. */
struct bytes sections_read(const struct sections *sections, size_t index);

/* The string at an offset in a section of strings, or "". */
const char *sections_string(const struct bytes *strings, uint64_t offset);

bool sections_have(const struct sections *sections, const char *name);

/* Whether the file offers that symbol to the dynamic linker. */
bool sections_export(const char *path, const char *symbol);
