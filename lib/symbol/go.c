#include "symbol/go.h"

#include "base/intern.h"
#include "base/text.h"

#include <sys/param.h>

enum {
	LONGEST_NAME = 1 << 16,
	MOST_SECTIONS = 16, /* that are loaded */
	MOST_TEXTS = 64,

	FLAG_TOPFRAME = 1,
	FLAG_SPWRITE = 2,
	FLAG_ASM = 4,
	PCDATA_INLINED = 2,
	FUNCDATA_ARGUMENTS = 0,
	FUNCDATA_INLINED = 3,

	/* Words of runtime.moduledata, whose first points at the table. */
	MODULE_NAMES = 1,
	MODULE_TEXT = 22,
	MODULE_LATER_FUNCDATA = 43, /* from Go 1.27 */
};

struct go_layout {
	uint32_t magic;
	uint8_t entry_size;              /* 8 for addresses, 4 for offsets from moduledata's */
	uint8_t parts_at;                /* in the header, the offsets of the table's parts */
	uint8_t tail_at;                 /* in a function's record */
	uint8_t funcdata_word;           /* of moduledata */
	uint8_t call_size, call_name_at; /* of an inlined call; its place follows its name */
};

static const struct go_layout layouts[] = {
	{0xfffffffa, 8, 24, 40, 0, 20, 12},  /* Go 1.16 */
	{0xfffffff0, 4, 32, 36, 38, 20, 12}, /* Go 1.18 */
	{0xfffffff1, 4, 32, 40, 40, 16, 4},  /* Go 1.20 */
};

struct go_bytes {
	const uint8_t *at;
	size_t len;
};

struct go_section {
	uint64_t address;
	struct go_bytes bytes;
	uint8_t *copy; /* which holds them if they were relocated */
};

struct go_table {
	Elf *elf;
	struct go_section sections[MOST_SECTIONS];
	size_t section_count;

	const struct go_layout *layout;
	uint8_t quantum; /* what instructions' sizes are multiples of */
	struct go_bytes names, units, files, values, records;
	uint64_t funcdata;       /* the address that offsets of funcdata count from */
	struct ranges functions; /* each to the offset of its record */
	struct intern spellings; /* of the names that the symbol table spells otherwise */
	struct intern plain;     /* the names of the functions in Go's own calling convention */
	bool maps_runtime;       /* the runtime's own assembly has maps of its arguments */
};

/* runtime._func, from after its entry to before the part that differs between versions. */
struct go_fields {
	uint32_t name, arguments, defer_return, sizes, files, lines, pcdata_count, unit;
};

struct go_record {
	uint64_t start;
	struct go_fields fields;
	uint8_t flags, funcdata_count;
	uint64_t pcdata; /* its offset among the records */
};

static struct go_bytes from(struct go_bytes bytes, uint64_t offset)
{
	return offset < bytes.len ? (struct go_bytes){bytes.at + offset, bytes.len - offset}
				  : (struct go_bytes){0};
}

/* 0 past the end. */
static uint64_t number(struct go_bytes bytes, uint64_t offset, size_t size)
{
	uint64_t value = 0;

	if (bytes.at && from(bytes, offset).len >= size)
		memcpy(&value, bytes.at + offset, size);
	return value;
}

static uint64_t word(struct go_bytes bytes, uint64_t index)
{
	return number(bytes, index * 8, 8);
}

/* NULL unless a string starts there. */
static const char *string(struct go_bytes bytes, uint64_t offset)
{
	const struct go_bytes rest = from(bytes, offset);

	return rest.len && *rest.at && (!offset || !rest.at[-1]) &&
			       memchr(rest.at, 0, MIN(rest.len, LONGEST_NAME))
		       ? (const char *)rest.at
		       : NULL;
}

/* Some linkers leave a pointer's value only in its relocation. */
static void relocate(Elf *elf, uint8_t *bytes, uint64_t address, size_t size)
{
	GElf_Shdr header;
	GElf_Rela entry;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
		    !(header.sh_flags & SHF_ALLOC))
			continue;

		Elf_Data *data = elf_getdata(section, NULL);

		for (int i = 0; data && gelf_getrela(data, i, &entry); i++) {
			const uint64_t at = entry.r_offset - address;

			if (!GELF_R_SYM(entry.r_info) && at < size && size - at >= 8)
				memcpy(bytes + at, &entry.r_addend, 8);
		}
	}
}

/* What is at the address once the file is loaded, as far as the end of its section. */
static struct go_bytes load(struct go_table *table, uint64_t address)
{
	GElf_Shdr header;

	for (size_t i = 0; i < table->section_count; i++) {
		const struct go_section *known = &table->sections[i];

		if (address - known->address < known->bytes.len)
			return from(known->bytes, address - known->address);
	}
	for (Elf_Scn *section = NULL; (section = elf_nextscn(table->elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_PROGBITS ||
		    !(header.sh_flags & SHF_ALLOC) || address - header.sh_addr >= header.sh_size)
			continue;

		const Elf_Data *data = elf_rawdata(section, NULL);

		if (!data || !data->d_buf || table->section_count == MOST_SECTIONS)
			break;

		uint8_t *copy =
			header.sh_flags & SHF_WRITE ? xmemdup(data->d_buf, data->d_size) : NULL;
		const struct go_bytes bytes = {copy ?: data->d_buf, data->d_size};

		if (copy)
			relocate(table->elf, copy, header.sh_addr, bytes.len);
		table->sections[table->section_count++] =
			(struct go_section){header.sh_addr, bytes, copy};
		return from(bytes, address - header.sh_addr);
	}
	return (struct go_bytes){0};
}

/* 0 if there is no such section. */
static uint64_t section_address(Elf *elf, const char *name)
{
	GElf_Shdr header;

	return module_elf_section(elf, name, &header) ? header.sh_addr : 0;
}

static const struct go_layout *layout_of(struct go_bytes header)
{
	const uint64_t quantum = number(header, 6, 1);

	for (size_t i = 0; i < ARRAY_LEN(layouts); i++) {
		if (number(header, 0, 6) == layouts[i].magic && number(header, 7, 1) == 8 &&
		    (quantum == 1 || quantum == 2 || quantum == 4))
			return &layouts[i];
	}
	return NULL;
}

/*
 * The table has no section of its own after some linkers, and does not always say where the code
 * starts. So the search is for runtime.moduledata, which points at the table and then at its names.
 */
static struct go_bytes find_moduledata(struct go_table *table)
{
	const uint64_t data = section_address(table->elf, ".go.module")
				      ?: section_address(table->elf, ".noptrdata");

	for (struct go_bytes at = load(table, data); at.len; at = from(at, 8)) {
		const uint64_t distance = word(at, MODULE_NAMES) - word(at, 0);

		/* The names follow the header, and their slice's length is its capacity. */
		if (distance < 64 || distance > 128 || !word(at, MODULE_NAMES + 1) ||
		    word(at, MODULE_NAMES + 1) != word(at, MODULE_NAMES + 2))
			continue;

		const struct go_bytes header = load(table, word(at, 0));

		table->layout = layout_of(header);
		if (table->layout && number(header, table->layout->parts_at, 8) == distance)
			return at;
	}
	return (struct go_bytes){0};
}

/*
 * Go 1.27 moved this word of moduledata and kept the table's magic number. Its funcdata follows the
 * table's header, and in that word Go 1.20 to 1.26 have a count of sections.
 */
static size_t funcdata_word(const struct go_table *table, struct go_bytes moduledata)
{
	const bool is_later = table->layout == &layouts[ARRAY_LEN(layouts) - 1] &&
			      word(moduledata, MODULE_LATER_FUNCDATA) > word(moduledata, 0);

	return is_later ? MODULE_LATER_FUNCDATA : table->layout->funcdata_word;
}

/*
 * Where calls have a short reach, a large program's code is in several sections, which the linker
 * may move apart. Adds each one's range of offsets, with its address as the value. The list of them
 * follows the word for funcdata, from Go 1.26 after one more word, so both places are tried.
 */
static void read_texts(struct go_table *table, struct go_bytes moduledata, struct ranges *texts)
{
	const uint64_t text = word(moduledata, MODULE_TEXT);

	for (size_t at = funcdata_word(table, moduledata) + 1, tries = 0; tries < 2;
	     at++, tries++) {
		const uint64_t count = word(moduledata, at + 1);

		if (count < 2 || count > MOST_TEXTS || count != word(moduledata, at + 2))
			continue;

		const struct go_bytes list = load(table, word(moduledata, at));

		for (size_t i = 0; i < count && word(list, 2) == text; i++)
			ranges_add(texts, word(list, 3 * i),
				   word(list, 3 * i + 1) - word(list, 3 * i),
				   word(list, 3 * i + 2));
	}
	if (!texts->len)
		ranges_add(texts, 0, UINT32_MAX, text);
}

/* The records follow a list of each function's entry and record, which ends with one more entry. */
static void read_functions(struct go_table *table, struct go_bytes moduledata, uint64_t count)
{
	const size_t size = table->layout->entry_size;
	struct ranges texts = {0};

	if (size == 8)
		ranges_add(&texts, 0, UINT64_MAX, 0);
	else
		read_texts(table, moduledata, &texts);
	ranges_seal(&texts);
	for (size_t i = 0; i < MIN(count, table->records.len / (2 * size)); i++) {
		const uint64_t entry = number(table->records, 2 * i * size, size);
		const uint64_t next = number(table->records, (2 * i + 2) * size, size);
		const struct range *text = ranges_find(&texts, entry);

		if (text && next > entry)
			ranges_add(&table->functions, text->value + (entry - text->start),
				   MIN(next, text->end) - entry,
				   number(table->records, (2 * i + 1) * size, size));
	}
	ranges_seal(&table->functions);
	vec_free(&texts);
}

struct go_table *go_read(Elf *elf)
{
	if (!section_address(elf, ".go.buildinfo") && !section_address(elf, ".gopclntab"))
		return NULL;

	struct go_table *table = xcalloc(1, sizeof(*table));

	table->elf = elf;

	const struct go_bytes moduledata = find_moduledata(table);

	if (!moduledata.len) {
		go_free(table);
		return NULL;
	}

	const struct go_bytes header = load(table, word(moduledata, 0));
	const struct go_bytes offsets = from(header, table->layout->parts_at);

	table->quantum = (uint8_t)number(header, 6, 1);
	table->names = from(header, word(offsets, 0));
	table->units = from(header, word(offsets, 1));
	table->files = from(header, word(offsets, 2));
	table->values = from(header, word(offsets, 3));
	table->records = from(header, word(offsets, 4));
	table->funcdata = word(moduledata, funcdata_word(table, moduledata));
	read_functions(table, moduledata, word(header, 1));
	return table;
}

void go_free(struct go_table *table)
{
	if (!table)
		return;
	for (size_t i = 0; i < table->section_count; i++)
		free(table->sections[i].copy);
	vec_free(&table->functions);
	intern_free(&table->spellings);
	intern_free(&table->plain);
	free(table);
}

struct go_table *module_go(struct module *module)
{
	if (!module->go_sought)
		module->go = go_read(module->elf);
	module->go_sought = true;
	return module->go;
}

static bool read_record(const struct go_table *table, const struct range *function,
			struct go_record *record)
{
	const struct go_bytes bytes = from(table->records, function->value);
	const size_t tail = table->layout->tail_at;

	if (bytes.len < tail + 4)
		return false;
	*record = (struct go_record){function->start, .flags = bytes.at[tail + 1],
				     .funcdata_count = bytes.at[tail + 3],
				     .pcdata = function->value + tail + 4};
	memcpy(&record->fields, bytes.at + table->layout->entry_size, sizeof(record->fields));
	return true;
}

static bool find_record(const struct go_table *table, uint64_t address, struct go_record *record)
{
	const struct range *function = table ? ranges_find(&table->functions, address) : NULL;

	return function && read_record(table, function, record);
}

/* 0 past the end, which also ends a list of values. */
static uint32_t next_varint(struct go_bytes *bytes)
{
	uint32_t value = 0;

	for (unsigned int shift = 0; bytes->len && shift < 32; shift += 7) {
		const uint8_t byte = *bytes->at;

		*bytes = from(*bytes, 1);
		value |= (uint32_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return value;
}

/* A list has pairs: a change of the value, and how much code it then holds for. -1 if none does. */
static int32_t value_at(const struct go_table *table, const struct go_record *record, uint32_t list,
			uint64_t address)
{
	struct go_bytes bytes = from(table->values, list);
	uint32_t value = UINT32_MAX;

	for (uint64_t end = record->start; list;) {
		const uint32_t change = next_varint(&bytes);
		const uint32_t length = next_varint(&bytes);

		if (!length || (!change && end != record->start))
			break;
		value += -(change & 1) ^ change >> 1;
		end += (uint64_t)length * table->quantum;
		if (address < end)
			return (int32_t)value;
	}
	return -1;
}

/* Its address, or 0. */
static uint64_t find_funcdata(const struct go_table *table, const struct go_record *record,
			      size_t index)
{
	const uint64_t list = record->pcdata + 4 * (uint64_t)record->fields.pcdata_count;

	if (index >= record->funcdata_count)
		return 0;
	if (table->layout->entry_size == 8)
		return number(table->records, (list + 7) / 8 * 8 + 8 * index, 8);

	const uint64_t offset = number(table->records, list + 4 * index, 4);

	return offset == UINT32_MAX ? 0 : table->funcdata + offset;
}

static const char *file_at(const struct go_table *table, const struct go_record *record,
			   uint64_t address)
{
	const int32_t file = value_at(table, record, record->fields.files, address);
	const uint64_t index = (uint64_t)record->fields.unit + (uint32_t)file;

	return file < 0 ? NULL : string(table->files, number(table->units, 4 * index, 4));
}

/* Go 1.16 has no flags, and its runtime knows these functions by who they are. */
static uint8_t flags_of(const struct go_table *table, const struct go_record *record)
{
	static const struct {
		const char *name;
		uint8_t flags;
	} known[] = {
		{"runtime.goexit", FLAG_TOPFRAME},    {"runtime.mstart", FLAG_TOPFRAME},
		{"runtime.rt0_go", FLAG_TOPFRAME},    {"runtime.mcall", FLAG_SPWRITE},
		{"runtime.morestack", FLAG_SPWRITE},  {"runtime.systemstack", FLAG_SPWRITE},
		{"runtime.asmcgocall", FLAG_SPWRITE}, {"runtime.cgocallback", FLAG_SPWRITE},
		{"runtime.nanotime1", FLAG_SPWRITE},  {"runtime.walltime1", FLAG_SPWRITE},
		{"runtime.gogo", FLAG_SPWRITE},       {"runtime.clone", FLAG_SPWRITE},
	};
	const char *name = table->layout == &layouts[0] && !record->flags
				   ? string(table->names, record->fields.name)
				   : NULL;

	for (size_t i = 0; name && i < ARRAY_LEN(known); i++) {
		if (text_equal(name, known[i].name))
			return known[i].flags;
	}
	return record->flags;
}

bool go_frame(const struct go_table *table, uint64_t address, struct go_frame *frame)
{
	struct go_record record;

	if (!find_record(table, address, &record))
		return false;

	const int32_t size = value_at(table, &record, record.fields.sizes, address);
	const uint8_t flags = flags_of(table, &record);

	*frame = (struct go_frame){(uint32_t)size, flags & FLAG_TOPFRAME, flags & FLAG_SPWRITE};
	return size >= 0;
}

/*
 * Whether it is assembly that takes its arguments on the stack. Such a function has a map of its
 * arguments, by which it is known. But older releases give most of the runtime's own assembly no
 * map. There, all of that counts except the functions in `others`, which use registers.
 */
static bool is_stack_assembly(const struct go_table *table, const struct go_record *record)
{
	static const char *const others[] = {
		"mem",     "mcall", "gcWriteBarrier", "panic",       "duff",
		"strhash", "cmp",   "retpoline",      "debugCallV2", "sigprofNon"};
	const char *name = text_after(string(table->names, record->fields.name) ?: "", "runtime.");

	if (!(record->flags & FLAG_ASM))
		return false;
	if (find_funcdata(table, record, FUNCDATA_ARGUMENTS))
		return true;
	for (size_t i = 0; name && i < ARRAY_LEN(others); i++)
		name = text_after(name, others[i]) ? NULL : name;
	return name && !table->maps_runtime;
}

static bool is_wrapper(const struct go_table *table, const struct go_record *record)
{
	return text_equal(file_at(table, record, record->start) ?: "", "<autogenerated>");
}

static void survey_conventions(struct go_table *table)
{
	struct go_record record;

	vec_each(function, &table->functions) {
		if (read_record(table, function, &record) && record.flags & FLAG_ASM &&
		    text_equal(string(table->names, record.fields.name) ?: "",
			       "runtime.systemstack"))
			table->maps_runtime = find_funcdata(table, &record, FUNCDATA_ARGUMENTS);
	}
	intern_add_text(&table->plain, "");
	vec_each(function, &table->functions) {
		if (read_record(table, function, &record) && !is_wrapper(table, &record) &&
		    !is_stack_assembly(table, &record))
			intern_add_text(&table->plain,
					string(table->names, record.fields.name) ?: "");
	}
}

/*
 * The linker adds ".abi0" to a function that takes its arguments on the stack, if there is also one
 * that takes them in registers. The first is assembly, or a wrapper through which assembly calls
 * Go.
 */
static bool is_abi0(struct go_table *table, const struct go_record *record, const char *name)
{
	const bool wraps = is_wrapper(table, record);

	if (!table->plain.keys.len && (wraps || record->flags & FLAG_ASM))
		survey_conventions(table);
	return wraps ? intern_find(&table->plain, name, strlen(name)) != INTERN_NONE
		     : is_stack_assembly(table, record);
}

struct module_function go_function(struct go_table *table, uint64_t address)
{
	struct go_record record;
	const char *name = find_record(table, address, &record)
				   ? string(table->names, record.fields.name)
				   : NULL;

	if (!name)
		return (struct module_function){NULL, address};

	scoped(freep) char *symbol =
		xasprintf("%s%s", name, is_abi0(table, &record, name) ? ".abi0" : "");
	char *to = symbol;

	for (const char *at = symbol; *at; to++) {
		const char *after_dot = text_after(at, "·");

		*to = (char)(after_dot ? '.' : *at);
		at = after_dot ?: at + 1;
	}
	*to = '\0';

	const uint32_t spelling = intern_add_text(&table->spellings, symbol);

	return (struct module_function){table->spellings.keys.at[spelling].bytes, record.start};
}

size_t go_lines(struct go_table *table, uint64_t address, struct source_frame *frames, size_t most)
{
	struct go_record record;

	if (!find_record(table, address, &record) || !file_at(table, &record, address))
		return 0;

	const struct go_layout *layout = table->layout;
	const uint64_t calls = find_funcdata(table, &record, FUNCDATA_INLINED);
	const uint64_t inlined =
		calls && record.fields.pcdata_count > PCDATA_INLINED
			? number(table->records, record.pcdata + sizeof(uint32_t) * PCDATA_INLINED,
				 4)
			: 0;

	/* Each inlined call names an instruction that has the line of the call. */
	for (size_t count = 1;; count++) {
		const int32_t line = value_at(table, &record, record.fields.lines, address);
		const int32_t index = value_at(table, &record, (uint32_t)inlined, address);
		const struct go_bytes call =
			index < 0 ? (struct go_bytes){0}
				  : from(load(table, calls), (uint64_t)index * layout->call_size);
		const char *name =
			call.len >= layout->call_size && count < most
				? string(table->names, number(call, layout->call_name_at, 4))
				: NULL;

		frames[count - 1] = (struct source_frame){
			.function = name ?: string(table->names, record.fields.name),
			.file = file_at(table, &record, address),
			.line = (uint32_t)MAX(line, 0)};
		if (!name)
			return count;
		address = record.start + number(call, layout->call_name_at + 4U, 4);
	}
}
