#include "profile/naming.h"

#include "base/text.h"
#include "symbol/debugfile.h"
#include "symbol/demangle.h"
#include "symbol/lines.h"
#include "symbol/namesake.h"
#include "symbol/stub.h"

struct file_namer {
	struct namer *namer;
	struct module *file;
	struct lines *dwarf; /* or NULL */
	const struct namesakes *namesakes;
	uint32_t module;

	/* Items come in order, so most are in the same function as the one before. */
	struct {
		struct source_frame source;
		uint64_t start;
		uint32_t function;
		bool known;
	} latest;
};

void naming_cache_free(struct naming_cache *cache)
{
	kernel_names_free(&cache->kernel);
	vec_each(file, &cache->files)
		module_free(*file);
	vec_free(&cache->files);
}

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

static struct profile_function of_symbol(struct namer *namer, const char *symbol, uint32_t source)
{
	const uint32_t raw = profile_add_string(namer->profile, symbol);

	while (namer->demangled.len <= raw)
		vec_push(&namer->demangled, 0);
	if (!namer->demangled.at[raw]) {
		scoped(freep) char *name = demangle(symbol);

		namer->demangled.at[raw] = profile_add_string(namer->profile, name);
	}
	return (struct profile_function){namer->demangled.at[raw], raw, .file = source};
}

uint32_t namer_add_symbol(struct namer *namer, const char *symbol, uint32_t source)
{
	return profile_add_function(namer->profile, of_symbol(namer, symbol, source));
}

void namer_place(struct namer *namer, const struct naming_item *item, uint32_t module,
		 uint32_t function)
{
	namer->locations[item->number] = profile_add_location(
		namer->profile, module, item->offset, &(struct profile_line){function, 0}, 1);
}

/* `symbol` is NULL for an inlined function, and for one that only DWARF names. */
static uint32_t add_named(struct file_namer *file, const struct source_frame *source,
			  const struct module_function *symbol)
{
	struct profile *profile = file->namer->profile;
	scoped(freep) char *path = lines_path(source);
	scoped(freep) char *home = source->home ? lines_home(source) : NULL;
	struct profile_function function =
		of_symbol(file->namer, source->function, profile_add_string(profile, path));
	const struct symbol_place place =
		symbol ? namesakes_place(file->namesakes, symbol->start) : (struct symbol_place){0};

	if (text_equal(source->function, STUB_NAME) || demangle_is_rust(source->function))
		return profile_add_function(profile, function);
	function.home = profile_add_string(profile, home);
	function.has_namesake = place.has_namesake;
	if (source->is_global || (symbol && !place.unit)) {
		function.unit = profile_add_string(profile, UNIT_GLOBAL);
	} else if (symbol) {
		function.unit = profile_add_string(profile, *place.unit ? basename(place.unit)
									: UNIT_UNKNOWN);
		function.ordinal = place.ordinal;
	}
	return profile_add_function(profile, function);
}

/* `start` is the offset that stands for a function with no name. */
static uint32_t add_function(struct file_namer *file, const struct source_frame *source,
			     const struct module_function *symbol, uint64_t start)
{
	if (file->latest.known && file->latest.source.function == source->function &&
	    file->latest.source.file == source->file &&
	    file->latest.source.folder == source->folder &&
	    file->latest.source.home == source->home && file->latest.start == start)
		return file->latest.function;
	file->latest = (__typeof__(file->latest)){
		*source, start,
		source->function ? add_named(file, source, symbol)
				 : profile_add_nameless(file->namer->profile, file->module, start),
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
			add_function(file, &sources[i],
				     i == count - 1 && function.name ? &function : NULL,
				     item->offset - (address - function.start)),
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
	const bool keep = namer->request->cache;
	scoped(namesakes_free) struct namesakes namesakes = {0};
	struct file_namer state = {namer, file && file->handle ? file : NULL,
				   .namesakes = &namesakes, .module = module};

	show_progress(namer, path);
	if (state.file && keep) {
		state.namesakes = namesakes_keep(file);
	} else if (state.file) {
		expect_items(file, first, end);
		namesakes = namesakes_find(file);
	}
	/*
	 * Only DWARF can say that two of one name are copies of one function in a header. But a
	 * sampler that goes on cannot wait for that to be read.
	 */
	state.dwarf = state.file && (with_lines || namesakes.any) ? lines_new(file) : NULL;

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
		profile_warn(profile, "cannot read the symbols of %s" NAMING_OFFSETS, path);
	state.file->symbols_read &= keep;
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
