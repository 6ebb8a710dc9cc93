#include "function/sites.h"

#include "agent/agent.h"
#include "base/text.h"
#include "function/landings.h"
#include "function/names_pattern.h"
#include "function/targets.h"

#include <string.h>
#include <sys/param.h>

struct site_finder {
	struct function_names *names;
	bool is_for_agent;
	struct followed_files files;
	struct follower follower;
};

struct site_finder *site_finder_new(struct function_names *names)
{
	struct site_finder *finder = xcalloc(1, sizeof(*finder));

	finder->names = names;
	return finder;
}

void site_finder_serve_agent(struct site_finder *finder)
{
	finder->is_for_agent = true;
}

static void file_free(struct followed_file *file)
{
	vec_each(extent, &file->extents)
		body_free(extent->body);
	extents_free(&file->extents);
	image_free(&file->image);
	vec_free(&file->wanted);
	vec_free(&file->unwinders);
	vec_free(&file->jumpers);
	free(file);
}

void site_finder_free(struct site_finder *finder)
{
	if (!finder)
		return;
	vec_each(file, &finder->files)
		file_free(*file);
	vec_free(&finder->files);
	vec_free(&finder->follower.files);
	vec_free(&finder->follower.hiding);
	vec_free(&finder->follower.findings);
	free(finder);
}

void modules_sites_free(struct modules_sites *modules)
{
	vec_each(module, modules) {
		vec_free(&module->sites);
		vec_free(&module->bodies);
		vec_free(&module->indirect);
		vec_free(&module->barred);
		vec_free(&module->cramped);
	}
	vec_free(modules);
}

static struct followed_file *file_of(struct site_finder *finder, struct module *module)
{
	vec_each(file, &finder->files) {
		if ((*file)->image.module == module)
			return *file;
	}

	struct followed_file *file = *vec_push(&finder->files, xcalloc(1, sizeof(*file)));

	image_init(&file->image, module);
	file->is_linker = name_is_linker(module->path);
	file->is_libc = name_is_libc(module->path);
	if (!file->image.flaw)
		landings_seek(file);
	return file;
}

const uint8_t *site_finder_bytes(struct site_finder *finder, struct module *module,
				 uint64_t address)
{
	static const uint8_t none[2 * INSTRUCTION_LONGEST];

	return image_bytes(&file_of(finder, module)->image, address, 1) ?: none;
}

/*
 * A batch without the dynamic linker comes from dlopen(). What the process had loaded before is
 * then sought first, and may be any file that we have seen.
 */
static void begin(struct site_finder *finder, struct modules_sites *modules)
{
	struct follower *follower = &finder->follower;
	bool is_first = false;

	follower->modules = modules;
	follower->files.len = follower->hiding.len = follower->findings.len = 0;
	follower->lacks_choice = false;
	vec_each(module, modules) {
		is_first |=
			(*vec_push(&follower->files, file_of(finder, module->module)))->is_linker;
		module->sites.len = module->bodies.len = 0;
	}
	vec_each(file, &finder->files) {
		bool hides = !is_first;

		vec_each(member, &follower->files)
			hides &= *member != *file;
		if (hides)
			vec_push(&follower->hiding, *file);
	}
}

/* The names end with NULL. */
static bool is_export(struct code_image *image, const char *const *names, uint64_t address)
{
	for (; *names; names++) {
		const struct image_symbols found = image_exports(image, *names);

		vec_each(symbol, &found) {
			if (symbol->address == address)
				return true;
		}
	}
	return false;
}

#define NAME_OF(name) #name,

/* The agent calls these on the program's behalf, so those calls are the program's. */
static const char *const forwarded[] = {WRAPPED(NAME_OF) WRAPPED_NEWER(NAME_OF) "confstr", NULL};
/* It stands in for these, or has handed over its counts by the time that they are called. */
static const char *const replaced[] = {"syscall", "_exit",   "execl",   "execle",
				       "execlp",  "execv",   "execve",  "execveat",
				       "execvp",  "execvpe", "fexecve", NULL};
/* See site_code.is_hazard. */
static const char *const hazards[] = {"vfork",        "clone",       "posix_spawn",
				      "posix_spawnp", "pidfd_spawn", "pidfd_spawnp",
				      "dup2",         "dup3",        NULL};

static const char *agent_refusal(struct followed_file *file, const struct function_symbol *symbol)
{
	if (file->is_libc && is_export(&file->image, replaced, symbol->address))
		return "the agent stands in for it; try --function-by probe";
	if (file->is_linker &&
	    is_export(&file->image, (const char *[]){"_dl_debug_state", NULL}, symbol->address))
		return "a debugger keeps a breakpoint there";
	if (text_after(symbol->symbol, "Builtins_"))
		return "V8 runs a copy of its built-in functions; try --function-by probe";
	return NULL;
}

static void add_hazards(struct follower *follower, size_t module)
{
	struct followed_file *file = follower->files.at[module];
	struct extents *extents = follow_extents(file);

	for (const char *const *name = hazards; *name; name++) {
		const struct image_symbols found = image_exports(&file->image, *name);

		vec_each(symbol, &found) {
			const uint64_t entry = extents_entry_site(extents, symbol->address);
			struct code_extent *extent = extents_find(extents, entry);
			struct body *body =
				extent ? body_reach(extents, extent, symbol->address) : NULL;

			if (body && !body->is_garbled && body_has_step(body, entry) &&
			    !follow_bar(&follower->modules->at[module], entry))
				vec_push(
					&follower->findings,
					{module,
					 {entry, .code = {.is_hazard = true, .is_uncounted = true}},
					 body});
		}
	}
}

/* Whose row has that code. Two IFUNCs may choose the same, as memcpy() and memmove() do. */
static const struct function_symbol *find_owner(struct follower *follower, size_t module,
						uint64_t chosen)
{
	const struct function_symbol *first = NULL;

	vec_each(other, &follower->files.at[module]->wanted) {
		if (!other->is_indirect && other->address == chosen)
			return other;
		if (other->is_indirect && (!first || other->rank < first->rank) &&
		    follow_choice(follower, module, other->address) == chosen)
			first = other;
	}
	return first;
}

/* Gives why it is not counted, or NULL. */
static const char *add_function(struct site_finder *finder, size_t module,
				const struct function_symbol *symbol)
{
	struct follower *follower = &finder->follower;
	struct followed_file *file = follower->files.at[module];
	const char *refusal = follower->modules->at[module].refusal ?: file->image.flaw;
	union site_code code = {0};

	if (!refusal && finder->is_for_agent)
		refusal = agent_refusal(file, symbol);
	if (refusal)
		return refusal;
	code.function = symbol->function % FUNCTIONS_MAX;
	code.serves_agent = file->is_libc && !is_export(&file->image, forwarded, symbol->address);
	code.is_hazard = file->is_libc && is_export(&file->image, hazards, symbol->address);
	if (!symbol->is_indirect)
		return follow_function(follower, module, symbol->address, code);

	const uint64_t chosen = follow_choice(follower, module, symbol->address);

	if (!chosen)
		return NULL;
	if (chosen < file->image.code_start || chosen >= file->image.code_end)
		return "it is an IFUNC whose choice is unknown or in another file, such as the "
		       "vDSO";

	const struct function_symbol *other = find_owner(follower, module, chosen);

	if (other == symbol)
		return follow_function(follower, module, chosen, code);
	function_names_share(finder->names, symbol->function, other->function);
	return NULL;
}

static void add_module(struct site_finder *finder, size_t index)
{
	const struct module_sites *module = &finder->follower.modules->at[index];
	struct followed_file *file = finder->follower.files.at[index];

	if (module->is_agent)
		return;
	if (!file->is_matched)
		file->wanted = function_names_match(finder->names, module->module);
	file->is_matched = true;
	vec_each(symbol, &file->wanted) {
		const char *refusal = add_function(finder, index, symbol);

		if (refusal)
			function_names_refuse(finder->names, symbol->function, module->module,
					      refusal);
	}
	if (module->refusal || file->image.flaw)
		return;
	landings_add(&finder->follower, index);
	if (finder->is_for_agent && file->is_libc)
		add_hazards(&finder->follower, index);
}

/* At one address: arrivals, the entry, and then the way out that says the most. */
static int rank_of(const struct finding *finding)
{
	static const int ranks[] = {[SITE_ENTRY] = 1,
				    [SITE_LANDING] = 2,
				    [SITE_LOOP] = 3,
				    [SITE_RETURN] = 4,
				    [SITE_LEAVE] = 5};

	return finding->body ? ranks[finding->site.code.kind] : 0;
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return COMPARE(a->module, b->module)                 ?:
	       COMPARE(a->site.address, b->site.address)     ?:
	       COMPARE(rank_of(a), rank_of(b))               ?:
	       COMPARE(a->site.code.word, b->site.code.word);
}

static void hand_over(struct follower *follower)
{
	const struct body *latest = NULL;

	vec_sort(&follower->findings, compare_findings);
	vec_each(finding, &follower->findings) {
		struct module_sites *module = &follower->modules->at[finding->module];
		const struct finding *before = finding > follower->findings.at ? finding - 1 : NULL;

		if (before && (before->module != finding->module ||
			       before->site.address != finding->site.address))
			before = NULL;
		if (!finding->body || (before && rank_of(before) >= MIN(rank_of(finding), 2)))
			continue;
		if (finding->site.code.kind == SITE_ENTRY && before)
			finding->site.code.is_jumped_to = true;
		vec_push(&module->sites, finding->site);
		if (finding->body != latest)
			vec_push(&module->bodies, targets_describe(finding->body));
		latest = finding->body;
	}
}

static void add_neighbours(struct module_sites *module, struct extents *extents, uint64_t address)
{
	const size_t first =
		count_up_to(extents->at, extents->len, end, address - MIN(address, PATCH_NEARBY));

	for (struct code_extent *extent = extents->at + first;
	     extent < extents->at + extents->len && extent->start < address + PATCH_NEARBY;
	     extent++) {
		struct body *body = extent->flaw || extent->is_second
					    ? NULL
					    : body_reach(extents, extent, extent->start);
		bool is_new = body && !body->flaw && !body->is_garbled;

		vec_each(known, &module->bodies)
			is_new &= (*known)->start != extent->start;
		if (is_new)
			vec_push(&module->bodies, targets_describe(body));
	}
}

/* A later function's way into a body may have cast doubt on an earlier one's sites there. */
static bool has_stale_site(const struct follower *follower)
{
	vec_each(finding, &follower->findings) {
		if (finding->body && (finding->body->is_garbled ||
				      !body_has_step(finding->body, finding->site.address)))
			return true;
	}
	return false;
}

bool site_finder_find(struct site_finder *finder, struct modules_sites *modules)
{
	do {
		begin(finder, modules);
		for (size_t i = 0; i < modules->len; i++)
			add_module(finder, i);
	} while (has_stale_site(&finder->follower));
	if (finder->follower.lacks_choice)
		return false;
	hand_over(&finder->follower);
	for (size_t i = 0; i < modules->len; i++) {
		vec_each(address, &modules->at[i].cramped)
			add_neighbours(&modules->at[i],
				       follow_extents(finder->follower.files.at[i]), *address);
	}
	return true;
}
