#include "function/image.h"

#include "base/text.h"
#include "symbol/guard.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	CHUNK = 64 << 10,
	SLACK = 2 * INSTRUCTION_LONGEST,
	MOST_SEGMENTS = 64,
	MOST_CODE = 1000 << 20, /* from its first byte to its last */
};

static const struct image_machine {
	uint16_t number;
	const struct unwind_arch *arch;
	uint32_t relative, indirect, jump_slot, data_slot; /* its types of relocation */
} machines[] = {
	{EM_X86_64, &unwind_x86_64, R_X86_64_RELATIVE, R_X86_64_IRELATIVE, R_X86_64_JUMP_SLOT,
	 R_X86_64_GLOB_DAT},
	{EM_AARCH64, &unwind_arm64, R_AARCH64_RELATIVE, R_AARCH64_IRELATIVE, R_AARCH64_JUMP_SLOT,
	 R_AARCH64_GLOB_DAT},
	{EM_PPC64, &unwind_ppc64, R_PPC64_RELATIVE, R_PPC64_IRELATIVE, R_PPC64_JMP_SLOT,
	 R_PPC64_GLOB_DAT},
};

static const struct image_machine *machine_of(const struct module *module, GElf_Ehdr *header)
{
	if (!gelf_getehdr(module->elf, header) || header->e_ident[EI_CLASS] != ELFCLASS64 ||
	    header->e_ident[EI_DATA] != ELFDATA2LSB)
		return NULL;
	for (size_t i = 0; i < ARRAY_LEN(machines); i++) {
		if (machines[i].number == header->e_machine)
			return &machines[i];
	}
	return NULL;
}

static struct image_segment *segment_of(const struct code_image *image, uint64_t address,
					uint64_t size)
{
	vec_each(segment, &image->segments) {
		if (address - segment->start < segment->size &&
		    size <= segment->size - (address - segment->start))
			return segment;
	}
	return NULL;
}

static void read_segments(struct code_image *image)
{
	const uint64_t size = image->module->stamp.size;
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(image->module->elf, i, &header); i++) {
		if (header.p_type == PT_LOAD && header.p_offset < size &&
		    header.p_vaddr < INT64_MAX && image->segments.len < MOST_SEGMENTS)
			vec_push(&image->segments,
				 {header.p_vaddr, MIN(header.p_filesz, size - header.p_offset),
				  header.p_offset, .is_writable = header.p_flags & PF_W});
	}
}

static void read_code_sections(struct code_image *image)
{
	Elf *elf = image->module->elf;
	size_t names = 0;
	GElf_Shdr header;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR) ||
		    !segment_of(image, header.sh_addr, header.sh_size))
			continue;

		const char *name = elf_strptr(elf, names, header.sh_name) ?: "";

		ranges_add(&image->code, header.sh_addr, header.sh_size,
			   text_after(name, ".plt") || text_equal(name, ".iplt") ||
				   text_equal(name, ".glink"));
	}
	ranges_seal(&image->code);
	if (image->code.len) {
		image->code_start = image->code.at[0].start;
		image->code_end = image->code.at[image->code.len - 1].reach;
	}
}

void image_init(struct code_image *image, struct module *module)
{
	GElf_Ehdr header;
	const struct image_machine *machine = machine_of(module, &header);

	*image = (struct code_image){module, .binary = xcalloc(1, sizeof(*image->binary))};
	*image->binary = (struct binary){&image->binaries, 1, .module = module};
	if (!machine) {
		image->flaw = "its file is for another kind of machine";
		return;
	}
	image->arch = image->binaries.arch = machine->arch;
	image->is_x86 = machine->number == EM_X86_64;
	image->is_movable = header.e_type != ET_EXEC;
	image->entry = header.e_entry;
	read_segments(image);
	read_code_sections(image);
	if (module->fd < 0)
		image->flaw = "its code is the kernel's";
	else if (!image->code.len || image->code_end - image->code_start > MOST_CODE)
		image->flaw = "its file has no section headers that say where the code is";
}

void image_free(struct code_image *image)
{
	vec_each(segment, &image->segments) {
		free(segment->bytes);
		free(segment->is_read);
	}
	vec_free(&image->segments);
	vec_free(&image->code);
	vec_free(&image->exports);
	vec_free(&image->slots);
	binary_free(image->binary);
	binaries_free(&image->binaries);
}

/* The file is not mapped, since that would kill us with SIGBUS if it were truncated. */
static uint8_t *load(struct code_image *image, uint64_t address, uint64_t size)
{
	struct image_segment *segment = segment_of(image, address, size);

	if (!segment)
		return NULL;
	if (!segment->bytes) {
		segment->bytes = xcalloc(segment->size + SLACK, 1);
		segment->is_read = xcalloc(segment->size / CHUNK + 1, sizeof(bool));
	}

	const uint64_t from = address - segment->start;

	for (uint64_t at = from - from % CHUNK; at < MIN(from + size + SLACK, segment->size);
	     at += CHUNK) {
		const size_t length = MIN(CHUNK, segment->size - at);

		if (!segment->is_read[at / CHUNK] &&
		    pread(image->module->fd, segment->bytes + at, length,
			  (off_t)(segment->offset + at)) != (ssize_t)length) {
			image->flaw = "its file cannot be read";
			return NULL;
		}
		segment->is_read[at / CHUNK] = true;
	}
	return segment->bytes + from;
}

const uint8_t *image_bytes(struct code_image *image, uint64_t address, uint64_t size)
{
	return load(image, address, size);
}

uint64_t image_offset_target(struct code_image *image, uint64_t entry, uint64_t base)
{
	const uint8_t *bytes = load(image, entry, sizeof(int32_t));
	int32_t offset;

	if (!bytes)
		return UINT64_MAX;
	memcpy(&offset, bytes, sizeof(offset));
	return base + (uint64_t)(int64_t)offset;
}

uint64_t image_first_entry(struct code_image *image, uint64_t table)
{
	return image_offset_target(image, table, table) == table ? table + sizeof(int32_t) : table;
}

struct decoded image_instruction(struct code_image *image, uint64_t address)
{
	const uint8_t *bytes = address % image->arch->alignment ? NULL : load(image, address, 1);
	struct decoded instruction = {0};

	if (bytes)
		image->arch->decode(bytes, &instruction);
	return instruction.length ? instruction : (struct decoded){.length = 1, .is_invalid = true};
}

const struct cfi_rule *image_rule(struct code_image *image, uint64_t address)
{
	return binaries_rule(&image->binaries, binary_rule(image->binary, address, false));
}

bool image_has_frame(struct code_image *image, uint64_t address)
{
	const struct cfi_rule *rule = image_rule(image, address);

	return rule && (rule->cfa.kind != CFI_REGISTER || rule->cfa.base != image->arch->sp ||
			rule->cfa.offset != (image->is_x86 ? (int32_t)sizeof(uint64_t) : 0));
}

static struct image_symbol symbol_of(const struct code_image *image, const char *name,
				     uint64_t address, const GElf_Sym *symbol)
{
	const bool is_power = image->arch == &unwind_ppc64;

	return (struct image_symbol){
		name, address, symbol->st_size,
		(uint8_t)(is_power ? PPC64_LOCAL_ENTRY_OFFSET(symbol->st_other) : 0),
		GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC};
}

struct image_symbols image_symbols(const struct code_image *image)
{
	GUARD_LIBDW(image->module);
	const int count = module_count_symbols(image->module);
	struct image_symbols symbols = {0};

	for (int i = 0; i < count; i++) {
		GElf_Sym symbol;
		const char *name = module_symbol(image->module, i, &symbol);
		const uint64_t address = symbol.st_value;

		if (module_is_code(&symbol, name) && address >= image->code_start &&
		    address < image->code_end)
			vec_push(&symbols, symbol_of(image, name, address, &symbol));
	}
	return symbols;
}

bool image_symbol_is(const struct image_symbol *symbol, const char *const *names)
{
	for (; *names; names++) {
		const char *rest =
			**names == *symbol->name ? text_after(symbol->name, *names) : NULL;

		if (rest && (!*rest || *rest == '@'))
			return true;
	}
	return false;
}

static int compare_names(const void *left, const void *right)
{
	const struct image_symbol *a = left, *b = right;

	return strcmp(a->name, b->name);
}

static void read_exports(struct code_image *image)
{
	Elf *elf = image->module->elf;
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
			continue;

		Elf_Data *symbols = elf_getdata(section, NULL);

		for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
			const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

			if (module_is_code(&symbol, name) &&
			    GELF_ST_BIND(symbol.st_info) != STB_LOCAL)
				vec_push(&image->exports,
					 symbol_of(image, name, symbol.st_value, &symbol));
		}
	}
	vec_sort(&image->exports, compare_names);
	image->has_exports = true;
}

struct image_symbols image_exports(struct code_image *image, const char *name)
{
	if (!image->has_exports)
		read_exports(image);

	const struct image_symbols *all = &image->exports;
	struct image_symbols found = {0};

	if (all->len)
		found.at = bsearch(&(struct image_symbol){.name = name}, all->at, all->len,
				   sizeof(*all->at), compare_names);
	if (!found.at)
		return found;
	while (found.at > all->at && text_equal(found.at[-1].name, name))
		found.at--;
	while (found.at + found.len < all->at + all->len &&
	       text_equal(found.at[found.len].name, name))
		found.len++;
	return found;
}

static void apply_section(struct code_image *image, const struct image_machine *machine,
			  const GElf_Shdr *section)
{
	Elf *elf = image->module->elf;
	const uint8_t *bytes = load(image, section->sh_addr, section->sh_size);
	Elf_Scn *table = elf_getscn(elf, section->sh_link);
	Elf_Data *symbols = elf_getdata(table, NULL);
	GElf_Shdr header = {0};
	Elf64_Rela each;
	GElf_Sym symbol;

	gelf_getshdr(table, &header);
	for (uint64_t at = 0; bytes && at + sizeof(each) <= section->sh_size; at += sizeof(each)) {
		memcpy(&each, bytes + at, sizeof(each));

		const uint32_t type = ELF64_R_TYPE(each.r_info);

		if (type == machine->relative && !ranges_find(&image->code, each.r_offset)) {
			uint8_t *word = load(image, each.r_offset, sizeof(each.r_addend));

			if (word)
				memcpy(word, &each.r_addend, sizeof(each.r_addend));
		} else if (type == machine->indirect) {
			vec_push(&image->slots, {each.r_offset, NULL, (uint64_t)each.r_addend});
		} else if ((type == machine->jump_slot || type == machine->data_slot) &&
			   gelf_getsym(symbols, (int)ELF64_R_SYM(each.r_info), &symbol)) {
			vec_push(&image->slots,
				 {each.r_offset,
				  .name = elf_strptr(elf, header.sh_link, symbol.st_name) ?: ""});
		}
	}
}

static int compare_slots(const void *left, const void *right)
{
	const struct image_slot *a = left, *b = right;

	return COMPARE(a->address, b->address);
}

/* Those of the packed kind, RELR, need nothing: their words hold the address already. */
void image_relocate(struct code_image *image)
{
	GElf_Ehdr file;
	GElf_Shdr header;

	if (image->is_relocated)
		return;
	image->is_relocated = true;

	const struct image_machine *machine = machine_of(image->module, &file);

	for (Elf_Scn *section = NULL;
	     machine && (section = elf_nextscn(image->module->elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    header.sh_flags & SHF_ALLOC)
			apply_section(image, machine, &header);
	}
	vec_sort(&image->slots, compare_slots);
}

const struct image_slot *image_slot(struct code_image *image, uint64_t address)
{
	image_relocate(image);

	const size_t after = count_up_to(image->slots.at, image->slots.len, address, address);

	return after && image->slots.at[after - 1].address == address ? &image->slots.at[after - 1]
								      : NULL;
}
