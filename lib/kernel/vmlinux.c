#include "kernel/vmlinux.h"

#include "base/elfutils.h"
#include "base/sysroot.h"
#include "base/untrusted.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
	MAX_NOTES_BYTES = 64 << 10,
	MAX_ID_BYTES = 64,
};

static const char where_to_find[] = "give the unstripped vmlinux of the running kernel; on Debian "
				    "it is /usr/lib/debug/boot/vmlinux-$(uname -r), from the "
				    "package linux-image-$(uname -r)-dbg";

static char *id_text(const void *id, size_t size)
{
	char text[2 * MAX_ID_BYTES + 1] = "";

	for (size_t i = 0; i < size && i < MAX_ID_BYTES; i++)
		snprintf(&text[2 * i], 3, "%02x", ((const unsigned char *)id)[i]);
	return xstrdup(text);
}

static size_t padded(uint32_t size)
{
	return ((size_t)size + 3) & ~(size_t)3;
}

/* These notes are in no ELF file, so libelf cannot walk them. */
static char *id_in_notes(const struct bytes *notes)
{
	GElf_Nhdr note;

	for (size_t at = 0; at + sizeof(note) <= notes->len;) {
		memcpy(&note, notes->at + at, sizeof(note));

		const size_t name = at + sizeof(note), id = name + padded(note.n_namesz);

		if (id + note.n_descsz > notes->len)
			break;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    memcmp(notes->at + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0)
			return id_text(notes->at + id, note.n_descsz);
		at = id + padded(note.n_descsz);
	}
	return NULL;
}

struct error *vmlinux_running_build_id(char **id)
{
	scoped(freep) char *path = sysroot_path("/sys/kernel/notes");
	scoped(bytes_free) struct bytes notes = {0};

	TRY(sysroot_optional(file_read(path, MAX_NOTES_BYTES, &notes)));
	*id = id_in_notes(&notes);
	if (*id)
		return NULL;
	return error_hint(
		error_new(ERROR_UNSUPPORTED, "%s gives no build ID to check a vmlinux by", path),
		"mount sysfs, or leave --vmlinux out");
}

static struct error *check_build_id(const struct vmlinux *vmlinux)
{
	scoped(freep) char *running = NULL;
	const void *bytes = NULL;
	const ssize_t size = dwelf_elf_gnu_build_id(vmlinux->elf, &bytes);
	scoped(freep) char *own = size > 0 ? id_text(bytes, (size_t)size) : xstrdup("missing");

	TRY(vmlinux_running_build_id(&running));
	if (running && strcmp(own, running) == 0)
		return NULL;
	return error_hint(error_new(ERROR_INPUT,
				    "%s is not the running kernel: its build ID is %s, not %s",
				    vmlinux->path, own, running),
			  "%s", where_to_find);
}

struct error *vmlinux_open(struct vmlinux *vmlinux, const char *path)
{
	*vmlinux = (struct vmlinux){path, .fd = untrusted_open(NULL, path, &(struct stat){0})};
	if (vmlinux->fd < 0)
		return error_hint(untrusted_error(errno, NULL, path), "%s", where_to_find);
	elf_version(EV_CURRENT);
	vmlinux->elf = elf_begin(vmlinux->fd, ELF_C_READ_MMAP, NULL);
	if (elf_kind(vmlinux->elf) != ELF_K_ELF)
		return error_hint(error_new(ERROR_INPUT, "%s is not an ELF file", path), "%s",
				  where_to_find);
	return check_build_id(vmlinux);
}

void vmlinux_close(struct vmlinux *vmlinux)
{
	if (!vmlinux->path)
		return;
	dwarf_end(vmlinux->dwarf);
	elf_end(vmlinux->elf);
	closep(&vmlinux->fd);
	*vmlinux = (struct vmlinux){0};
}

static void add_symbols(Elf *elf, Elf_Data *table, size_t names, struct kernel_symbols *symbols)
{
	GElf_Sym entry;

	for (int i = 0; i < KALLSYMS_MAX_SYMBOLS && gelf_getsym(table, i, &entry); i++) {
		const char *name = elf_strptr(elf, names, entry.st_name);

		if (name && *name && entry.st_shndx != SHN_UNDEF &&
		    GELF_ST_TYPE(entry.st_info) != STT_FILE)
			vec_push(symbols, {name, entry.st_value, entry.st_size, false});
	}
}

struct error *vmlinux_symbols(const struct vmlinux *vmlinux, struct kernel_symbols *symbols)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(vmlinux->elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
			continue;
		if (header.sh_size / sizeof(Elf64_Sym) > KALLSYMS_MAX_SYMBOLS)
			return error_hint(error_new(ERROR_LIMIT, "%s has more than %d symbols",
						    vmlinux->path, KALLSYMS_MAX_SYMBOLS),
					  "%s", where_to_find);
		add_symbols(vmlinux->elf, elf_getdata(section, NULL), header.sh_link, symbols);
	}
	if (symbols->len)
		return NULL;
	return error_hint(
		error_new(ERROR_INPUT, "%s has been stripped of its symbols", vmlinux->path), "%s",
		where_to_find);
}
