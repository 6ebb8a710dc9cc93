/*
 * What lies at a data address. A variable is found from the code of its file, since the two keep
 * their distance wherever the file is loaded. Anything else goes by its mapping.
 */
#include "process/processes_state.h"

#include "base/clock.h"
#include "base/text.h"
#include "symbol/procfs.h"

#include <sys/param.h>

enum {
	MOST_DATA = 1 << 16,
	FRESH_MS = 20, /* for which a reading of /proc is believed */
};

#define LARGEST_STACK (UINT64_C(128) << 20) /* the least gap that the kernel leaves for one */
#define FURTHEST_HEAP (UINT64_C(1) << 30)   /* from the end of the program */

static uint32_t add_datum(struct processes *processes, const char *name, const char *path)
{
	scoped(freep) char *key = xasprintf("%s%c%s", name, '\0', path);
	const size_t size = strlen(name) + strlen(path) + 2;
	const uint32_t number = processes->data.keys.len < MOST_DATA
					? intern_add(&processes->data, key, size)
					: intern_find(&processes->data, key, size);

	return number == INTERN_NONE ? DATUM_LATER : number;
}

void data_start(struct processes *processes)
{
	static const char *const names[] = {
		[DATUM_NONE] = "",
		[DATUM_UNKNOWN] = "[unknown]",
		[DATUM_LATER] = "[later data]",
		[DATUM_KERNEL] = "[kernel]",
		[DATUM_ANONYMOUS] = "[anon]",
		[DATUM_HEAP] = "[heap]",
		[DATUM_STACK] = "[stack]",
	};

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		add_datum(processes, names[i], "");
}

struct datum processes_datum_at(const struct processes *processes, uint32_t datum)
{
	const char *name = processes->data.keys.at[datum].bytes;

	return (struct datum){name, name + strlen(name) + 1};
}

static uint32_t datum_of_path(struct processes *processes, const char *path)
{
	if (text_after(path, "[stack"))
		return DATUM_STACK;
	if (*path == '[')
		return add_datum(processes, path, "");
	if (code_is_anonymous(path))
		return DATUM_ANONYMOUS;

	scoped(freep) char *file = code_undeleted(path);

	return add_datum(processes, basename(file), file);
}

void data_map(struct processes *processes, struct process *process,
	      const struct sink_mapping *mapping)
{
	const uint64_t end = mapping->start + mapping->size;

	if (end <= mapping->start)
		return;
	space_add(&process->data,
		  (struct space_map){mapping->start, end,
				     .module = datum_of_path(processes, mapping->path)});
	/* Nothing tells of an unmapping, but data in a library's place shows that it has gone. */
	vec_each(map, &process->space) {
		if (map->start >= mapping->start && map->end <= end &&
		    map->module != process->program) {
			map->module = CODE_ID_ANONYMOUS;
			process->token = ++processes->last_token;
		}
	}
}

/* The address in the file whose code that is. False if the file does not reach so far. */
static bool address_in(const struct module *module, const struct space_map *map, uint64_t address,
		       uint64_t *own)
{
	const struct range *segment = NULL;

	/* The mapping starts at a page, which the segment before its own may share. */
	vec_each(each, &module->segments)
		if (each->start < map->offset + (map->end - map->start) &&
		    each->end > map->offset &&
		    (!segment || segment->start < map->offset || each->start == map->offset))
			segment = each;
	if (!segment)
		return false;
	*own = address - map->start + map->offset - segment->start + segment->value;
	return true;
}

/* The variable at the address, or else its file; or DATUM_NONE if that code's file ends before. */
static uint32_t find_in_file(struct processes *processes, const struct process *process,
			     const struct space_map *map, uint64_t address, uint64_t *beyond)
{
	struct module *module = code_open(processes, process, map);
	uint64_t own = 0;

	if (!module || !address_in(module, map, address, &own))
		return DATUM_NONE;
	*beyond = own - module->high;
	if (own < module->low || own >= module->high)
		return DATUM_NONE;

	const char *path = processes->codes.at[map->module].path;

	return add_datum(processes, module_variable(module, own) ?: basename(path), path);
}

/* The kernel tells of no mapping that mremap() moves, nor of those from before we came. */
static const struct space_map *ask_proc(struct processes *processes, struct process *process,
					uint64_t address)
{
	const uint64_t now = clock_ns(CLOCK_MONOTONIC);

	if (now - process->maps_ns > FRESH_MS * NS_PER_MS) {
		scoped(procfs_maps_free) struct procfs_maps maps = {.with_data = true};

		error_discard(procfs_read_maps(process->image->pid, &maps));
		/* Once the process has ended, the last reading is the best there is. */
		if (maps.len)
			vec_free(&process->read_maps);
		vec_each(map, &maps)
			vec_push(&process->read_maps,
				 {map->start, map->end,
				  .module = datum_of_path(processes, map->path)});
		process->maps_ns = now;
	}
	return space_find(&process->read_maps, address);
}

static uint32_t find_mapping(struct processes *processes, struct process *process, uint64_t address)
{
	const struct space_map *map = space_find(&process->data, address);
	const struct space_map *above = space_above(&process->data, address);

	/* A fault is sampled before the stack has grown to hold its address. */
	if (!map && above && above->module == DATUM_STACK && above->end - address < LARGEST_STACK)
		return DATUM_STACK;
	if (!map && processes->host.live)
		map = ask_proc(processes, process, address);
	return map ? map->module : DATUM_UNKNOWN;
}

uint32_t processes_datum(struct processes *processes, struct process *process, uint64_t address)
{
	const struct space *code = &process->space;
	const struct space_map *above = space_above(code, address);
	const size_t index = above ? (size_t)(above - code->at) : code->len;
	uint64_t past_program = UINT64_MAX;

	if (address >> 63)
		return DATUM_KERNEL;
	/* A file's variables follow its code, and its constants may come before. */
	for (size_t i = index ? index - 1 : 0; i <= index && i < code->len; i++) {
		uint64_t beyond = UINT64_MAX;
		const uint32_t datum =
			find_in_file(processes, process, &code->at[i], address, &beyond);

		if (datum)
			return datum;
		if (code->at[i].module == process->program)
			past_program = beyond;
	}

	const uint32_t datum = find_mapping(processes, process, address);

	/* Newer kernels tell of the first piece of the heap before they know it for one. */
	if (datum == DATUM_ANONYMOUS && past_program < FURTHEST_HEAP + LARGEST_STACK &&
	    (!above || above->start - address > 4 * FURTHEST_HEAP))
		return DATUM_HEAP;
	return datum == DATUM_UNKNOWN && above && above->start <= address ? DATUM_ANONYMOUS : datum;
}

void data_free(struct process *process)
{
	vec_free(&process->data);
	vec_free(&process->read_maps);
	process->maps_ns = 0;
}
