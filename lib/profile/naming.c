#include "profile/naming.h"

#include "symbol/debugfile.h"
#include "symbol/demangle.h"
#include "symbol/lines.h"

struct file_namer {
	struct namer *namer;
	struct module *file;
	struct lines *dwarf; /* or NULL */
	uint32_t module;

	/* Items come in order, so most are in the same function as the one before. */
	struct {
		const char *name, *folder, *source;
		uint64_t start;
		uint32_t function;
		bool known;
	} latest;
};

static void show_progress(const struct namer *namer, const char *what)
{
	if (namer->request->progress)
		namer->request->progress(namer->request->arg, what, namer->done, namer->total);
}

uint32_t namer_add_plain(struct profile *profile, const char *name)
{
	return profile_add_function(
		profile, (struct profile_function){.name = profile_add_string(profile, name)});
}

uint32_t namer_add_symbol(struct namer *namer, const char *symbol, uint32_t source)
{
	const uint32_t raw = profile_add_string(namer->profile, symbol);

	while (namer->demangled.len <= raw)
		vec_push(&namer->demangled, 0);
	if (!namer->demangled.at[raw]) {
		scoped(freep) char *name = demangle(symbol);

		namer->demangled.at[raw] = profile_add_string(namer->profile, name);
	}
	return profile_add_function(
		namer->profile, (struct profile_function){namer->demangled.at[raw], raw, .file = source});
}

void namer_place(struct namer *namer, const struct naming_item *item, uint32_t module,
		 uint32_t function)
{
	namer->locations[item->number] = profile_add_location(
		namer->profile, module, item->offset, &(struct profile_line){function, 0}, 1);
}

/* `start` is the offset that stands for a function with no name. */
static uint32_t add_function(struct file_namer *file, const struct source_frame *source,
			     uint64_t start)
{
	struct profile *profile = file->namer->profile;

	if (file->latest.known && file->latest.name == source->function &&
	    file->latest.source == source->file && file->latest.folder == source->folder &&
	    file->latest.start == start)
		return file->latest.function;

	scoped(freep) char *path = source->function ? lines_path(source) : NULL;

	file->latest = (__typeof__(file->latest)){
		source->function,
		source->folder,
		source->file,
		start,
		path ? namer_add_symbol(file->namer, source->function,
					profile_add_string(profile, path))
		     : profile_add_nameless(profile, file->module, start),
		true};
	return file->latest.function;
}

/* The real function is named by its symbol, so that it is the same with and without DWARF. */
static void name_item(struct file_namer *file, const struct naming_item *item)
{
	struct source_frame sources[PROFILE_MAX_INLINED];
	struct profile_line lines[PROFILE_MAX_INLINED];
	struct module_function function = {0};
	struct namer *namer = file->namer;
	uint64_t address = 0;
	size_t count = 0;

	if (file->file && module_address(file->file, item->offset, &address)) {
		function = module_function(file->file, address);
		count = file->dwarf ? lines_find(file->dwarf, address, sources, ARRAY_LEN(sources))
				    : 0;
	}
	if (namer->only_better && !count &&
	    (!function.name ||
	     !profile_is_nameless(namer->profile, profile_location(namer->profile, item->number))))
		return;
	if (!count)
		sources[count++] = (struct source_frame){0};
	sources[count - 1].function = function.name ?: sources[count - 1].function;
	for (size_t i = 0; i < count; i++)
		lines[i] = (struct profile_line){
			add_function(file, &sources[i], item->offset - (address - function.start)),
			sources[i].line};
	namer->locations[item->number] =
		profile_add_location(namer->profile, file->module, item->offset, lines, count);
}

static void expect_items(struct module *file, const struct naming_item *first,
			 const struct naming_item *end)
{
	struct addresses addresses = {0};
	uint64_t address = 0;

	for (const struct naming_item *item = first; item < end; item++) {
		if (module_address(file, item->offset, &address))
			vec_push(&addresses, address);
	}
	module_expect(file, &addresses);
	vec_free(&addresses);
}

void namer_name_file(struct namer *namer, struct module *file, uint32_t module,
		     const struct naming_item *first, const struct naming_item *end,
		     bool with_lines)
{
	struct profile *profile = namer->profile;
	const char *path = profile_text(profile, profile_module(profile, module)->path);
	struct file_namer state = {namer, file && file->handle ? file : NULL, .module = module};

	show_progress(namer, path);
	if (state.file)
		expect_items(file, first, end);
	state.dwarf = state.file && with_lines ? lines_new(file) : NULL;

	scoped(freep) char *unread = state.file && with_lines ? debugfile_unread(file) : NULL;

	if (unread)
		profile_warn(profile, "%s: %s", path, unread);
	for (const struct naming_item *item = first; item < end; item++) {
		if (++namer->done % 256 == 0)
			show_progress(namer, path);
		name_item(&state, item);
	}
	lines_freep(&state.dwarf);
	if (!state.file)
		return;
	if (state.file->symbols_lost)
		profile_warn(profile,
			     "cannot read the symbols of %s, so its code is shown as offsets",
			     path);
	state.file->symbols_read = false;
}

bool namer_wants_lines(const struct namer *namer, uint64_t part, uint64_t whole)
{
	return namer->request->lines == LINES_ALL ||
	       (namer->request->lines == LINES_HOT && part && part >= whole / 5);
}

static uint8_t key_byte(const struct naming_item *item, unsigned int byte)
{
	return (uint8_t)(byte < 8 ? item->offset >> 8 * byte : item->file >> 8 * (byte - 8));
}

/* By file and offset. This is a radix sort, since qsort() would be a seventh of a flat profile's
 * cost. */
static void sort_items(struct naming_items *items)
{
	scoped(freep) struct naming_item *spare =
		xreallocarray(NULL, items->cap + 1, sizeof(*spare));
	struct naming_item differ = {0};

	vec_each(item, items) {
		differ.offset |= item->offset ^ items->at[0].offset;
		differ.file |= item->file ^ items->at[0].file;
	}
	for (unsigned int byte = 0; byte < sizeof(differ.offset) + sizeof(differ.file); byte++) {
		if (!key_byte(&differ, byte))
			continue;

		struct naming_item *sorted = spare;
		uint32_t starts[UINT8_MAX + 2] = {0};

		vec_each(item, items)
			starts[key_byte(item, byte) + 1]++;
		for (size_t i = 1; i < ARRAY_LEN(starts); i++)
			starts[i] += starts[i - 1];
		vec_each(item, items)
			sorted[starts[key_byte(item, byte)]++] = *item;
		spare = items->at;
		items->at = sorted;
	}
}

void namer_run(struct namer *namer, struct naming_items *items,
	       void (*name)(void *arg, const struct naming_item *first,
			    const struct naming_item *end),
	       void *arg)
{
	sort_items(items);
	intern_reserve(&namer->profile->locations, namer->only_better ? 0 : items->len);
	namer->total = items->len;
	for (size_t first = 0, end = 0; first < items->len; first = end) {
		while (end < items->len && items->at[end].file == items->at[first].file)
			end++;
		namer->done = first;
		name(arg, &items->at[first], &items->at[end]);
	}
	vec_free(&namer->demangled);
	vec_free(items);
}
