/* Any ELF file is safe to search for Go's table, and any address to look up in it. */
#include "tests/support/fuzz.h"

#include "symbol/go.h"

#include <string.h>

enum {
	TEXT = 0x1000, /* where the seeds' code lies */
	TEXT_SIZE = 0x60,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped(freep) char *copy = xmemdup(data, size);

	elf_version(EV_CURRENT);

	Elf *elf = elf_memory(copy, size);
	struct go_table *table = elf ? go_read(elf) : NULL;

	for (uint64_t address = TEXT; address < TEXT + TEXT_SIZE; address += 4) {
		const struct module_function function = go_function(table, address);
		struct source_frame sources[4];
		const size_t count = go_lines(table, address, sources, ARRAY_LEN(sources));
		struct go_frame frame;

		if (function.start > address || (function.name && !*function.name) ||
		    (go_frame(table, address, &frame) && frame.size > INT32_MAX))
			abort();
		for (size_t i = 0; i < count; i++) {
			if (sources[i].file && strlen(sources[i].file) >= size)
				abort();
		}
	}
	go_free(table);
	elf_end(elf);
	return 0;
}
