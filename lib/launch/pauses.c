#include "launch/pauses.h"

#include "agent/preload.h"
#include "base/intern.h"
#include "base/text.h"
#include "base/untrusted.h"
#include "launch/symbols.h"

#include <gelf.h>
#include <libgen.h>
#include <limits.h>
#include <unistd.h>

#define MARK ".pmutool.pause" /* see pmutool.h */

enum {
	MOST_WORDS = 32, /* a command may name thousands of files */
	MOST_FILES = 256,
};

struct elf_needs {
	bool pauses;
	struct strings libraries, folders;
};

static void elf_needs_free(struct elf_needs *needs)
{
	strings_free(&needs->libraries);
	strings_free(&needs->folders);
}

static void read_dynamic(Elf *elf, Elf_Scn *section, size_t names, struct elf_needs *needs)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
		const char *text = elf_strptr(elf, names, entry.d_un.d_val);

		if (text && entry.d_tag == DT_NEEDED)
			strings_add(&needs->libraries, "%s", text);
		else if (text && (entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH))
			strings_split(&needs->folders, text, ":");
	}
}

/* The first release's header left no mark, but imports a symbol. */
static struct elf_needs read_needs(const char *path)
{
	scoped(closep) int fd = untrusted_open(NULL, path, &(struct stat){0});
	struct elf_needs needs = {0};
	GElf_Shdr header;
	size_t titles = 0;

	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

	elf_getshdrstrndx(elf, &titles);
	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		needs.pauses |= text_equal(elf_strptr(elf, titles, header.sh_name) ?: "", MARK);
		if (header.sh_type == SHT_DYNAMIC)
			read_dynamic(elf, section, header.sh_link, &needs);
		if (header.sh_type == SHT_DYNSYM)
			needs.pauses |= symbols_find_in(elf, section, header.sh_link,
							AGENT_PAUSE) == SYMBOL_IMPORTED;
	}
	elf_end(elf);
	return needs;
}

bool pauses_in_file(const char *path)
{
	scoped(elf_needs_free) struct elf_needs needs = read_needs(path);

	return needs.pauses;
}

static void add_library(struct intern *files, const char *user, const char *library,
			const struct strings *folders)
{
	if (strchr(library, '/')) {
		intern_add_text(files, library);
		return;
	}
	vec_each(folder, folders) {
		const char *rest =
			text_after(*folder, "$ORIGIN") ?: text_after(*folder, "${ORIGIN}");
		scoped(freep) char *real = rest ? realpath(user, NULL) : NULL;
		scoped(freep) char *path =
			xasprintf("%s%s/%s", real ? dirname(real) : "", rest ?: *folder, library);

		if (access(path, R_OK) == 0) {
			intern_add_text(files, path);
			return;
		}
	}
}

bool pauses_in_command(char *const *words)
{
	scoped(intern_free) struct intern files = {0};
	char buffer[PATH_MAX];

	for (size_t i = 0; words[i] && i < MOST_WORDS; i++) {
		const char *program = *words[i] == '-' ? "" : preload_search(words[i], buffer);

		if (access(program, X_OK) == 0)
			intern_add_text(&files, program);
	}
	for (size_t i = 0; i < files.keys.len && i < MOST_FILES; i++) {
		const char *path = files.keys.at[i].bytes;
		scoped(elf_needs_free) struct elf_needs needs = read_needs(path);

		if (needs.pauses)
			return true;
		if (getenv("LD_LIBRARY_PATH"))
			strings_split(&needs.folders, getenv("LD_LIBRARY_PATH"), ":");
		vec_each(library, &needs.libraries)
			add_library(&files, path, *library, &needs.folders);
	}
	return false;
}
