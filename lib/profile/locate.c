/* Gives the collector's frames their names and lines, one module at a time. */
#include "profile/collector_state.h"

#include "symbol/demangle.h"
#include "symbol/jit.h"
#include "symbol/kallsyms.h"
#include "symbol/lines.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum {
	FEWEST_KERNEL_SAMPLES = 100,       /* that are worth naming */
	FEWEST_GENERATED_SAMPLES = 5,      /* that are worth a warning */
	LARGEST_KERNEL_FUNCTION = 1 << 16, /* kallsyms gives no sizes */
};

struct locator {
	struct collector *collector;
	struct profile *profile;
	const struct collector_needs *needs;
	uint32_t *locations;
	size_t done, total;

	/* Each symbol is demangled once: the name of each text, or 0. */
	struct {
		VEC(uint32_t);
	} demangled;
};

struct item {
	struct frame_key key;
	uint32_t frame;
};

struct items {
	VEC(struct item);
};

static void show_progress(const struct locator *locator, const char *what)
{
	if (locator->needs->progress)
		locator->needs->progress(locator->needs->arg, what, locator->done, locator->total);
}

static uint32_t add_plain(struct profile *profile, const char *name)
{
	return profile_add_function(
		profile, (struct profile_function){profile_add_string(profile, name), 0, 0});
}

static uint32_t add_symbol(struct locator *locator, const char *symbol, uint32_t file)
{
	const uint32_t raw = profile_add_string(locator->profile, symbol);

	while (locator->demangled.len <= raw)
		vec_push(&locator->demangled, 0);
	if (!locator->demangled.at[raw]) {
		scoped(freep) char *name = demangle(symbol);

		locator->demangled.at[raw] = profile_add_string(locator->profile, name);
	}
	return profile_add_function(
		locator->profile, (struct profile_function){locator->demangled.at[raw], raw, file});
}

static uint32_t add_source(struct profile *profile, const struct source_frame *source)
{
	if (!source->file || source->file[0] == '/' || !source->folder || source->folder[0] != '/')
		return profile_add_string(profile, source->file);

	scoped(freep) char *path = xasprintf("%s/%s", source->folder, source->file);

	return profile_add_string(profile, path);
}

static void place(struct locator *locator, const struct item *item, uint32_t module,
		  const struct profile_line *lines, size_t count)
{
	locator->locations[item->frame] =
		profile_add_location(locator->profile, module, item->key.offset, lines, count);
	locator->done++;
}

static void place_in(struct locator *locator, const struct item *item, uint32_t module,
		     uint32_t function)
{
	place(locator, item, module, &(struct profile_line){function, 0}, 1);
}

/* The real function is named by its symbol, so that it is the same with and without DWARF. */
static void locate_in_file(struct locator *locator, const struct item *item, uint32_t number,
			   struct module *module, struct lines *dwarf)
{
	struct source_frame sources[PROFILE_MAX_INLINED];
	struct profile_line lines[PROFILE_MAX_INLINED];
	uint64_t address = 0;

	if (!module->handle || !module_address(module, item->key.offset, &address)) {
		place_in(locator, item, number,
			 profile_add_nameless(locator->profile, number, item->key.offset));
		return;
	}

	const struct module_function function = module_function(module, address);
	size_t count = dwarf ? lines_find(dwarf, address, sources, ARRAY_LEN(sources)) : 0;

	if (!count)
		sources[count++] = (struct source_frame){0};
	sources[count - 1].function = function.name ?: sources[count - 1].function;
	for (size_t i = 0; i < count; i++) {
		lines[i].line = sources[i].line;
		lines[i].function =
			sources[i].function
				? add_symbol(locator, sources[i].function,
					     add_source(locator->profile, &sources[i]))
				: profile_add_nameless(locator->profile, number,
						       item->key.offset -
							       (address - function.start));
	}
	place(locator, item, number, lines, count);
}

static uint32_t add_module(struct profile *profile, const struct module *module)
{
	return profile_add_module(
		profile, (struct profile_module){profile_add_string(profile, module->path),
						 profile_add_string(profile, module->build_id)});
}

static void expect_items(struct module *module, const struct item *first, const struct item *end)
{
	struct addresses addresses = {0};
	uint64_t address = 0;

	for (const struct item *item = first; item < end; item++) {
		if (module_address(module, item->key.offset, &address))
			vec_push(&addresses, address);
	}
	module_expect(module, &addresses);
	vec_free(&addresses);
}

static void locate_file(struct locator *locator, const struct code *code, const struct item *first,
			const struct item *end, bool with_lines)
{
	struct module *module = code->module;

	show_progress(locator, module->path);
	if (code->kind == CODE_FILE && !module_reopen(module))
		profile_warn(locator->profile, "%s, so its code is shown as offsets",
			     module->failure->message);
	if (module->handle)
		expect_items(module, first, end);

	scoped(lines_freep) struct lines *dwarf =
		module->handle && with_lines ? lines_new(module) : NULL;
	const uint32_t number = add_module(locator->profile, module);

	for (const struct item *item = first; item < end; item++) {
		if (locator->done % 64 == 63)
			show_progress(locator, module->path);
		locate_in_file(locator, item, number, module, dwarf);
	}
}

static void locate_generated(struct locator *locator, const struct code *code,
			     const struct item *first, const struct item *end, uint64_t samples)
{
	struct profile *profile = locator->profile;
	scoped(freep) char *path = xasprintf("/tmp/perf-%" PRIu32 ".map", code->pid);
	scoped(jit_free) struct jit_map map = {0};
	scoped(error_freep) struct error *error = jit_read(path, profile->info.start_ns, &map);

	if (error)
		profile_warn(profile, "%s, so generated code has no names", error->message);
	else if (!map.ranges.len &&
		 samples > MAX(collector_count(locator->collector) / 20, FEWEST_GENERATED_SAMPLES))
		profile_warn(profile, "generated code has no names; [jit] in pmutool-report(1) "
				      "says how to get them");
	for (const struct item *item = first; item < end; item++) {
		const char *name = jit_find(&map, item->key.offset);
		const bool is_code = name || !item->key.unmapped;

		place_in(locator, item, is_code ? add_module(profile, code->module) : 0,
			 name ? add_plain(profile, name) : profile_add_nameless(profile, 0, 0));
	}
}

static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left;
	const struct kernel_symbol *b = right;

	return COMPARE(a->address, b->address) ?: strcmp(a->name, b->name);
}

/*
 * The kernel takes some 50 ms to list its symbols, so it is asked only if it has a twentieth of the
 * samples. A saved profile may be shared, so it holds no kernel address.
 */
static void locate_kernel(struct locator *locator, const struct code *code,
			  const struct item *first, const struct item *end, uint64_t samples)
{
	const uint32_t module = add_module(locator->profile, code->module);
	scoped(kernel_symbols_free) struct kernel_symbols symbols = {0};
	size_t after = 0;

	if (samples >= MAX(collector_count(locator->collector) / 20, FEWEST_KERNEL_SAMPLES) &&
	    error_discard(kallsyms_read(&symbols)))
		symbols.len = 0;
	vec_sort(&symbols, compare_symbols);
	for (const struct item *item = first; item < end; item++) {
		while (after < symbols.len && symbols.at[after].address <= item->key.offset)
			after++;

		const bool named = after && item->key.offset - symbols.at[after - 1].address <
						    LARGEST_KERNEL_FUNCTION;

		place_in(locator, &(struct item){.frame = item->frame}, module,
			 add_plain(locator->profile,
				   named ? symbols.at[after - 1].name : code->module->path));
	}
}

static void locate_code(struct locator *locator, const struct item *first, const struct item *end,
			uint64_t samples)
{
	const struct code *code = &locator->collector->codes.at[first->key.code];
	const enum collector_lines lines = locator->needs->lines;
	const bool hot = samples >= collector_count(locator->collector) / 5 && samples;

	if (first->frame == FRAME_CUT)
		place_in(locator, first, 0, add_plain(locator->profile, PROFILE_CUT));
	else if (code->kind == CODE_GENERATED)
		locate_generated(locator, code, first, end, samples);
	else if (code->kind == CODE_KERNEL)
		locate_kernel(locator, code, first, end, samples);
	else
		locate_file(locator, code, first, end,
			    lines == LINES_ALL || (lines == LINES_HOT && hot));
}

static int compare_items(const void *left, const void *right)
{
	const struct item *a = left;
	const struct item *b = right;

	return COMPARE(a->key.code, b->key.code) ?: COMPARE(a->key.offset, b->key.offset);
}

uint32_t *collector_locate(struct collector *collector, const struct frame_use *uses,
			   const struct collector_needs *needs)
{
	struct items items = {0};

	for (uint32_t frame = 0; frame < collector->frames.len; frame++) {
		if (uses[frame].used)
			vec_push(&items, {collector->frames.at[frame].key, frame});
	}
	vec_sort(&items, compare_items);

	struct locator locator = {.collector = collector,
				  .profile = collector->profile,
				  .needs = needs,
				  .locations = xcalloc(collector->frames.len, sizeof(uint32_t)),
				  .total = items.len};

	for (size_t first = 0, end = 0; first < items.len; first = end) {
		uint64_t samples = 0;

		for (; end < items.len && items.at[end].key.code == items.at[first].key.code; end++)
			samples += uses[items.at[end].frame].leaf_samples;
		locate_code(&locator, &items.at[first], &items.at[end], samples);
	}
	vec_free(&locator.demangled);
	vec_free(&items);
	return locator.locations;
}
