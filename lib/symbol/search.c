#include "symbol/search.h"

#include "base/text.h"
#include "symbol/debugfile.h"

#include <stdlib.h>

char *module_perf_cache(void)
{
	return getenv("PERF_BUILDID_DIR") ? xstrdup(getenv("PERF_BUILDID_DIR"))
					  : xasprintf("%s/.debug", getenv("HOME") ?: "");
}

/* A profile's build ID becomes part of paths and of URLs. */
static bool has_build_id(const struct module_search *search)
{
	const size_t len = strlen(search->build_id);

	return len > 2 && strspn(search->build_id, "0123456789abcdef") == len;
}

static struct error *open_place(const struct module_search *search, const char *place,
				struct module **result)
{
	const bool at_path = text_equal(place, search->path);
	const struct clue *clue = at_path ? search->clue : NULL;
	const struct module_stamp stamp =
		clue ? clue->stamp : module_stamp(place, (struct module_user){0}, 0);
	/*
	 * The profile's user's rights count where the profile chose the place. We chose the others,
	 * unless the profile's path climbs out of them.
	 */
	const bool named = text_after(place, search->path) || strstr(search->path, "../");
	scoped(module_freep) struct module *module = module_new(place, search->build_id, stamp);

	if (at_path && !clue && search->elsewhere && !*search->build_id)
		return error_new(ERROR_NOT_FOUND, "no build ID tells which %s ran", place);
	module->symfs = search->symfs;
	if (search->user)
		module_add_identity(module, search->user);
	if (clue && !module_open_through(module, clue->user))
		return take(module->failure);
	if (!clue)
		TRY(module_open_as(module, named ? search->user : NULL));
	if (module->is_debug_file && !search->debug_file_will_do)
		return error_new(ERROR_NOT_FOUND, "%s is a debug file, and holds no code", place);
	/* Only the file at the old path can be judged so: a copy has its own time and inode. */
	if (at_path && !*search->build_id &&
	    ((search->until_ns && stamp.modified_ns > search->until_ns) ||
	     (search->inode && stamp.inode != search->inode)))
		return error_new(ERROR_INPUT, "%s has changed since it ran", place);
	*result = take(module);
	return NULL;
}

/* Keeps the failure that says most: a file that is there, but wrong, beats one that is missing. */
static bool try_places(const struct module_search *search, const struct strings *places,
		       struct module **module, struct error **error)
{
	vec_each(place, places) {
		scoped(error_freep) struct error *failure = open_place(search, *place, module);

		if (!failure)
			return true;
		if (!*error ||
		    ((*error)->kind == ERROR_NOT_FOUND &&
		     (failure->kind != ERROR_NOT_FOUND || text_equal(*place, search->path)))) {
			error_free(*error);
			*error = take(failure);
		}
	}
	return false;
}

static bool try_download(const struct module_search *search, bool debug_file,
			 struct module **module, struct error **error)
{
	scoped(strings_free) struct strings places = {0};
	char *path = debugfile_download(search->build_id, debug_file);

	if (path)
		vec_push(&places, path);
	return try_places(search, &places, module, error);
}

static void list_copies(const struct module_search *search, struct strings *places)
{
	const char *path = search->path, *id = search->build_id;
	scoped(freep) char *cache = module_perf_cache();

	if (search->symfs) {
		strings_add(places, "%s/%s", search->symfs, path + (*path == '/'));
		strings_add(places, "%s/%s", search->symfs, basename(path));
	}
	strings_add(places, "%s", path);
	if (!has_build_id(search))
		return;
	strings_add(places, "./%s", basename(path));
	strings_add(places, "%s/.build-id/%.2s/%s/%s", cache, id, id + 2,
		    text_equal(path, MODULE_VDSO) ? "vdso" : "elf");
}

bool module_is_proven(const struct module_search *search, const struct module *module)
{
	return *search->build_id ||
	       (search->clue && module_same_contents(module->stamp, search->clue->stamp));
}

struct error *module_search(const struct module_search *search, struct module **module)
{
	scoped(strings_free) struct strings copies = {0};
	scoped(strings_free) struct strings debug_files = {0};
	scoped(error_freep) struct error *error = NULL;

	list_copies(search, &copies);
	if (try_places(search, &copies, module, &error))
		return NULL;
	if (!has_build_id(search))
		return take(error);
	if (try_download(search, false, module, &error))
		return NULL;
	if (!search->debug_file_will_do)
		return take(error);
	debugfile_list_copies(search->symfs, search->build_id, basename(search->path),
			      &debug_files);
	debugfile_list_own(search->path, search->build_id, NULL, &debug_files);
	return try_places(search, &debug_files, module, &error) ||
			       try_download(search, true, module, &error)
		       ? NULL
		       : take(error);
}
