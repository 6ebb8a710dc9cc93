#include "symbol/lines.h"

#include "base/text.h"
#include "symbol/discarded.h"
#include "symbol/go.h"
#include "symbol/guard.h"

#include <dwarf.h>

enum {
	MOST_NESTED = 256,
	MOST_SEARCHED = 500000,      /* entries, for inlined calls; about a tenth of a second */
	LARGEST_DISCARDED = 1 << 20, /* bytes of one function that the linker threw away */
};

struct dwarf_unit {
	Dwarf_Die die;
	struct ranges functions; /* each to its entry's index */
	struct {
		VEC(Dwarf_Die);
	} entries;
	bool indexed;
};

/* libdw's own searches need .debug_aranges, which clang leaves out, and walk a unit each time. */
struct lines {
	struct module *module;
	Dwarf_Addr bias;
	struct ranges code; /* each to its unit's index */
	struct {
		VEC(struct dwarf_unit);
	} units;
};

static void add_ranges(struct ranges *ranges, Dwarf_Die *die, uint64_t value)
{
	Dwarf_Addr base = 0;
	Dwarf_Addr start = 0;
	Dwarf_Addr end = 0;

	/* The linker leaves the code that it discarded at address 0. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		if (start > 1)
			ranges_add(ranges, start, end - start, value);
	}
}

/* A discarded function can cover only low addresses, so most units need not be read for that. */
static void mend_line_tables(struct lines *lines, Dwarf *dwarf)
{
	scoped(freep) bool *mended = xcalloc(lines->units.len, sizeof(*mended));

	vec_each(code, &lines->code) {
		if (code->start >= LARGEST_DISCARDED)
			break;
		if (!mended[code->value])
			discarded_move_lines(dwarf, &lines->units.at[code->value].die);
		mended[code->value] = true;
	}
}

struct lines *lines_new(struct module *module)
{
	GUARD_LIBDW(module);
	Dwarf_Addr bias = 0;
	Dwarf *dwarf = dwfl_module_getdwarf(module->handle, &bias);

	if (!dwarf && !module_go(module))
		return NULL;

	struct lines *lines = xcalloc(1, sizeof(*lines));
	Dwarf_Die die;

	lines->module = module;
	lines->bias = bias;
	for (Dwarf_CU *unit = NULL;
	     dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;) {
		add_ranges(&lines->code, &die, lines->units.len);
		vec_push(&lines->units, {.die = die});
	}
	ranges_seal(&lines->code);
	mend_line_tables(lines, dwarf);
	return lines;
}

void lines_freep(struct lines **lines)
{
	if (!*lines)
		return;
	vec_each(unit, &(*lines)->units) {
		vec_free(&unit->functions);
		vec_free(&unit->entries);
	}
	vec_free(&(*lines)->units);
	vec_free(&(*lines)->code);
	free(take(*lines));
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
	       tag == DW_TAG_inlined_subroutine || tag == DW_TAG_namespace ||
	       tag == DW_TAG_module || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type;
}

/* dwarf_getfuncs() would miss the methods that are described inside a union or an enumeration. */
static void index_functions(struct dwarf_unit *unit, Dwarf_Die *scope, unsigned int depth)
{
	Dwarf_Die child;

	for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
		const size_t before = unit->functions.len;
		const int tag = dwarf_tag(&child);

		if (tag == DW_TAG_subprogram)
			add_ranges(&unit->functions, &child, unit->entries.len);
		if (unit->functions.len > before)
			vec_push(&unit->entries, child);
		if (depth < MOST_NESTED && may_hold_functions(tag))
			index_functions(unit, &child, depth + 1);
	}
}

/* With -gsplit-dwarf, the functions are in another file. */
static void index_unit(struct dwarf_unit *unit)
{
	Dwarf_Die split = {0};

	dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	index_functions(unit, split.addr ? &split : &unit->die, 0);
	ranges_seal(&unit->functions);
	unit->indexed = true;
}

/* Moves to the block or inlined call, directly inside the scope, that holds the address. */
static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die child;

	for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
		const int tag = dwarf_tag(&child);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(&child, address) > 0) {
			*scope = child;
			return true;
		}
	}
	return false;
}

/* The real function, and then each call inlined in it. */
static size_t find_calls(struct dwarf_unit *unit, uint64_t address, Dwarf_Die *calls, size_t most)
{
	if (!unit->indexed)
		index_unit(unit);

	const struct range *function = ranges_find(&unit->functions, address);

	if (!function)
		return 0;

	Dwarf_Die scope = unit->entries.at[function->value];
	size_t count = 0;

	calls[count++] = scope;
	while (count < most && count < MOST_NESTED && enter_scope(&scope, address)) {
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
			calls[count++] = scope;
	}
	return count;
}

static const char *text_of(Dwarf_Die *die, unsigned int name)
{
	return dwarf_formstring(dwarf_attr_integrate(die, name, &(Dwarf_Attribute){0}));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Word value = 0;

	return dwarf_formudata(dwarf_attr(die, name, &(Dwarf_Attribute){0}), &value) ? 0 : value;
}

/*
 * In C a linkage name is only an internal alias, such as __GI_memcpy. Before DWARF 4 it had no
 * attribute of its own, and compilers for every processor used that of MIPS.
 */
static const char *function_name(Dwarf_Die *die)
{
	const char *linkage =
		text_of(die, DW_AT_linkage_name) ?: text_of(die, DW_AT_MIPS_linkage_name);
	const bool mangled =
		linkage && linkage[0] == '_' && (linkage[1] == 'Z' || linkage[1] == 'R');

	return mangled ? linkage : text_of(die, DW_AT_name);
}

static const char *call_file(struct dwarf_unit *unit, Dwarf_Die *call)
{
	Dwarf_Files *files = NULL;

	if (dwarf_getsrcfiles(&unit->die, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, number_of(call, DW_AT_call_file), NULL, NULL);
}

/*
 * Finds the file that defines a static function. The function may be described in another unit,
 * whose list of files then counts.
 */
static void find_home(struct dwarf_unit *unit, Dwarf_Die *die, struct source_frame *frame)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files = NULL;
	Dwarf_Word index = 0;
	Dwarf_Die owner;
	uint8_t type = 0;

	frame->is_global = dwarf_hasattr_integrate(die, DW_AT_external);
	if (frame->is_global ||
	    dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) ||
	    dwarf_cu_info(attribute.cu, NULL, &type, &owner, NULL, NULL, NULL, NULL))
		return;
	if (!dwarf_getsrcfiles(type == DW_UT_split_compile ? &unit->die : &owner, &files, NULL))
		frame->home = dwarf_filesrc(files, index, NULL, NULL);
}

char *lines_home(const struct source_frame *frame)
{
	char *path =
		lines_path(&(struct source_frame){.folder = frame->folder, .file = frame->home});
	char *end = path;

	for (const char *at = path, *next = NULL; *at; at = next) {
		char *parent = memrchr(path, '/', (size_t)(end - path));

		next = strchrnul(at + 1, '/');
		if (parent && text_after(at, "/../"))
			end = parent;
		else if (!text_after(at, "/./") && !text_after(at, "//"))
			end = (char *)memmove(end, at, (size_t)(next - at)) + (next - at);
	}
	*end = '\0';
	return path;
}

char *lines_path(const struct source_frame *frame)
{
	if (!frame->file || frame->file[0] == '/' || !frame->folder || frame->folder[0] != '/')
		return xstrdup(frame->file ?: "");
	return xasprintf("%s/%s", frame->folder, frame->file);
}

size_t lines_find(struct lines *lines, uint64_t address, struct source_frame *frames, size_t most)
{
	GUARD_LIBDW(lines->module);

	const struct range *code = ranges_find(&lines->code, address - lines->bias);

	if (!code)
		return go_lines(module_go(lines->module), address, frames, most);
	address -= lines->bias;

	struct dwarf_unit *unit = &lines->units.at[code->value];
	Dwarf_Die calls[MOST_NESTED];
	const size_t count = find_calls(unit, address, calls, most);
	const char *folder = text_of(&unit->die, DW_AT_comp_dir);
	Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
	int line = 0;

	dwarf_lineno(row, &line);
	frames[0] = (struct source_frame){NULL, folder, dwarf_linesrc(row, NULL, NULL),
					  .line = (uint32_t)line};
	for (size_t i = 0; i < count; i++) {
		Dwarf_Die *call = &calls[count - 1 - i];

		frames[i].function = function_name(call);
		find_home(unit, call, &frames[i]);
		if (i + 1 < count)
			frames[i + 1] = (struct source_frame){
				NULL, folder, call_file(unit, call),
				.line = (uint32_t)number_of(call, DW_AT_call_line)};
	}
	return count ?: 1;
}

static void add_inlined(Dwarf_Die *scope, unsigned int depth, size_t *left, struct intern *names)
{
	Dwarf_Die child;

	for (int end = dwarf_child(scope, &child); !end && *left;
	     end = dwarf_siblingof(&child, &child)) {
		const int tag = dwarf_tag(&child);
		const char *name = tag == DW_TAG_inlined_subroutine ? function_name(&child) : NULL;

		--*left;
		if (name)
			intern_add_text(names, name);
		if (depth < MOST_NESTED &&
		    (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
		     tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module))
			add_inlined(&child, depth + 1, left, names);
	}
}

struct intern lines_inlined(struct lines *lines, const struct addresses *first)
{
	GUARD_LIBDW(lines->module);
	scoped(freep) bool *is_first = xcalloc(lines->units.len, sizeof(*is_first));
	struct intern names = {0};
	size_t left = MOST_SEARCHED;

	vec_each(address, first) {
		const struct range *code = ranges_find(&lines->code, *address - lines->bias);

		if (code)
			is_first[code->value] = true;
	}
	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < lines->units.len && left; i++) {
			Dwarf_Die *die = &lines->units.at[i].die, split = {0};

			if (is_first[i] == pass)
				continue;
			dwarf_cu_info(die->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
			add_inlined(split.addr ? &split : die, 0, &left, &names);
		}
	}
	return names;
}
