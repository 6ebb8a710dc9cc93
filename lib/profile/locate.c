/* Gives the collector's frames their names and lines, one module at a time. */
#include "profile/collector_state.h"

#include "kernel/kallsyms.h"
#include "profile/users.h"
#include "symbol/debugfile.h"
#include "symbol/demangle.h"
#include "symbol/jit.h"
#include "symbol/lines.h"

#include <sys/param.h>

enum {
	FEWEST_GENERATED_SAMPLES = 5 /* that are worth a warning */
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

struct keyed_frame {
	struct frame_key key;
	uint32_t frame;
};

struct keyed_frames {
	VEC(struct keyed_frame);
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
	scoped(freep) char *path = lines_path(source);

	return profile_add_string(profile, path);
}

static void place(struct locator *locator, const struct keyed_frame *item, uint32_t module,
		  const struct profile_line *lines, size_t count)
{
	locator->locations[item->frame] =
		profile_add_location(locator->profile, module, item->key.offset, lines, count);
	locator->done++;
}

static void place_in(struct locator *locator, const struct keyed_frame *item, uint32_t module,
		     uint32_t function)
{
	place(locator, item, module, &(struct profile_line){function, 0}, 1);
}

/* The real function is named by its symbol, so that it is the same with and without DWARF. */
static void locate_in_file(struct locator *locator, const struct keyed_frame *item, uint32_t number,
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

static void expect_items(struct module *module, const struct keyed_frame *first,
			 const struct keyed_frame *end)
{
	struct addresses addresses = {0};
	uint64_t address = 0;

	for (const struct keyed_frame *item = first; item < end; item++) {
		if (module_address(module, item->key.offset, &address))
			vec_push(&addresses, address);
	}
	module_expect(module, &addresses);
	vec_free(&addresses);
}

static void locate_file(struct locator *locator, const struct code *code,
			const struct keyed_frame *first, const struct keyed_frame *end,
			bool with_lines)
{
	struct module *module = code->module;

	show_progress(locator, module->path);
	if (code->kind == CODE_FILE && !module_reopen(module))
		profile_warn(locator->profile, "%s, so its code is shown as offsets",
			     module->failure->message);
	if (module->handle)
		expect_items(module, first, end);

	struct lines *dwarf = module->handle && with_lines ? lines_new(module) : NULL;
	scoped(freep) char *unread = module->handle && with_lines ? debugfile_unread(module) : NULL;
	const uint32_t number = add_module(locator->profile, module);

	if (module->fd >= 0) {
		const struct identity user = module_identity(module);

		users_add(locator->profile, number, &user);
	}
	if (unread)
		profile_warn(locator->profile, "%s: %s", module->path, unread);
	for (const struct keyed_frame *item = first; item < end; item++) {
		if (locator->done % 64 == 63)
			show_progress(locator, module->path);
		locate_in_file(locator, item, number, module, dwarf);
	}
	if (module->symbols_lost)
		profile_warn(locator->profile,
			     "cannot read the symbols of %s, so its code is shown as offsets",
			     module->path);
	/* There may be more modules than descriptors. */
	lines_freep(&dwarf);
	module_close(module);
}

static void locate_generated(struct locator *locator, const struct code *code,
			     const struct keyed_frame *first, const struct keyed_frame *end,
			     uint64_t samples)
{
	struct profile *profile = locator->profile;
	scoped(jit_free) struct jit_map map = {0};
	scoped(error_freep) struct error *error = jit_read(&code->jit, &map);

	if (error)
		profile_warn(profile, "%s, so generated code has no names", error->message);
	else if (!map.ranges.len &&
		 samples > MAX(collector_count(locator->collector) / 20, FEWEST_GENERATED_SAMPLES))
		profile_warn(profile, "generated code has no names; [jit] in pmutool-report(1) "
				      "says how to get them");
	for (const struct keyed_frame *item = first; item < end; item++) {
		const char *name = jit_find(&map, item->key.offset);
		const bool is_code = name || !item->key.unmapped;

		place_in(locator, item, is_code ? add_module(profile, code->module) : 0,
			 name ? add_plain(profile, name) : profile_add_nameless(profile, 0, 0));
	}
}

static uint64_t address_of(const struct kernel_symbols *symbols, const char *name)
{
	const struct kernel_symbol *symbol = kernel_symbols_find(symbols, name);

	return symbol ? symbol->address : 0;
}

/* A saved profile may be shared, so it holds no kernel address. */
static void locate_kernel(struct locator *locator, const struct code *code,
			  const struct keyed_frame *first, const struct keyed_frame *end)
{
	struct profile *profile = locator->profile;
	scoped(kernel_symbols_free) struct kernel_symbols symbols = {0};
	scoped(error_freep) struct error *error = kallsyms_read(&symbols);

	if (error) {
		profile_warn(profile, "the kernel's functions have no names: %s%s%s",
			     error->message, error->hint ? "; " : "", error->hint ?: "");
		symbols.len = 0;
	}
	kernel_symbols_sort(&symbols);

	const uint64_t scheduler = address_of(&symbols, "__sched_text_start");
	const uint64_t scheduler_end = address_of(&symbols, "__sched_text_end");

	for (const struct keyed_frame *item = first; item < end; item++) {
		const uint64_t address = item->key.offset;
		const struct kernel_symbol *symbol = kernel_symbols_at(&symbols, address);
		const char *path = symbol && symbol->module ? symbol->module : code->module->path;
		const struct profile_module module = {.path = profile_add_string(profile, path)};

		locator->collector->frames.at[item->frame].in_scheduler =
			scheduler <= address && address < scheduler_end;
		place_in(locator, &(struct keyed_frame){.frame = item->frame},
			 profile_add_module(profile, module),
			 symbol ? add_symbol(locator, symbol->name, 0) : add_plain(profile, path));
	}
}

static void locate_code(struct locator *locator, const struct keyed_frame *first,
			const struct keyed_frame *end, uint64_t samples)
{
	const struct code *code = &locator->collector->codes.at[first->key.code];
	const enum collector_lines lines = locator->needs->lines;
	const bool hot = samples >= collector_count(locator->collector) / 5 && samples;

	if (first->frame == FRAME_CUT)
		place_in(locator, first, 0, add_plain(locator->profile, PROFILE_CUT));
	else if (code->kind == CODE_GENERATED)
		locate_generated(locator, code, first, end, samples);
	else if (code->kind == CODE_KERNEL)
		locate_kernel(locator, code, first, end);
	else
		locate_file(locator, code, first, end,
			    lines == LINES_ALL || (lines == LINES_HOT && hot));
}

static int compare_items(const void *left, const void *right)
{
	const struct keyed_frame *a = left;
	const struct keyed_frame *b = right;

	return COMPARE(a->key.code, b->key.code) ?: COMPARE(a->key.offset, b->key.offset);
}

uint32_t *collector_locate(struct collector *collector, const struct frame_use *uses,
			   const struct collector_needs *needs)
{
	struct keyed_frames items = {0};

	for (uint32_t frame = 0; frame < collector->frames.len; frame++) {
		/* The marks of waiting are named with their stacks. */
		if (uses[frame].used && (frame == FRAME_CUT || frame >= FIXED_FRAMES))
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
