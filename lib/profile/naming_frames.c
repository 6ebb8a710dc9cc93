#include "profile/naming_frames.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/thread.h"
#include "profile/naming_generated.h"
#include "profile/naming_kernel.h"
#include "profile/users.h"
#include "symbol/clue.h"
#include "symbol/namesake.h"

#include <sys/resource.h>

struct frame_namer {
	struct namer namer;
	const struct processes *processes;
	struct frame_use *uses;
	uint64_t samples;
	struct generated_namer generated;
};

static uint32_t add_module(struct profile *profile, const char *path, const char *build_id)
{
	return profile_add_module(profile,
				  (struct profile_module){profile_add_string(profile, path),
							  profile_add_string(profile, build_id)});
}

static bool may_stay_open(const struct module *file)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) || file->fd < 0 ||
	       (rlim_t)file->fd < limit.rlim_cur / 2;
}

static void name_file(struct frame_namer *state, const struct code *code,
		      const struct naming_item *first, const struct naming_item *end,
		      uint64_t samples)
{
	struct profile *profile = state->namer.profile;
	struct module *file = code->module;
	const bool keep = state->namer.request->cache;

	if (file && !(keep ? module_recheck(file) : module_reopen(file)))
		profile_warn(profile, NAMING_OFFSETS_WARNING, file->failure->message);
	if (file && code->unproven)
		profile_warn(profile, NAMING_UNPROVEN_WARNING, file->path);

	const uint32_t module = add_module(profile, code->path, file ? file->build_id : NULL);

	if (file && file->fd >= 0) {
		const struct identity user = module_identity(file);

		users_add(profile, module, &user);
	}
	if (file && processes_host(state->processes)->live)
		clues_add(&profile->clues, file);
	namer_name_file(&state->namer, file, module, first, end,
			namer_wants_lines(&state->namer, samples, state->samples));
	/* There may be more modules than descriptors, but a deleted one must stay open. */
	if (file && !(keep && may_stay_open(file)) && module_is_at_path(file))
		module_close(file);
}

/* A saved profile may be shared, so it holds no kernel address. */
static void name_kernel(struct frame_namer *state, const struct code *code,
			const struct naming_item *first, const struct naming_item *end)
{
	const struct recorded_kernel *kernel = processes_kernel(state->processes);
	struct profile *profile = state->namer.profile;
	struct naming_cache *cache = state->namer.request->cache;
	scoped(kernel_names_free) struct kernel_names own = {0};
	struct kernel_names *names = cache ? &cache->kernel : &own;

	if (!names->read_ns)
		kernel_names_read(names, state->processes);

	scoped(freep) char *failure = names->failure ? error_words(names->failure) : NULL;
	const uint64_t shift = names->shift;

	if (failure)
		profile_warn(profile, "the kernel's functions have no names: %s", failure);
	for (const struct naming_item *item = first; item < end; item++) {
		const uint64_t address = item->offset + shift;
		const struct kernel_symbol *symbol = kernel_symbols_at(&names->symbols, address);
		const struct space_map *map = space_find(&kernel->modules, item->offset);
		const char *recorded = map ? kernel->names.at[map->module] : NULL;

		/* Modules do not move with the kernel, and may have been loaded again. */
		if (symbol && (symbol->module || recorded) &&
		    (shift || (recorded && !text_equal(recorded, symbol->module ?: ""))))
			symbol = NULL;

		const char *told = processes_kernel_name_at(state->processes, item->offset);
		scoped(freep) char *copy = told ? xstrdup(told) : NULL;
		char *module = copy;
		const struct kernel_symbol named = {.name = strsep(&module, "\t")};

		symbol = told ? &named : symbol;

		const char *path = module ?: recorded ?: symbol && symbol->module ? symbol->module : code->path;

		state->uses[item->number].in_scheduler =
			names->scheduler <= address && address < names->scheduler_end;
		namer_place(&state->namer, &(struct naming_item){.number = item->number},
			    add_module(profile, path, NULL),
			    symbol ? namer_add_symbol(&state->namer, symbol->name, 0)
				   : namer_add_plain(profile, path));
	}
}

/* The functions' numbers last only for the run, so the locations get no offset. */
static void name_python(struct frame_namer *state, const struct code *code,
			const struct naming_item *first, const struct naming_item *end)
{
	struct profile *profile = state->namer.profile;
	const uint32_t module = add_module(profile, code->path, NULL);

	for (const struct naming_item *item = first; item < end; item++) {
		const uint32_t number = (uint32_t)(item->offset >> 32);
		const struct python_function function =
			number == PYTHON_NO_FUNCTION
				? (struct python_function){PROFILE_INEXACT, "", 0}
				: python_function_at(processes_host(state->processes)->python,
						     number);
		const struct profile_line line = {
			profile_add_function(
				profile,
				(struct profile_function){
					.name = profile_add_string(profile, function.name),
					.file = profile_add_string(profile, function.path),
					.ordinal = function.first_line}),
			(uint32_t)item->offset};

		state->namer.locations[item->number] =
			profile_add_location(profile, module, 0, &line, 1);
	}
}

static void name_code(void *arg, const struct naming_item *first, const struct naming_item *end)
{
	struct frame_namer *state = arg;
	const struct code *code = processes_code_at(state->processes, first->file);
	uint64_t samples = 0;

	for (const struct naming_item *item = first; item < end; item++)
		samples += state->uses[item->number].leaf_samples;
	if (code->kind == CODE_GENERATED)
		naming_generated(&state->generated, code, first, end);
	else if (code->kind == CODE_KERNEL)
		name_kernel(state, code, first, end);
	else if (code->kind == CODE_PYTHON)
		name_python(state, code, first, end);
	else
		name_file(state, code, first, end, samples);
}

struct kernel_reader {
	struct kernel_names *names;
	const struct processes *processes;
};

static void *run_reader(void *arg)
{
	const struct kernel_reader *reader = arg;

	kernel_names_read(reader->names, reader->processes);
	return NULL;
}

/* The kernel takes a tenth of a second to list its symbols, so a thread waits for that. */
static struct error *read_kernel(struct kernel_reader *reader, struct error *(*between)(void *arg),
				 void *arg)
{
	struct error *error = NULL;
	pthread_t thread;

	if (!thread_start_quiet(&thread, run_reader, reader))
		return run_reader(reader);
	while (pthread_timedjoin_np(
		thread, NULL,
		(struct timespec[]){clock_timespec(clock_ns(CLOCK_REALTIME) + 2 * NS_PER_MS)}))
		error = error ?: between(arg);
	return error;
}

struct error *naming_prepare(struct naming_cache *cache, const struct processes *processes,
			     struct error *(*between)(void *arg), void *arg)
{
	const size_t count = processes_code_count(processes);
	scoped(freep) bool *used = xcalloc(count, sizeof(*used));

	for (uint32_t i = 0; i < processes_frame_count(processes); i++)
		used[processes_frame_at(processes, i)->code] = true;
	for (uint32_t i = 0; i < count; i++) {
		struct module *file = used[i] ? processes_code_at(processes, i)->module : NULL;

		if (!file || file->namesakes || !module_open(file))
			continue;
		namesakes_keep(file);
		if (!may_stay_open(file) && module_is_at_path(file))
			module_close(file);
		TRY(between(arg));
	}
	if (kernel_names_are_stale(&cache->kernel, processes))
		return read_kernel(&(struct kernel_reader){&cache->kernel, processes}, between,
				   arg);
	return NULL;
}

uint32_t *naming_frames(struct profile *profile, const struct processes *processes,
			struct frame_use *uses, const struct naming_request *request)
{
	static const char *const fixed[] = {[FRAME_CUT] = PROFILE_CUT,
					    [FRAME_OVERFLOW] = "[later addresses]",
					    [FRAME_INTERRUPT] = PROFILE_INTERRUPT,
					    [FRAME_UNFINISHED] = PROFILE_UNFINISHED,
					    [FRAME_RESUMED] = PROFILE_RESUMED};
	const size_t count = processes_frame_count(processes);
	struct frame_namer state = {
		{profile, request, .locations = xcalloc(count, sizeof(uint32_t))},
		processes,
		.uses = uses,
		.generated = {&state.namer, processes, .uses = uses}};
	struct naming_items items = {0};

	for (uint32_t number = 0; number < ARRAY_LEN(fixed); number++) {
		if (uses[number].used)
			namer_place(&state.namer, &(struct naming_item){.number = number}, 0,
				    namer_add_plain(profile, fixed[number]));
	}
	if (uses[FRAME_OVERFLOW].used) {
		profile_warn(profile,
			     "there was room for only %zu distinct addresses, so those that came "
			     "later are shown as [later addresses]; --switch-output starts afresh",
			     count);
	}
	for (uint32_t number = 0; number < count; number++) {
		const struct frame *frame = processes_frame_at(processes, number);

		state.samples += uses[number].leaf_samples;
		if (uses[number].used && number >= FIXED_FRAMES)
			vec_push(&items, {frame->offset, frame->code, number});
	}
	namer_run(&state.namer, &items, name_code, &state);
	naming_generated_finish(&state.generated, state.samples);
	return state.namer.locations;
}
