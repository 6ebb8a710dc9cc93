/* Finds the maps and the tables in a folder laid out like perf's pmu-events/arch. */
#include "pmu/vendor_json.h"

#include "base/json_c.h"
#include "base/text.h"
#include "pmu/cpuid.h"
#include "pmu/listfile.h"

#include <sys/stat.h>

#define BLANKS " \t"

enum {
	FILE_MAX = 16 << 20,
	TABLE_FILES_MAX = 200, /* with FILE_MAX, this keeps a table's offsets within 32 bits */
	DEPTH_MAX = 3,         /* below the architecture: vendor, model, sys */
};

static const char *const arches[] = {"arm64", "powerpc", "x86"};

static bool has_type(const char *dir, const char *path, mode_t type)
{
	scoped(freep) char *full = xasprintf("%s/%s", dir, path);
	struct stat info;

	return stat(full, &info) == 0 && (info.st_mode & S_IFMT) == type;
}

static void complain(struct vendor_builder *builder, const char *table, struct error *error)
{
	if (error)
		vendor_builder_complain(builder, table, "%s", error->message);
	error_free(error);
}

static struct error *read_text(const char *dir, const char *path, char **text)
{
	scoped(freep) char *full = xasprintf("%s/%s", dir, path);
	scoped(bytes_free) struct bytes bytes = {0};

	if (!has_type(dir, path, S_IFREG))
		return error_new(ERROR_INPUT, "%s is missing, or is not a plain file", full);
	TRY(file_read(full, FILE_MAX, &bytes));
	return listfile_decode(full, &bytes, text);
}

static struct error *list(const char *dir, const char *folder, struct strings *names)
{
	scoped(freep) char *full = xasprintf("%s/%s", dir, folder);

	return file_list(full, names);
}

/* Adds the folders below this one that hold JSON files. One that cannot be read is added too. */
static void find_tables(const char *dir, const char *folder, int depth, struct strings *tables)
{
	scoped(strings_free) struct strings names = {0};
	bool is_table = error_discard(list(dir, folder, &names));

	vec_each(name, &names) {
		scoped(freep) char *path = xasprintf("%s/%s", folder, *name);

		if (text_ends_with(*name, ".json"))
			is_table = true;
		else if (depth < DEPTH_MAX && has_type(dir, path, S_IFDIR))
			find_tables(dir, path, depth + 1, tables);
	}
	if (is_table && depth)
		strings_add(tables, "%s", folder);
}

static bool is_system(const char *folder)
{
	return text_equal(basename(folder), VENDOR_SYSTEM);
}

static void add_cpu(struct vendor_builder *builder, const char *arch, const char *pattern,
		    const char *folder)
{
	vendor_builder_add(builder, VENDOR_CPU,
			   &(struct vendor_cpu){arch, NULL, pattern, folder, basename(folder)});
}

/* Moves past the next field of a CSV line, and gives it without its quotes and outer blanks. */
static char *next_field(const char **at)
{
	char *field = xcalloc(strlen(*at) + 1, 1);
	size_t len = 0;

	for (bool quoted = false; **at && (quoted || **at != ','); ++*at) {
		if (**at == '"')
			quoted = !quoted;
		else if (len || !strchr(BLANKS, **at))
			field[len++] = **at;
	}
	*at += **at == ',';
	while (len && strchr(BLANKS, field[len - 1]))
		field[--len] = '\0';
	return field;
}

/* A line is PATTERN,VERSION,FOLDER,TYPE. */
static struct error *read_map_line(const char *dir, const char *arch, const char *line,
				   struct vendor_builder *builder, struct intern *mapped)
{
	scoped(freep) char *pattern = next_field(&line);
	scoped(freep) char *version = next_field(&line);
	scoped(freep) char *name = next_field(&line);
	scoped(freep) char *folder = xasprintf("%s/%s", arch, name);

	if ((!*pattern && !*version && !*name) || *pattern == '#' ||
	    text_after(pattern, "Family-model"))
		return NULL;
	if (!*pattern || !*name)
		return error_new(ERROR_INPUT, "the line is not a CPU id's pattern, a version and a "
					      "folder, with commas between them");
	TRY(cpuid_check_pattern(arch, pattern));
	/* A user may copy a whole map beside the one folder that they need. */
	if (has_type(dir, folder, S_IFDIR)) {
		add_cpu(builder, arch, pattern, folder);
		intern_add_text(mapped, folder);
	}
	return NULL;
}

static void read_map(const char *dir, const char *arch, struct vendor_builder *builder,
		     struct intern *mapped)
{
	scoped(freep) char *path = xasprintf("%s/mapfile.csv", arch);
	scoped(freep) char *text = NULL;
	size_t number = 0;

	complain(builder, NULL, read_text(dir, path, &text));
	for (char *rest = text, *line = NULL; number++, (line = strsep(&rest, "\n"));) {
		struct error *error = read_map_line(dir, arch, line, builder, mapped);

		if (error)
			complain(builder, NULL, error_context(error, "%s:%zu", path, number));
	}
}

struct error *vendor_compile_maps(const char *dir, struct vendor_builder *builder)
{
	scoped(strings_free) struct strings names = {0};
	bool any = false;

	TRY(file_list(dir, &names));
	for (size_t i = 0; i < ARRAY_LEN(arches); i++) {
		scoped(strings_free) struct strings tables = {0};
		scoped(intern_free) struct intern mapped = {0};

		if (!has_type(dir, arches[i], S_IFDIR))
			continue;
		any = true;
		read_map(dir, arches[i], builder, &mapped);
		find_tables(dir, arches[i], 0, &tables);
		vec_each(folder, &tables) {
			const size_t known = mapped.keys.len;

			if (!is_system(*folder) && intern_add_text(&mapped, *folder) == known)
				add_cpu(builder, arches[i], NULL, *folder);
		}
	}
	return any ? NULL
		   : error_hint(
			     error_new(ERROR_INPUT, "%s has no folder x86, powerpc or arm64", dir),
			     "name a kernel's tools/perf/pmu-events/arch, or a folder like it");
}

static void read_files(const char *dir, const char *folder, struct vendor_file file)
{
	scoped(strings_free) struct strings names = {0};
	size_t count = 0;

	complain(file.builder, file.folder, list(dir, folder, &names));
	vec_each(name, &names) {
		scoped(freep) char *path = xasprintf("%s/%s", folder, *name);
		scoped(freep) char *text = NULL;

		if (!text_ends_with(*name, ".json"))
			continue;
		if (++count > TABLE_FILES_MAX) {
			vendor_builder_complain(
				file.builder, file.folder,
				"%s and later files are left out: a table may have %d", path,
				TABLE_FILES_MAX);
			return;
		}
		file.path = path;
		complain(file.builder, file.folder, read_text(dir, path, &text));
		if (text)
			vendor_json_read(&file, text);
	}
}

static void read_table(const char *dir, const char *folder, const char *table,
		       struct vendor_builder *builder)
{
	scoped(freep) char *arch = xstrndup(folder, strcspn(folder, "/"));
	struct vendor_file file = {builder, table, NULL, mem_check(json_object_new_object()), true};

	read_files(dir, arch, file);
	file.defines_standards = false;
	read_files(dir, folder, file);
	json_object_put(file.standards);
}

void vendor_compile_table(const char *dir, const char *folder, struct vendor_builder *builder)
{
	scoped(strings_free) struct strings tables = {0};

	if (!text_equal(folder, VENDOR_SYSTEM)) {
		read_table(dir, folder, folder, builder);
		return;
	}
	for (size_t i = 0; i < ARRAY_LEN(arches); i++)
		find_tables(dir, arches[i], 0, &tables);
	vec_each(table, &tables) {
		if (is_system(*table))
			read_table(dir, *table, VENDOR_SYSTEM, builder);
	}
}

struct error *vendor_compile_all(const char *dir, struct bytes *bytes)
{
	struct vendor_builder builder = {0};
	scoped(intern_free) struct intern done = {0};
	struct vendor_index maps = {0};

	TRY(vendor_compile_maps(dir, &builder));

	scoped(bytes_free) struct bytes map_bytes = vendor_builder_finish(&builder);

	TRY(vendor_index_open(dir, map_bytes.at, map_bytes.len, &maps));
	TRY(vendor_compile_maps(dir, &builder));
	for (size_t i = 0; i < maps.counts[VENDOR_CPU]; i++) {
		const size_t known = done.keys.len;
		struct vendor_cpu cpu;

		vendor_index_get(&maps, VENDOR_CPU, i, &cpu);
		if (intern_add_text(&done, cpu.folder) == known)
			vendor_compile_table(dir, cpu.folder, &builder);
	}
	vendor_compile_table(dir, VENDOR_SYSTEM, &builder);
	*bytes = vendor_builder_finish(&builder);
	return NULL;
}
