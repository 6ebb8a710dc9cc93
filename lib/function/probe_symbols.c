#include "function/probe_symbols.h"

#include "arch/probe.h"
#include "base/file.h"
#include "symbol/exports.h"
#include "symbol/guard.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/uio.h>

static bool read_memory(pid_t tid, uint64_t address, void *to, size_t size)
{
	return process_vm_readv(tid, &(struct iovec){to, size}, 1,
				&(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

uint64_t probe_find_function(struct module *module, const char *name)
{
	GUARD_LIBDW(module);
	const int count = module_count_symbols(module);
	GElf_Sym symbol;

	for (int i = 1; i < count; i++) {
		const char *found = module_symbol(module, i, &symbol);

		if (found && symbol.st_shndx != SHN_UNDEF &&
		    GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
		    strncmp(found, name, strlen(name)) == 0 && strchr("@", found[strlen(name)]))
			return symbol.st_value + PROBE_LOCAL_ENTRY(symbol.st_other);
	}
	return 0;
}

static Elf_Data *next_section(const struct module *module, Elf_Scn **section, GElf_Shdr *header,
			      uint32_t type)
{
	while ((*section = elf_nextscn(module->elf, *section))) {
		if (gelf_getshdr(*section, header) && header->sh_type == type)
			return elf_getdata(*section, NULL);
	}
	return NULL;
}

/* A module that calls its own IFUNC has a slot, in which the process has put the choice. */
static uint64_t chosen_in_slot(struct loaded_module loaded, pid_t tid, uint64_t resolver)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Rela slot;
	uint64_t value = 0;

	for (Elf_Data *slots; (slots = next_section(loaded.module, &section, &header, SHT_RELA));) {
		for (int i = 0; gelf_getrela(slots, i, &slot); i++) {
			if (GELF_R_TYPE(slot.r_info) == PROBE_IRELATIVE &&
			    (uint64_t)slot.r_addend == resolver &&
			    read_memory(tid, loaded.bias + slot.r_offset, &value, sizeof(value)))
				return value - loaded.bias;
		}
	}
	return UINT64_MAX;
}

static const char *export_of(const struct module *module, uint64_t resolver)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Data *symbols = next_section(module, &section, &header, SHT_DYNSYM);

	for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		if (symbol.st_value == resolver && GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
			return elf_strptr(module->elf, header.sh_link, symbol.st_name);
	}
	return NULL;
}

/* If we have loaded the very same file, as with libc and libm, it chooses the same for us. */
static uint64_t chosen_for_us(const struct module *module, uint64_t resolver)
{
	const char *name = export_of(module, resolver);
	void *address = name ? dlsym(RTLD_DEFAULT, name) : NULL;
	struct link_map *ours = NULL;
	struct stat theirs;
	Dl_info info;

	if (!address || !dladdr1(address, &info, (void **)&ours, RTLD_DL_LINKMAP) ||
	    fstat(module->fd, &theirs) || !file_is_at(ours->l_name, &theirs))
		return UINT64_MAX;
	return (uintptr_t)address - ours->l_addr;
}

uint64_t probe_find_chosen(struct loaded_module loaded, pid_t tid, uint64_t resolver)
{
	const uint64_t chosen = chosen_in_slot(loaded, tid, resolver);

	if (chosen > loaded.module->low && chosen < loaded.module->high)
		return chosen;
	return chosen_for_us(loaded.module, resolver);
}

bool probe_linker_is_busy(struct loaded_module linker, pid_t tid)
{
	const uint64_t address = module_export(linker.module, "_r_debug").address;
	struct r_debug state;

	return address && read_memory(tid, linker.bias + address, &state, sizeof(state)) &&
	       state.r_state != RT_CONSISTENT;
}
