#include "launch/sections.h"

#include "base/text.h"
#include "base/untrusted.h"

#include <unistd.h>

static struct bytes read_part(const struct sections *sections, uint64_t offset, uint64_t size)
{
	const bool fits = offset <= sections->file_size && size <= sections->file_size - offset;
	struct bytes part = {.at = xcalloc(fits ? size + 1 : 1, 1)};

	if (fits && pread(sections->fd, part.at, size, (off_t)offset) == (ssize_t)size)
		part.len = size;
	return part;
}

void sections_open(struct sections *sections, const char *path)
{
	struct stat file = {0};
	Elf64_Ehdr header;

	*sections = (struct sections){.fd = untrusted_open(NULL, path, &file)};
	if (sections->fd < 0 || read(sections->fd, &header, sizeof(header)) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
		return;
	sections->file_size = (uint64_t)file.st_size;
	sections->header = header;

	const struct bytes table =
		read_part(sections, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));

	sections->at = (void *)table.at;
	sections->len = table.len / sizeof(Elf64_Shdr);
}

void sections_close(struct sections *sections)
{
	closep(&sections->fd);
	free(take(sections->at));
}

struct bytes sections_read(const struct sections *sections, size_t index)
{
	const Elf64_Shdr section = index < sections->len ? sections->at[index] : (Elf64_Shdr){0};

	return read_part(sections, section.sh_offset, section.sh_size);
}

const char *sections_string(const struct bytes *strings, uint64_t offset)
{
	return offset < strings->len ? strings->at + offset : "";
}

bool sections_have(const struct sections *sections, const char *name)
{
	scoped(bytes_free) struct bytes names =
		sections_read(sections, sections->header.e_shstrndx);

	for (size_t i = 0; i < sections->len; i++) {
		if (text_equal(sections_string(&names, sections->at[i].sh_name), name))
			return true;
	}
	return false;
}

bool sections_export(const char *path, const char *symbol)
{
	scoped(sections_close) struct sections sections;

	sections_open(&sections, path);
	for (size_t i = 0; i < sections.len; i++) {
		if (sections.at[i].sh_type != SHT_DYNSYM)
			continue;

		scoped(bytes_free) struct bytes table = sections_read(&sections, i),
						names = sections_read(&sections,
								      sections.at[i].sh_link);
		const Elf64_Sym *symbols = (void *)table.at;

		for (size_t j = 0; j < table.len / sizeof(*symbols); j++) {
			if (symbols[j].st_shndx != SHN_UNDEF &&
			    text_equal(sections_string(&names, symbols[j].st_name), symbol))
				return true;
		}
	}
	return false;
}
