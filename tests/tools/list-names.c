/*
 * list-names FILE STEP: what each STEP-th byte of the file's code is called, as "ADDRESS NAME",
 * with
 * "?" for none. Lines follow as "FUNCTION:LINE", the innermost first, and then Go's frame size and
 * flags, as "frame=24,top".
 */
#include "base/number.h"
#include "symbol/go.h"

#include <inttypes.h>

static void print_address(struct module *module, struct lines *lines, uint64_t address)
{
	struct source_frame sources[16];
	struct go_frame frame;

	printf("%" PRIx64 " %s", address, module_function(module, address).name ?: "?");

	const size_t count = lines ? lines_find(lines, address, sources, ARRAY_LEN(sources)) : 0;

	for (size_t i = 0; i < count; i++)
		printf(" %s:%" PRIu32, sources[i].function ?: "?", sources[i].line);
	if (go_frame(module_go(module), address, &frame))
		printf(" frame=%" PRIu32 "%s%s", frame.size, frame.is_top ? ",top" : "",
		       frame.writes_sp ? ",sp" : "");
	putchar('\n');
}

int main(int argc, char **argv)
{
	uint64_t step = 0;
	GElf_Shdr header;

	if (argc != 3 || !number_parse(argv[2], &step) || !step)
		return 2;

	scoped(module_freep) struct module *module =
		module_new(argv[1], "", module_stamp(argv[1], (struct module_user){0}, 0));

	if (!module_open(module))
		return 1;

	scoped(lines_freep) struct lines *lines = lines_new(module);

	for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));) {
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
			continue;
		for (uint64_t at = 0; at < header.sh_size; at += step)
			print_address(module, lines, header.sh_addr + at);
	}
	return 0;
}
