/*
 * One ELF file as it is loaded: its bytes, its symbols, and what the dynamic linker does to it.
 * Each part is read when it is first needed. Addresses are the file's own.
 */
#pragma once

#include "unwind/binary.h"

struct image_segment {
	uint64_t start, size, offset;
	bool is_writable;
	uint8_t *bytes;
	bool *is_read; /* for each chunk of those */
};

/* A word of the GOT that gets a function's address. */
struct image_slot {
	uint64_t address;
	const char *name; /* or NULL, if the resolver chooses it */
	uint64_t resolver;
};

struct image_symbol {
	const char *name; /* it may end in a version, after an @ */
	uint64_t address, size;
	uint8_t local_entry; /* on POWER, how far in the module's own calls enter */
	bool is_indirect;
};

struct image_symbols {
	VEC(struct image_symbol);
};

struct code_image {
	struct module *module;
	const char *flaw; /* why none of its code can be followed, or NULL */
	const struct unwind_arch *arch;
	bool is_x86, is_movable;
	uint64_t entry;
	struct {
		VEC(struct image_segment);
	} segments;
	struct ranges code; /* its sections of code. The value is 1 for those of the PLT. */
	uint64_t code_start, code_end;

	struct binaries binaries;
	struct binary *binary;
	struct image_symbols exports; /* in the order of their names */
	struct {
		VEC(struct image_slot);
	} slots;
	bool has_exports, is_relocated;
};

/* The module is open. */
void image_init(struct code_image *image, struct module *module);
void image_free(struct code_image *image);

/*
 * That many bytes, or NULL if the file does not have them all. 2 * INSTRUCTION_LONGEST more can be
 * read. They last as long as the image.
 */
const uint8_t *image_bytes(struct code_image *image, uint64_t address, uint64_t size);

/* The target of an entry in a table of 32-bit distances from `base`, or UINT64_MAX. */
uint64_t image_offset_target(struct code_image *image, uint64_t entry, uint64_t base);
/* Assembly, such as GMP's, may leave the first entry 0 if it has no such case. */
uint64_t image_first_entry(struct code_image *image, uint64_t table);

/* It is invalid if the file does not have it, and its length is never 0. */
struct decoded image_instruction(struct code_image *image, uint64_t address);

/* What the call frame information says there, or NULL. It lasts as long as the image. */
const struct cfi_rule *image_rule(struct code_image *image, uint64_t address);
/* Whether it says that the stack pointer is not where a call leaves it. */
bool image_has_frame(struct code_image *image, uint64_t address);

/* Every symbol of code. The caller frees the vector. */
struct image_symbols image_symbols(const struct code_image *image);
/* Whether the symbol has one of the names, which end with NULL. */
bool image_symbol_is(const struct image_symbol *symbol, const char *const *names);

/* Each version of a name that it exports. The vector is the image's. */
struct image_symbols image_exports(struct code_image *image, const char *name);

/* Puts the file's own addresses into its data, as the dynamic linker would with no bias. */
void image_relocate(struct code_image *image);
const struct image_slot *image_slot(struct code_image *image, uint64_t address);
