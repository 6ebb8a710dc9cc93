/* The table of a Go program with one function, as releases that need not be installed lay it out.
 */
#include "tests/support/unit.h"

#include "symbol/go.h"

#include <string.h>

enum {
	BASE = 0x500000, /* where the whole file is loaded */
	TEXT = 0x401000,
	SECOND_TEXT = 0x480000, /* has the code from offset 0x100 on */
};

struct go_file {
	Elf64_Ehdr elf;
	Elf64_Shdr sections[4];
	char section_names[24];
	uint64_t moduledata[48];

	uint64_t header[9];
	char names[16];
	uint32_t units[1];
	char files[8];
	uint8_t values[12];
	uint32_t records[3 + 11 + 3 + 4];
	uint32_t calls[4];
	uint64_t texts[6];
};

#define OFFSET(member) offsetof(struct go_file, member)
#define IN_TABLE(member) (OFFSET(member) - OFFSET(header))
#define SECTION(name, start, end) \
	{ \
		name, SHT_PROGBITS, SHF_ALLOC, BASE + (start), start, (end) - (start) \
	}

/* The first 16 bytes of outer() are its line 7, and the next 16 are line 3 of inner(). */
static const struct go_file program = {
	.elf = {{ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
		.e_version = EV_CURRENT,
		.e_shoff = OFFSET(sections),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = 4,
		.e_shstrndx = 1},
	.sections = {{0},
		     {0, SHT_STRTAB, .sh_offset = OFFSET(section_names), .sh_size = 24},
		     SECTION(1, OFFSET(moduledata), OFFSET(header)),
		     SECTION(12, OFFSET(header), sizeof(struct go_file))},
	.section_names = "\0.go.module\0.gopclntab",
	.moduledata = {BASE + OFFSET(header), BASE + OFFSET(names), 16, 16, [22] = TEXT},
	.header = {0x08010000fffffff1, 1, 1, 0, IN_TABLE(names), IN_TABLE(units), IN_TABLE(files),
		   IN_TABLE(values), IN_TABLE(records)},
	.names = "outer\0inner",
	.files = "a.go",
	/* At 1 the files, at 3 the lines, and at 7 the inlined calls. */
	.values = {0, 2, 32, 16, 16, 7, 16, 0, 16, 2, 16},
	/* clang-format off */
	.records = {0x100, 12, 0x120,
		    0x100, 0, 0, 0, 0, 1, 3, 3, 0, 0, 4 << 24, /* runtime._func */
		    0, 0, 7,                                   /* its pcdata */
		    ~0U, ~0U, ~0U, 0},                         /* its funcdata */
	/* clang-format on */
	.calls = {0, sizeof("outer")},
	.texts = {0, 0x100, TEXT, 0x100, 0x120, SECOND_TEXT},
};

/* The arguments are the words of runtime.moduledata that hold gofunc and textsectmap. */
static void assert_is_read(size_t funcdata, size_t texts)
{
	struct go_file file = program;
	struct source_frame frames[4];

	file.moduledata[funcdata] = BASE + OFFSET(calls);
	memcpy(&file.moduledata[texts], (const uint64_t[]){BASE + OFFSET(texts), 2, 2}, 24);
	elf_version(EV_CURRENT);

	Elf *elf = elf_memory((char *)&file, sizeof(file));
	struct go_table *table = go_read(elf);

	assert_non_null(table);
	assert_int_equal(go_lines(table, SECOND_TEXT + 20, frames, ARRAY_LEN(frames)), 2);
	assert_string_equal(frames[0].function, "inner");
	assert_int_equal(frames[0].line, 3);
	assert_string_equal(frames[1].function, "outer");
	assert_int_equal(frames[1].line, 7);
	go_free(table);
	elf_end(elf);
}

TEST(go_1_20_has_inlined_calls_in_a_second_section)
{
	assert_is_read(40, 41);
}

TEST(go_1_26_moves_the_list_of_sections)
{
	assert_is_read(40, 42);
}

TEST(go_1_27_moves_the_funcdata_too)
{
	assert_is_read(43, 45);
}

RUN_TESTS(cmocka_unit_test(go_1_20_has_inlined_calls_in_a_second_section),
	  cmocka_unit_test(go_1_26_moves_the_list_of_sections),
	  cmocka_unit_test(go_1_27_moves_the_funcdata_too))
