#include "launch/closure.h"

#include "agent/preload.h"
#include "base/file.h"
#include "base/intern.h"
#include "base/text.h"
#include "base/untrusted.h"

#include <dlfcn.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <unistd.h>

enum {
	MOST_WORDS = 32, /* a command may name thousands of files */
	MOST_FILES = 256,
	LARGEST_SETTINGS = 1 << 16,
};

struct closure_files {
	struct closure *closure;
	struct intern paths, libraries;
	struct strings inherited; /* the folders of each DT_RPATH so far */
	struct strings of_user, of_system;
};

static void closure_files_free(struct closure_files *files)
{
	intern_free(&files->paths);
	intern_free(&files->libraries);
	strings_free(&files->inherited);
	strings_free(&files->of_user);
	strings_free(&files->of_system);
}

/* Those that ldconfig caches, and then the dynamic linker's own. */
static void add_system_folders(struct strings *folders)
{
	void *self = dlopen(NULL, RTLD_LAZY);
	Dl_serinfo size;
	glob_t found = {0};

	glob("/etc/ld.so.conf{.d/*.conf,}", GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		scoped(bytes_free) struct bytes text = {0};

		if (error_discard(file_read(found.gl_pathv[i], LARGEST_SETTINGS, &text)))
			continue;
		for (char *rest = text.at, *line = NULL; (line = strsep(&rest, "\n"));) {
			if (*line == '/')
				strings_add(folders, "%.*s", (int)strcspn(line, " \t#"), line);
		}
	}
	globfree(&found);
	if (!self || dlinfo(self, RTLD_DI_SERINFOSIZE, &size))
		return;

	scoped(freep) Dl_serinfo *search = xcalloc(1, size.dls_size);

	*search = size;
	if (dlinfo(self, RTLD_DI_SERINFO, search))
		return;

	const Dl_serpath *paths = search->dls_serpath;

	for (unsigned int i = 0; i < search->dls_cnt; i++)
		strings_add(folders, "%s", paths[i].dls_name);
}

static void add_folders(struct strings *folders, const char *list, const char *user)
{
	scoped(strings_free) struct strings typed = {0};

	strings_split(&typed, list, ":");
	vec_each(folder, &typed) {
		const char *rest =
			text_after(*folder, "$ORIGIN") ?: text_after(*folder, "${ORIGIN}");
		scoped(freep) char *real = rest ? realpath(user, NULL) : NULL;

		strings_add(folders, "%s%s", real ? dirname(real) : "",
			    rest
				    ?: **folder ? *folder
						: ".");
	}
}

/* The dynamic linker passes over a library for another machine. */
static bool is_for(const char *path, unsigned int machine)
{
	scoped(closep) int fd = untrusted_open(NULL, path, &(struct stat){0});
	Elf64_Ehdr header;

	return fd >= 0 && read(fd, &header, sizeof(header)) == sizeof(header) &&
	       (!machine || header.e_machine == machine);
}

static void add_library(struct closure_files *files, const char *library, const struct strings *own,
			unsigned int machine)
{
	const struct strings *const lists[] = {&files->inherited, &files->of_user, own,
					       &files->of_system};

	if (strchr(library, '/')) {
		intern_add_text(&files->paths, library);
		return;
	}
	if (intern_find(&files->libraries, library, strlen(library)) != INTERN_NONE)
		return;
	for (size_t i = own->len != 0; i < ARRAY_LEN(lists); i++) {
		vec_each(folder, lists[i]) {
			scoped(freep) char *path = xasprintf("%s/%s", *folder, library);

			if (!is_for(path, machine))
				continue;
			intern_add_text(&files->libraries, library);
			intern_add_text(&files->paths, path);
			return;
		}
	}
	files->closure->has_gaps = true;
}

static void add_needs(struct closure_files *files, const char *path,
		      const struct sections *sections)
{
	scoped(strings_free) struct strings libraries = {0}, own = {0};

	files->closure->has_gaps |= !sections->len;
	for (size_t i = 0; i < sections->len; i++) {
		if (sections->at[i].sh_type != SHT_DYNAMIC)
			continue;

		scoped(bytes_free) struct bytes table = sections_read(sections, i);
		scoped(bytes_free) struct bytes names =
			sections_read(sections, sections->at[i].sh_link);
		const Elf64_Dyn *entries = (void *)table.at;

		for (size_t j = 0; j < table.len / sizeof(*entries); j++) {
			const Elf64_Sxword tag = entries[j].d_tag;
			const char *text = sections_string(&names, entries[j].d_un.d_val);

			if (*text && tag == DT_NEEDED)
				strings_add(&libraries, "%s", text);
			else if (*text && (tag == DT_RPATH || tag == DT_RUNPATH))
				add_folders(tag == DT_RPATH ? &files->inherited : &own, text, path);
		}
	}
	vec_each(library, &libraries)
		add_library(files, *library, &own, sections->header.e_machine);
}

static void add_preloads(struct closure_files *files)
{
	scoped(strings_free) struct strings preloads = {0};

	strings_split(&preloads, getenv("LD_PRELOAD") ?: "", ": ");
	vec_each(library, &preloads) {
		if (**library)
			add_library(files, *library, &(struct strings){0}, 0);
	}
	files->closure->has_gaps |= access("/etc/ld.so.preload", F_OK) == 0;
}

static bool visit(struct closure_files *files, const char *path)
{
	scoped(sections_close) struct sections sections;

	sections_open(&sections, path);
	if (files->closure->visit(path, &sections, files->closure->arg))
		return true;
	add_needs(files, path, &sections);
	return false;
}

bool closure_search(struct closure *closure, char *const *words)
{
	scoped(closure_files_free) struct closure_files files = {.closure = closure};
	const char *of_user = getenv("LD_LIBRARY_PATH");
	char buffer[PATH_MAX];

	for (size_t i = 0; words[i] && i < MOST_WORDS; i++) {
		const char *program = *words[i] == '-' ? "" : preload_search(words[i], buffer);

		if (access(program, X_OK) == 0)
			intern_add_text(&files.paths, program);
		else
			closure->has_gaps |= !i;
	}
	if (of_user && *of_user && files.paths.keys.len)
		add_folders(&files.of_user, of_user, files.paths.keys.at->bytes);
	if (closure->with_system) {
		add_system_folders(&files.of_system);
		add_preloads(&files);
	}
	for (size_t i = 0; i < files.paths.keys.len && i < MOST_FILES; i++) {
		if (visit(&files, files.paths.keys.at[i].bytes))
			return true;
	}
	closure->has_gaps |= files.paths.keys.len > MOST_FILES;
	return false;
}
