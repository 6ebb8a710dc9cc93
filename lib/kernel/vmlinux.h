/* The running kernel's ELF file: its symbols, and the types in its DWARF. */
#pragma once

#include "base/elfutils.h"

#include "kernel/kallsyms.h"

/* A zeroed one is closed. */
struct vmlinux {
	const char *path; /* borrowed */
	Elf *elf;
	Dwarf *dwarf; /* NULL until a type is asked for, or if there is none */
	int fd;
};

/* In hex. The caller frees it. */
struct error *vmlinux_running_build_id(char **id);

/* Refuses a file whose build ID is not the running kernel's. Close it even after a failure. */
struct error *vmlinux_open(struct vmlinux *vmlinux, const char *path);
void vmlinux_close(struct vmlinux *vmlinux);

/* At the addresses that they were linked for. The names last until the file is closed. */
struct error *vmlinux_symbols(const struct vmlinux *vmlinux, struct kernel_symbols *symbols);

enum value_kind {
	VALUE_UNKNOWN,
	VALUE_SIGNED,
	VALUE_UNSIGNED,
	VALUE_POINTER
};

/* A variable, or a part of one. */
struct vmlinux_field {
	uint64_t offset, size;
	enum value_kind kind;
};

/* Describes a symbol of this file; `members` is "" or a path such as ".cfs.load". */
struct error *vmlinux_field(struct vmlinux *vmlinux, const struct kernel_symbol *symbol,
			    const char *members, struct vmlinux_field *field);
