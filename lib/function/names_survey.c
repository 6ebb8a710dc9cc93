/*
 * A look at the target's modules before the run. Modules are matched one at a time, so only here
 * can a close fit in one rule out the loose fits in others, whichever of them comes first.
 */
#include "function/names_state.h"

#include "agent/function_protocol.h"
#include "agent/preload.h"
#include "base/text.h"
#include "launch/closure.h"
#include "symbol/procfs.h"

#include <limits.h>
#include <sys/param.h>

struct surveyed_module {
	struct module *module;
	struct code_symbols symbols;
	struct name_candidates candidates;
};

struct name_survey {
	VEC(struct surveyed_module);
	const struct function_names *names;
	struct intern paths;
	bool may_grow; /* more code may come than these modules have */
};

static void survey_free(struct name_survey *survey)
{
	vec_each(each, survey) {
		name_candidates_free(&each->candidates);
		code_symbols_free(&each->symbols);
		module_free(each->module);
	}
	vec_free(survey);
	intern_free(&survey->paths);
}

/* Each is the start of a name. Those from getpw on make libc load a library by itself. */
static bool brings_code(const char *symbol)
{
	static const char *const starts[] = {"dlopen",
					     "dlmopen",
					     "dlsym",
					     "execl",
					     "execv",
					     "fexecve",
					     "posix_spawn",
					     "system",
					     "popen",
					     "wordexp",
					     "syscall",
					     "_gfortran_system",
					     "_gfortran_execute",
					     "runtime.main",
					     "getpw",
					     "getgr",
					     "gethostby",
					     "getaddrinfo",
					     "getnameinfo",
					     "iconv_open",
					     "backtrace",
					     "pthread_cancel",
					     "pthread_exit"};

	for (size_t i = 0; i < ARRAY_LEN(starts); i++) {
		if (*symbol == *starts[i] && text_after(symbol, starts[i]))
			return true;
	}
	return false;
}

static void add_module(struct name_survey *survey, const char *path, struct module_user user,
		       uint64_t inode)
{
	const size_t before = survey->paths.keys.len;

	if (intern_add_text(&survey->paths, path) < before)
		return;

	scoped(module_freep) struct module *module =
		module_new(path, "", module_stamp(path, user, inode));

	if (!module_open_through(module, user)) {
		survey->may_grow = true;
		return;
	}

	const struct code_symbols symbols = names_read_symbols(survey->names, module);

	if (!name_is_runtime(path)) {
		vec_each(import, &symbols.imports)
			survey->may_grow |= brings_code(*import);
		/* A static program has them itself, unless it is stripped and we cannot tell. */
		for (size_t i = 0; !before && i < symbols.len; i++)
			survey->may_grow |= brings_code(symbols.at[i].name);
		survey->may_grow |= !symbols.len && !symbols.imports.len;
	}
	vec_push(survey, {take(module), .symbols = symbols});
}

static bool add_file(const char *path, const struct sections *sections, void *survey)
{
	scoped(freep) char *real = realpath(path, NULL);

	(void)sections;
	add_module(survey, real ?: path, (struct module_user){0}, 0);
	return false;
}

static void add_imports(const struct name_survey *survey, struct intern *imports)
{
	vec_each(each, survey) {
		if (name_is_runtime(each->module->path))
			continue;
		vec_each(import, &each->symbols.imports)
			intern_add(imports, *import, strcspn(*import, "@"));
	}
}

/* A library names no dynamic linker either, so a program is known by its type or its entry. */
static bool is_static_program(const struct surveyed_module *each)
{
	GElf_Ehdr header;
	bool is_program = gelf_getehdr(each->module->elf, &header) && header.e_type == ET_EXEC;

	vec_each(symbol, &each->symbols)
		is_program |= text_equal(symbol->name, "_start");
	return is_program && preload_check(each->module->path) == OBSTACLE_STATIC;
}

static void note_home(struct function_names *names, const struct surveyed_module *each)
{
	const uint32_t module = names_add_module(names, each->module);

	vec_each(one, &each->candidates) {
		struct name_search *search = &names->searches[one->pattern];

		if (search->home)
			continue;
		search->home = names->modules.at[module]->path;
		if (!names->static_program && is_static_program(each))
			names->static_program = search->home;
	}
}

static void settle(struct function_names *names, struct name_survey *survey)
{
	scoped(freep) enum name_fit *best = xcalloc(names->patterns.len, sizeof(*best));
	scoped(intern_free) struct intern imports = {0};
	scoped(freep) const char **firsts = xcalloc(names->patterns.len, sizeof(*firsts));

	add_imports(survey, &imports);
	vec_each(pattern, &names->patterns)
		pattern->is_imported =
			intern_find(&imports, pattern->name, strlen(pattern->name)) != INTERN_NONE;
	vec_each(each, survey) {
		names_add_module(names, each->module);
		each->candidates = name_candidates_find(names, each->module, &each->symbols);
		vec_each(one, &each->candidates)
			names->searches[one->pattern].least = best[one->pattern] =
				MAX(best[one->pattern], one->fit);
	}
	vec_each(each, survey) {
		name_candidates_choose(names, &each->candidates);
		name_candidates_compare(names, &each->candidates, firsts);
		note_home(names, each);
	}
}

static size_t count_functions(const struct name_survey *survey)
{
	scoped(intern_free) struct intern identities = {0};

	vec_each(each, survey) {
		vec_each(one, &each->candidates) {
			if (one == each->candidates.at || !name_candidates_share_code(one - 1, one))
				intern_add_text(&identities, one->identity);
		}
	}
	return identities.keys.len;
}

const char *function_names_static_program(const struct function_names *names)
{
	return names->static_program;
}

static struct error *check(struct function_names *names, struct name_survey *survey,
			   struct strings *warnings)
{
	settle(names, survey);
	if (count_functions(survey) > FUNCTIONS_MAX)
		return names_too_many();
	for (size_t i = 0; i < names->patterns.len; i++) {
		if (names->searches[i].home)
			continue;
		if (!survey->may_grow)
			return names_not_found(names, i);

		/* A typing error is better heard of before a long run than after it. */
		scoped(freep) char *nearest = names_nearest(names, i, false);

		if (nearest)
			strings_add(warnings,
				    "'%s' is in no module so far, and is sought in later ones; %s",
				    names->patterns.at[i].typed, nearest);
	}
	return NULL;
}

/* A module is known by its file's name, and a command may be a link to that, as sh is. */
static void follow_command(struct function_names *names, const char *word)
{
	char buffer[PATH_MAX];
	scoped(freep) char *real = realpath(preload_search(word, buffer), NULL);

	vec_each(pattern, &names->patterns) {
		if (real && pattern->module && text_equal(pattern->module, basename(word)))
			pattern->program = xstrdup(real);
	}
}

static void add_command(struct name_survey *survey, char *const *command)
{
	struct closure closure = {add_file, survey, .with_system = true};

	closure_search(&closure, (char *const[]){command[0], NULL});
	survey->may_grow |= closure.has_gaps;
	if (survey->may_grow && command[1])
		closure_search(&closure, command + 1);
}

static void add_running(struct name_survey *survey, uint32_t id)
{
	scoped(procfs_maps_free) struct procfs_maps maps = {0};

	survey->may_grow |= error_discard(procfs_read_maps(id, &maps));
	vec_each(map, &maps) {
		if (*map->path == '/')
			add_module(survey, map->path,
				   (struct module_user){id, .address = map->start}, map->inode);
	}
}

static void add_target(struct name_survey *survey, const struct target_request *target)
{
	scoped(family_close) struct task_family family = {0};
	scoped(target_threads_free) struct target_threads threads = {0};

	if (!target->tasks.len && target->command)
		add_command(survey, target->command);
	vec_each(task, &target->tasks)
		add_running(survey, (uint32_t)task->id);
	if (target->descendants)
		error_discard(family_open(&family, &target->tasks, true, &threads));
	vec_each(member, &family) {
		if (member->kinship != KIN_NAMED)
			add_running(survey, (uint32_t)member->task.id);
	}
}

struct error *function_names_check(struct function_names *names,
				   const struct target_request *target, struct strings *warnings)
{
	scoped(survey_free) struct name_survey survey = {.names = names};

	if (target->command)
		follow_command(names, target->command[0]);
	add_target(&survey, target);
	return check(names, &survey, warnings);
}

/* Of the runtime, only what the program calls is offered, unless the module was typed. */
static void offer_module(const struct surveyed_module *each, const struct intern *imports,
			 const char *typed, const char *start, struct intern *offers)
{
	const bool is_runtime = name_is_runtime(each->module->path);
	scoped(freep) char *needle = xstrndup(start, strcspn(start, ":"));

	vec_each(symbol, &each->symbols) {
		if (symbol->is_label || (is_runtime && symbol->is_local) ||
		    (is_runtime && start == typed &&
		     intern_find(imports, symbol->name, strcspn(symbol->name, "@")) ==
			     INTERN_NONE) ||
		    !(strstr(symbol->name, needle) || text_after("std", needle)))
			continue;

		scoped(name_spelling_free) struct name_spelling spelling =
			name_spelling_of(symbol->name);
		const char *name = text_after(spelling.plain, start) ? spelling.plain
								     : name_own(spelling.plain);
		scoped(freep) char *offer = xasprintf("%.*s%s", (int)(start - typed), typed, name);

		if (text_after(name, start))
			intern_add_text(offers, offer);
	}
}

struct strings function_names_starting(const struct target_request *target, const char *typed)
{
	static const struct function_names none;
	scoped(survey_free) struct name_survey survey = {.names = &none};
	scoped(intern_free) struct intern imports = {0}, offers = {0};
	const char *colon = name_pattern_colon(typed);
	scoped(freep) char *module = colon ? xstrndup(typed, (size_t)(colon - typed)) : NULL;
	struct strings names = {0};

	add_target(&survey, target);
	add_imports(&survey, &imports);
	vec_each(each, &survey) {
		if (colon && name_pattern_has_module(&(struct name_pattern){.module = module},
						     each->module->path))
			offer_module(each, &imports, typed, colon + 1, &offers);
		/* One colon may be the first of two. */
		if (!colon || !colon[1])
			offer_module(each, &imports, typed, typed, &offers);
	}
	vec_each(offer, &offers.keys)
		vec_push(&names, xstrdup(offer->bytes));
	strings_sort(&names);
	return names;
}
