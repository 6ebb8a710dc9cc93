/*
 * Which function holds an address: by its symbol, or failing that by Go's table or its unwind table
 * entry. A variable has only its symbol.
 */
#include "symbol/module.h"

#include "symbol/exports.h"
#include "symbol/go.h"
#include "symbol/guard.h"
#include "symbol/stub.h"

#include <dwarf.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	RANK_SIZED = 1 << 19,
	FUNCTIONS_SURVEYED = 64,
};

/*
 * Orders the names of one address as perf does, so that both tools pick the same alias: one with
 * a size, not weak, global, with few leading underscores, and long. Unlike perf, it avoids one that
 * is kept only for old programs, so that free() is not called cfree().
 */
static uint64_t rank(const GElf_Sym *symbol, const char *name)
{
	const unsigned int binding = GELF_ST_BIND(symbol->st_info);
	const char *version = strchr(name, '@');

	return (symbol->st_size ? RANK_SIZED : 0U) |
	       (uint64_t)(!version || version[1] == '@') << 18 |
	       (uint64_t)(binding != STB_WEAK) << 17 | (uint64_t)(binding == STB_GLOBAL) << 16 |
	       (15 - MIN(strspn(name, "_"), 15)) << 12 | MIN(strcspn(name, "@"), 0xfff);
}

const char *module_symbol(const struct module *module, int index, GElf_Sym *symbol)
{
	GElf_Addr address = 0;

	*symbol = (GElf_Sym){0};

	const char *name =
		dwfl_module_getsym_info(module->handle, index, symbol, &address, NULL, NULL, NULL);

	symbol->st_value = address;
	return name;
}

bool module_is_code(const GElf_Sym *symbol, const char *name)
{
	const unsigned int type = GELF_ST_TYPE(symbol->st_info);

	/* Assembly often leaves the type out. Arm's "$x" and "$d" only mark kinds of contents. */
	return name && *name && *name != '$' && symbol->st_shndx != SHN_UNDEF &&
	       symbol->st_shndx != SHN_ABS &&
	       (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE);
}

/*
 * Whether the dynamic linker's table of names ends in a NUL, which libdwfl does not check. It falls
 * back on that table if no section of symbols can be read.
 */
static bool dynamic_names_are_terminated(const struct module *module)
{
	uint64_t start = 0, size = 0;
	GElf_Phdr header;
	GElf_Dyn entry;

	for (int i = 0; gelf_getphdr(module->elf, i, &header); i++) {
		Elf_Data *data =
			header.p_type != PT_DYNAMIC
				? NULL
				: elf_getdata_rawchunk(module->elf, (int64_t)header.p_offset,
						       header.p_filesz, ELF_T_DYN);

		for (int j = 0; gelf_getdyn(data, j, &entry) && entry.d_tag != DT_NULL; j++) {
			start = entry.d_tag == DT_STRTAB ? entry.d_un.d_ptr : start;
			size = entry.d_tag == DT_STRSZ ? entry.d_un.d_val : size;
		}
	}
	vec_each(segment, &module->segments) {
		const uint64_t at = start - segment->value;
		char last = 0;

		if (size && at < segment->end - segment->start &&
		    pread(module->fd, &last, 1, (off_t)(segment->start + at + size - 1)) > 0 &&
		    last)
			return false;
	}
	return true;
}

/* The same for a file's sections. */
static bool section_names_are_terminated(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;

		const size_t names = header.sh_link;

		if (gelf_getshdr(elf_getscn(elf, names), &header) && header.sh_type == SHT_STRTAB &&
		    header.sh_size && !elf_strptr(elf, names, header.sh_size - 1))
			return false;
	}
	return true;
}

/* Only a sound symbol tells which file it is from. With MiniDebugInfo there are two files. */
static bool names_are_terminated(const struct module *module, int count)
{
	const bool has_two = module_section(module, ".gnu_debugdata", &(GElf_Shdr){0});
	Elf *first = NULL;

	for (int i = 0; i < count; i++) {
		Elf *elf = NULL;

		if (!dwfl_module_getsym_info(module->handle, i, &(GElf_Sym){0}, &(GElf_Addr){0},
					     NULL, &elf, NULL) ||
		    elf == first)
			continue;
		if (!section_names_are_terminated(elf))
			return false;
		if (first || !has_two)
			break;
		first = elf;
	}
	return true;
}

int module_count_symbols(const struct module *module)
{
	const int count = dwfl_module_getsymtab(module->handle);

	if (count <= 0 || !names_are_terminated(module, count))
		return 0;
	return module->is_debug_file || dynamic_names_are_terminated(module) ? count : 0;
}

/* The linker's stubs for calls between modules have no symbols. They get the lowest value. */
static void add_stubs(struct module *module)
{
	static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt", ".glink"};
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_LEN(sections); i++) {
		if (module_section(module, sections[i], &header) && header.sh_flags & SHF_EXECINSTR)
			ranges_add(&module->symbols, header.sh_addr, header.sh_size, 0);
	}
}

/* Whether the symbol may hold one of the addresses. One with no size may reach any after it. */
static bool may_hold(uint64_t start, uint64_t size, const struct addresses *sorted)
{
	size_t first = 0;

	for (size_t high = sorted->len; first < high;) {
		const size_t middle = first + (high - first) / 2;

		if (sorted->at[middle] < start)
			first = middle + 1;
		else
			high = middle;
	}
	return first < sorted->len && (size <= 1 || sorted->at[first] - start < size);
}

/* The highest value wins, so it is the symbol's rank, and then its index counted backwards. */
static void add_symbol(struct ranges *ranges, int index, const GElf_Sym *symbol, const char *name)
{
	ranges_add(ranges, symbol->st_value, symbol->st_size ?: 1,
		   rank(symbol, name) << 32 | (uint32_t)(INT_MAX - index));
}

const char *module_symbol_of(const struct module *module, const struct range *range,
			     GElf_Sym *symbol)
{
	return range->value ? module_symbol(module, INT_MAX - (int)(uint32_t)range->value, symbol)
			    : NULL;
}

/* libdwfl's own look-up reads the whole table for each address. `only` may be NULL. */
static void read_symbols(struct module *module, const struct addresses *only)
{
	GUARD_LIBDW(module);
	const int count = module_count_symbols(module);
	bool has_locals = false;
	GElf_Shdr table;

	/* After a failed read, libdwfl falls back on the dynamic symbols, or on none. */
	module->symbols_lost = module_section(module, ".symtab", &table) &&
			       table.sh_type == SHT_SYMTAB && table.sh_entsize &&
			       (uint64_t)MAX(count, 0) < table.sh_size / table.sh_entsize;
	for (int i = 0; i < count; i++) {
		GElf_Sym symbol;
		const char *name = module_symbol(module, i, &symbol);

		if (!module_is_code(&symbol, name))
			continue;
		has_locals |= GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
		if (!only || may_hold(symbol.st_value, symbol.st_size, only))
			add_symbol(&module->symbols, i, &symbol, name);
	}
	module->is_stripped = !has_locals;
	module->has_all_symbols = !only;
	add_stubs(module);
	ranges_seal(&module->symbols);
}

static const char *symbol_name(struct module *module, const struct range *range)
{
	if (module->latest.named != range) {
		const char *name = module_symbol_of(module, range, &(GElf_Sym){0});

		module->latest.name = !name || stub_is_symbol(name) ? STUB_NAME : name;
	}
	module->latest.named = range;
	return module->latest.name;
}

static void read_variables(struct module *module)
{
	GUARD_LIBDW(module);
	const int count = module_count_symbols(module);

	for (int i = 0; i < count; i++) {
		GElf_Sym symbol;
		const char *name = module_symbol(module, i, &symbol);

		if (name && *name && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_size &&
		    symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS)
			add_symbol(&module->variables, i, &symbol, name);
	}
	ranges_seal(&module->variables);
	module->variables_read = true;
}

const char *module_variable(struct module *module, uint64_t address)
{
	if (!module->variables_read)
		read_variables(module);

	const struct range *range = ranges_find(&module->variables, address);

	return range ? module_symbol_of(module, range, &(GElf_Sym){0}) : NULL;
}

/* .eh_frame_hdr in the one encoding that linkers write. Entries are sorted by `start`. */
struct frame_index {
	uint8_t version, pointer_encoding, count_encoding, entry_encoding;
	int32_t pointer;
	uint32_t count;
	struct {
		int32_t start, description; /* from the index's own address */
	} entries[];
};

static const struct frame_index *read_frame_index(struct module *module)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(module->elf, i, &header); i++) {
		if (header.p_type != PT_GNU_EH_FRAME || header.p_offset % sizeof(int32_t))
			continue;

		const Elf_Data *data = elf_getdata_rawchunk(module->elf, (int64_t)header.p_offset,
							    header.p_filesz, ELF_T_BYTE);
		const struct frame_index *index = data ? data->d_buf : NULL;

		module->index_address = header.p_vaddr;
		if (index && data->d_size >= sizeof(*index) && index->version == 1 &&
		    index->pointer_encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata4) &&
		    index->count_encoding == DW_EH_PE_udata4 &&
		    index->entry_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
		    index->count <= (data->d_size - sizeof(*index)) / sizeof(index->entries[0]))
			return index;
	}
	return NULL;
}

/* The start of a frame description in its usual encoding. `start` counts from its own address. */
struct frame_description {
	uint32_t length, common_entry;
	int32_t start;
	uint32_t size;
};

static void read_eh_frame(struct module *module)
{
	static const Elf_Data none;
	GElf_Shdr header = {0};

	if (module_section(module, ".eh_frame", &header) && header.sh_type != SHT_NOBITS)
		module->eh_frame = elf_getdata_rawchunk(module->elf, (int64_t)header.sh_offset,
							header.sh_size, ELF_T_BYTE);
	module->eh_frame = module->eh_frame ?: &none;
	module->eh_frame_address = header.sh_addr;
}

/*
 * Whether the unwind entry at `description`, whose code begins at `start`, reaches the address.
 * libdw is asked only about unusual encodings, since it works out the rules of every register on
 * the way, which takes 100 times as long.
 */
static bool is_described(struct module *module, uint64_t description, uint64_t start,
			 uint64_t address)
{
	struct frame_description found;

	if (!module->eh_frame)
		read_eh_frame(module);

	const uint64_t at = description - module->eh_frame_address;

	if (at < module->eh_frame->d_size && module->eh_frame->d_size - at >= sizeof(found)) {
		memcpy(&found, (const char *)module->eh_frame->d_buf + at, sizeof(found));
		if (description + offsetof(struct frame_description, start) +
				    (uint64_t)(int64_t)found.start ==
			    start &&
		    found.size != UINT32_MAX && found.size)
			return address - start < found.size;
	}

	Dwarf_Addr bias = 0;
	Dwarf_CFI *cfi = dwfl_module_eh_cfi(module->handle, &bias);
	scoped(freep) Dwarf_Frame *frame = NULL;

	return cfi && dwarf_cfi_addrframe(cfi, address - bias, &frame) == 0;
}

/*
 * Where the last unwind entry at or before the address starts, or 0. It leaves that entry's number
 * plus one in `latest.entry`.
 */
static uint64_t entry_before(struct module *module, uint64_t address)
{
	const struct frame_index *index = module->index;
	const uint64_t base = module->index_address;
	const size_t after = count_up_to_near(index->entries, index ? index->count : 0, start,
					      (int64_t)(address - base), module->latest.entry);

	return after ? base + (uint64_t)(int64_t)index->entries[after - 1].start : 0;
}

/* A number that stands for the rule of the CFA at the address; 0 if there is none. */
static uint64_t frame_base(struct module *module, uint64_t address)
{
	GUARD_LIBDW(module);
	Dwarf_Addr bias = 0;
	Dwarf_CFI *cfi = dwfl_module_eh_cfi(module->handle, &bias);
	scoped(freep) Dwarf_Frame *frame = NULL;
	Dwarf_Op *ops = NULL;
	size_t count = 0;

	if (!cfi || dwarf_cfi_addrframe(cfi, address - bias, &frame) ||
	    dwarf_frame_cfa(frame, &ops, &count) || !count)
		return 0;
	return (ops->number2 << 16) + (ops->number << 8) + ops->atom;
}

/*
 * A cold part's unwind entry comes right after its function's. The next function's would start with
 * the same rule, that of an empty frame, but a cold part starts inside its function's frame.
 */
struct module_export module_cold_part(struct module *module, uint64_t function)
{
	struct frame_description entry;
	bool follows = false;

	if (!module->eh_frame)
		read_eh_frame(module);
	for (size_t at = 0; at + sizeof(entry) <= module->eh_frame->d_size;
	     at += sizeof(entry.length) + entry.length) {
		memcpy(&entry, (const char *)module->eh_frame->d_buf + at, sizeof(entry));

		const uint64_t start = module->eh_frame_address + at +
				       offsetof(struct frame_description, start) +
				       (uint64_t)(int64_t)entry.start;

		if (!entry.common_entry)
			continue;
		if (follows && frame_base(module, start) != frame_base(module, function))
			return (struct module_export){start, entry.size};
		if (follows)
			break;
		follows = start == function;
	}
	return (struct module_export){0};
}

/* Stripping keeps the unwind tables, whose entries start where functions do. */
static uint64_t unwind_start(struct module *module, uint64_t address)
{
	const uint64_t start = entry_before(module, address);

	if (!start)
		return address;

	const int64_t description = module->index->entries[module->latest.entry - 1].description;

	return is_described(module, module->index_address + (uint64_t)description, start, address)
		       ? start
		       : address;
}

static void prepare(struct module *module, const struct addresses *only)
{
	vec_free(&module->symbols);
	module->latest.named = NULL;
	read_symbols(module, only);
	module->index = module->index ?: read_frame_index(module);
	module->symbols_read = true;
}

static int compare_addresses(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

void module_expect(struct module *module, struct addresses *addresses)
{
	for (size_t i = 1; addresses && i < addresses->len; i++) {
		if (addresses->at[i] < addresses->at[i - 1])
			vec_sort(addresses, compare_addresses);
	}
	prepare(module, addresses);
}

/*
 * Whether the compiler made unwind entries, judged by the first functions that have symbols. The
 * linker's stubs and the start-up code have entries in any case.
 */
static bool has_unwind_table(struct module *module)
{
	size_t with = 0, without = 0;

	for (size_t i = 0; i < module->symbols.len && with + without < FUNCTIONS_SURVEYED; i++) {
		const struct range *range = &module->symbols.at[i];

		if (range->value >> 32 & RANK_SIZED)
			++*(entry_before(module, range->start) == range->start ? &with : &without);
	}
	return with >= without;
}

bool module_is_in_section_of(const struct module *module, uint64_t start, uint64_t address)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
		    start - header.sh_addr < header.sh_size)
			return address - header.sh_addr < header.sh_size;
	}
	return false;
}

/* The last symbol before the address, if it has no size and lies in no other. */
static const struct range *sizeless_before(const struct module *module, uint64_t address)
{
	const size_t after = count_up_to(module->symbols.at, module->symbols.len, start, address);
	const struct range *range = after ? &module->symbols.at[after - 1] : NULL;

	return range && range->value && !(range->value >> 32 & RANK_SIZED) &&
			       range->reach == range->start + 1
		       ? range
		       : NULL;
}

/*
 * A symbol with no size names the code up to the next symbol or unwind entry. `entry` is where the
 * address's own entry starts. Stripping leaves only the entries to tell where the next function is.
 */
static const struct range *find_sizeless(struct module *module, uint64_t address, uint64_t entry)
{
	if (!sizeless_before(module, address))
		return NULL;
	if (!module->has_all_symbols)
		prepare(module, NULL);

	const struct range *range = sizeless_before(module, address);
	const struct range *first = sizeless_before(module, entry);
	const uint64_t last_entry = entry_before(module, address);
	GElf_Sym symbol;

	if (!range || !module_symbol_of(module, range, &symbol) || range->start < last_entry)
		return NULL;

	const bool is_label = GELF_ST_TYPE(symbol.st_info) == STT_NOTYPE;

	if (entry != address)
		return is_label && first && first->start == entry ? first : range;
	if (module->is_stripped && (range->start == last_entry || !has_unwind_table(module)))
		return NULL;
	return module_is_in_section_of(module, range->start, address) ? range : NULL;
}

struct module_function module_function(struct module *module, uint64_t address)
{
	if (!module->symbols_read)
		prepare(module, NULL);

	const struct range *range =
		ranges_find_near(&module->symbols, address, &module->latest.symbol);

	if (range)
		return (struct module_function){symbol_name(module, range), range->start};

	const struct module_function go = go_function(module_go(module), address);

	if (go.name)
		return go;

	const uint64_t entry = unwind_start(module, address);
	uint64_t stub = 0;

	if (module->is_stripped && entry != module->latest.no_stub &&
	    stub_find(module, entry, &stub))
		return (struct module_function){STUB_NAME, stub};
	module->latest.no_stub = entry;
	range = find_sizeless(module, address, entry);
	return range ? (struct module_function){symbol_name(module, range), range->start}
		     : (struct module_function){NULL, entry};
}
