#include "agent/redirect.h"

#include <string.h>

/* What a module's dynamic section points to. */
struct dynamic_tables {
	Elf64_Sym *symbols;
	const char *names;
	const uint32_t *gnu_hash;
	struct {
		const Elf64_Rela *at;
		size_t count;
	} relocations[2]; /* of data, and of calls */
};

struct redirect_job {
	const struct dl_phdr_info *module;
	const struct redirection *list;
	size_t count;
};

static const Elf64_Phdr *find_segment(const struct dl_phdr_info *module, uint32_t type)
{
	for (size_t i = 0; i < module->dlpi_phnum; i++) {
		if (module->dlpi_phdr[i].p_type == type)
			return &module->dlpi_phdr[i];
	}
	return NULL;
}

static struct dynamic_tables tables_of(const struct dl_phdr_info *module)
{
	const Elf64_Phdr *segment = find_segment(module, PT_DYNAMIC);
	struct dynamic_tables tables = {0};

	if (!segment)
		return tables;

	/* The linker has added the base to these addresses, unless it could not write them. */
	const uintptr_t base = segment->p_flags & PF_W ? 0 : module->dlpi_addr;

	for (const Elf64_Dyn *entry = (const void *)(module->dlpi_addr + segment->p_vaddr);
	     entry->d_tag != DT_NULL; entry++) {
		void *address = (void *)(base + entry->d_un.d_ptr);

		if (entry->d_tag == DT_SYMTAB)
			tables.symbols = address;
		else if (entry->d_tag == DT_STRTAB)
			tables.names = address;
		else if (entry->d_tag == DT_GNU_HASH)
			tables.gnu_hash = address;
		else if (entry->d_tag == DT_RELA || entry->d_tag == DT_JMPREL)
			tables.relocations[entry->d_tag == DT_JMPREL].at = address;
		else if (entry->d_tag == DT_RELASZ || entry->d_tag == DT_PLTRELSZ)
			tables.relocations[entry->d_tag == DT_PLTRELSZ].count =
				entry->d_un.d_val / sizeof(Elf64_Rela);
	}
	return tables.symbols && tables.names ? tables : (struct dynamic_tables){0};
}

/* The next export of that name. A function has one symbol for each of its versions. */
static Elf64_Sym *next_export(const struct dynamic_tables *tables, const char *name,
			      const Elf64_Sym *after)
{
	const uint32_t *header = tables->gnu_hash;
	uint32_t hash = 5381;

	if (!header || !header[0])
		return NULL;
	for (const char *at = name; *at; at++)
		hash = hash * 33 + (unsigned char)*at;

	/* The header gives the number of buckets, the first hashed symbol and the filter's size. */
	const uint32_t *buckets = header + 4 + 2 * header[2], *chains = buckets + header[0];

	for (uint32_t i = buckets[hash % header[0]]; i; i = chains[i - header[1]] & 1 ? 0 : i + 1) {
		Elf64_Sym *symbol = &tables->symbols[i];

		if ((chains[i - header[1]] ^ hash) <= 1 && (!after || symbol > after) &&
		    symbol->st_shndx != SHN_UNDEF &&
		    (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC ||
		     ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT) &&
		    strcmp(tables->names + symbol->st_name, name) == 0)
			return symbol;
	}
	return NULL;
}

/* A module may be looked at twice, and what has been redirected is then no longer its own. */
static char *address_of(const struct dl_phdr_info *module, const Elf64_Sym *symbol)
{
	char *address = symbol ? (char *)(module->dlpi_addr + symbol->st_value) : NULL;

	return agent_holds((uintptr_t)address) ? NULL : address;
}

void *redirect_find(const struct dl_phdr_info *module, const char *name)
{
	const struct dynamic_tables tables = tables_of(module);

	return address_of(module, next_export(&tables, name, NULL));
}

bool redirect_imports_any(const struct dl_phdr_info *module, const char *prefix)
{
	const struct dynamic_tables tables = tables_of(module);
	const size_t len = strlen(prefix);

	for (size_t i = 0; i < 2; i++) {
		for (size_t j = 0; j < tables.relocations[i].count; j++) {
			const size_t index = ELF64_R_SYM(tables.relocations[i].at[j].r_info);

			if (index && tables.symbols[index].st_shndx == SHN_UNDEF &&
			    strncmp(tables.names + tables.symbols[index].st_name, prefix, len) == 0)
				return true;
		}
	}
	return false;
}

/* What the linker has left the address's page as. */
static int protection_of(const struct dl_phdr_info *module, const void *address)
{
	const Elf64_Phdr *relro = find_segment(module, PT_GNU_RELRO);
	const uintptr_t at = (uintptr_t)address - module->dlpi_addr;
	const uintptr_t page_mask = (uintptr_t)getpagesize() - 1;

	if (relro && at >= (relro->p_vaddr & ~page_mask) &&
	    at < ((relro->p_vaddr + relro->p_memsz) & ~page_mask))
		return PROT_READ;
	for (size_t i = 0; i < module->dlpi_phnum; i++) {
		const Elf64_Phdr *load = &module->dlpi_phdr[i];

		if (load->p_type == PT_LOAD && at - load->p_vaddr < load->p_memsz)
			return (load->p_flags & PF_R ? PROT_READ : 0) |
			       (load->p_flags & PF_W ? PROT_WRITE : 0) |
			       (load->p_flags & PF_X ? PROT_EXEC : 0);
	}
	return PROT_NONE;
}

/* Other threads may be reading the word, or running code on its page. */
static bool overwrite(const struct dl_phdr_info *module, uint64_t *word, uint64_t value)
{
	const size_t size = (size_t)getpagesize();
	void *page = (void *)((uintptr_t)word & ~(size - 1));
	const int protection = protection_of(module, word);
	const bool is_locked = !(protection & PROT_WRITE);

	if (!protection || (is_locked && mprotect(page, size, protection | PROT_WRITE)))
		return false;
	__atomic_store_n(word, value, __ATOMIC_RELEASE);
	if (is_locked)
		mprotect(page, size, protection);
	return true;
}

/* On POWER, a library's calls to itself would go that many bytes into our function. */
static bool forget_local_entry(const struct dl_phdr_info *module, Elf64_Sym *symbol)
{
#ifdef __powerpc64__
	union {
		Elf64_Sym symbol;
		uint64_t first_word;
	} copy = {*symbol};

	copy.symbol.st_other &= (unsigned char)~STO_PPC64_LOCAL_MASK;
	return overwrite(module, (uint64_t *)symbol, copy.first_word);
#else
	(void)module;
	(void)symbol;
	return true;
#endif
}

static void rebind_slot(const struct dl_phdr_info *caller, uint64_t *slot, const char *name,
			const struct redirect_job *job, const struct dynamic_tables *library)
{
	for (size_t i = 0; i < job->count; i++) {
		const Elf64_Sym *symbol = strcmp(job->list[i].name, name) == 0
						  ? next_export(library, name, NULL)
						  : NULL;
		const uintptr_t start = (uintptr_t)address_of(job->module, symbol);

		/* Anywhere in the function, for the sake of POWER's local entries. */
		if (start && *slot - start < (symbol->st_size ?: 1))
			overwrite(caller, slot, (uintptr_t)job->list[i].to);
	}
}

/* Slots that are yet to be bound, or that are bound to another copy, stay as they are. */
static int rebind(struct dl_phdr_info *caller, size_t size __attribute__((unused)), void *arg)
{
	const struct redirect_job *job = arg;
	const struct dynamic_tables tables = tables_of(caller), library = tables_of(job->module);

	for (size_t i = 0; i < 2; i++) {
		for (size_t j = 0; j < tables.relocations[i].count; j++) {
			const Elf64_Rela *relocation = &tables.relocations[i].at[j];
			const size_t index = ELF64_R_SYM(relocation->r_info);
			uint64_t *slot = (uint64_t *)(caller->dlpi_addr + relocation->r_offset);

			if (index && (uintptr_t)slot % sizeof(*slot) == 0 &&
			    protection_of(job->module, (void *)*slot) & PROT_EXEC)
				rebind_slot(caller, slot,
					    tables.names + tables.symbols[index].st_name, job,
					    &library);
		}
	}
	return 0;
}

void redirect(const struct dl_phdr_info *module, const struct redirection *list, size_t count)
{
	const struct dynamic_tables tables = tables_of(module);
	struct redirect_job job = {module, list, count};

	dl_iterate_phdr(rebind, &job);
	for (size_t i = 0; i < count; i++) {
		for (Elf64_Sym *symbol = NULL;
		     (symbol = next_export(&tables, list[i].name, symbol));) {
			if (address_of(module, symbol) && forget_local_entry(module, symbol))
				overwrite(module, &symbol->st_value,
					  (uintptr_t)list[i].to - module->dlpi_addr);
		}
	}
}

/* A library that lies where an earlier one did has taken over from it. */
size_t redirect_place(const struct dl_phdr_info *module, const void **places, size_t count)
{
	const void *key = tables_of(module).symbols;
	size_t i = 0;

	while (i < count && places[i] && places[i] != key)
		i++;
	if (i < count)
		places[i] = key;
	return i;
}
