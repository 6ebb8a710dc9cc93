#include "launch/pauses.h"

#include "agent/preload.h"
#include "base/mem.h"
#include "base/text.h"
#include "base/untrusted.h"
#include "launch/closure.h"
#include "launch/symbols.h"

#include <gelf.h>

#define MARK ".pmutool.pause" /* see pmutool.h */

/* The first release's header left no mark, but imports a symbol. */
static bool pauses(const char *path, Elf *elf, void *arg)
{
	GElf_Shdr header;
	size_t titles = 0;

	(void)path, (void)arg;
	elf_getshdrstrndx(elf, &titles);
	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		if (text_equal(elf_strptr(elf, titles, header.sh_name) ?: "", MARK) ||
		    (header.sh_type == SHT_DYNSYM &&
		     symbols_find_in(elf, section, header.sh_link, AGENT_PAUSE) == SYMBOL_IMPORTED))
			return true;
	}
	return false;
}

bool pauses_in_file(const char *path)
{
	scoped(closep) int fd = untrusted_open(NULL, path, &(struct stat){0});

	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	const bool found = pauses(path, elf, NULL);

	elf_end(elf);
	return found;
}

bool pauses_in_command(char *const *words)
{
	return closure_search(&(struct closure){.visit = pauses}, words);
}
