#include "pmu/vendor.h"

#include "base/text.h"
#include "pmu/cpuid.h"
#include "pmu/vendor_json.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct vendor_table {
	char *folder;
	struct vendor_index index;
	struct bytes compiled; /* what the index points into, unless it is the mapped one */
};

static struct vendor_source {
	char *path;
	bool opened, is_folder;
	struct error *trouble;
	char *damage; /* the problem of a record that fails its check */
	void *map;
	size_t map_size;
	struct vendor_table whole; /* the mapped index, or a folder's maps */
	struct vendor_cpus cpus;
	struct {
		VEC(struct vendor_table *);
	} tables;
} source;

void vendor_table_freep(struct vendor_table **table)
{
	if (!*table)
		return;
	free((*table)->folder);
	bytes_free(&(*table)->compiled);
	free(take(*table));
}

void vendor_use(const char *path)
{
	vec_each(table, &source.tables)
		vendor_table_freep(table);
	vec_free(&source.tables);
	vec_free(&source.cpus);
	bytes_free(&source.whole.compiled);
	if (source.map)
		munmap(source.map, source.map_size);
	error_free(source.trouble);
	free(source.damage);
	free(source.path);
	source = (struct vendor_source){.path = path ? xstrdup(path) : NULL};
}

static void adopt(struct vendor_table *table, struct vendor_builder *builder)
{
	table->compiled = vendor_builder_finish(builder);
	error_discard(
		vendor_index_open("", table->compiled.at, table->compiled.len, &table->index));
}

/* Beside the binary, as in the build folder, or with the agent, as when installed. */
static struct error *find_index(char **path)
{
	static const char *const places[] = {"", PMUTOOL_AGENT_DIR "/"};
	scoped(freep) char *binary = realpath("/proc/self/exe", NULL);

	for (size_t i = 0; binary && i < ARRAY_LEN(places); i++) {
		*path = xasprintf("%.*s%s" VENDOR_INDEX_NAME, (int)(basename(binary) - binary),
				  binary, places[i]);
		if (access(*path, F_OK) == 0)
			return NULL;
		free(take(*path));
	}
	return error_hint(
		error_new(ERROR_NOT_FOUND, "the vendor tables are not installed"),
		"install pmutool-tables, build with 'make deps install', or give --tables "
		"a kernel's tools/perf/pmu-events/arch");
}

static struct error *open_source(void)
{
	struct vendor_builder builder = {0};
	struct stat info;

	if (!source.path)
		TRY(find_index(&source.path));

	scoped(closep) int fd = (int)TEMP_FAILURE_RETRY(
		open(source.path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));

	if (fd < 0 || fstat(fd, &info))
		return error_errno(errno, "cannot open the tables in %s", source.path);
	source.damage = xasprintf("%s is damaged: build or install it again", source.path);
	source.is_folder = S_ISDIR(info.st_mode);
	if (source.is_folder) {
		TRY(vendor_compile_maps(source.path, &builder));
		adopt(&source.whole, &builder);
		return NULL;
	}
	if (info.st_size) {
		void *map = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

		if (map == MAP_FAILED)
			return error_errno(errno, "cannot map %s", source.path);
		source.map = map;
		source.map_size = (size_t)info.st_size;
	}
	return vendor_index_open(source.path, source.map, source.map_size, &source.whole.index);
}

const struct error *vendor_trouble(void)
{
	if (source.opened)
		return source.trouble;
	source.opened = true;
	source.trouble = open_source();
	for (size_t i = 0; !source.trouble && i < source.whole.index.counts[VENDOR_CPU]; i++) {
		struct vendor_cpu cpu;

		if (vendor_index_get(&source.whole.index, VENDOR_CPU, i, &cpu) && cpu.arch &&
		    cpu.folder && cpu.name)
			vec_push(&source.cpus, cpu);
		else
			source.trouble = error_new(ERROR_INPUT, "%s", source.damage);
	}
	if (source.trouble)
		vec_free(&source.cpus);
	return source.trouble;
}

bool vendor_is_compiled(void)
{
	return !vendor_trouble() && !source.is_folder;
}

const struct vendor_cpus *vendor_cpus(void)
{
	vendor_trouble();
	return &source.cpus;
}

static struct vendor_table *table_in(const char *folder)
{
	struct vendor_builder builder = {0};

	vec_each(table, &source.tables) {
		if (text_equal((*table)->folder, folder))
			return *table;
	}

	struct vendor_table *table = *vec_push(&source.tables, xcalloc(1, sizeof(*table)));

	table->folder = xstrdup(folder);
	table->index = source.whole.index;
	if (source.is_folder) {
		vendor_compile_table(source.path, folder, &builder);
		adopt(table, &builder);
	}
	return table;
}

const struct vendor_table *vendor_table_for(const char *cpuid)
{
	const struct vendor_cpus *cpus = vendor_cpus();

	vec_each(cpu, cpus) {
		if (cpu->pattern && text_equal(cpu->arch, cpuid_arch(cpuid)) &&
		    cpuid_matches(cpu->pattern, cpuid))
			return table_in(cpu->folder);
	}
	return NULL;
}

const struct vendor_table *vendor_table_named(const char *name)
{
	const struct vendor_cpus *cpus = vendor_cpus();

	vec_each(cpu, cpus) {
		if (text_equal_fold(cpu->name, name))
			return table_in(cpu->folder);
	}
	return text_equal(name, VENDOR_SYSTEM) && !source.trouble ? table_in(name) : NULL;
}

struct vendor_table *vendor_table_parse(const char *file, const char *text)
{
	struct vendor_table *table = xcalloc(1, sizeof(*table));
	struct vendor_builder builder = {0};

	table->folder = xstrdup(file);
	vendor_json_read(&(struct vendor_file){.builder = &builder, .folder = file, .path = file},
			 text);
	adopt(table, &builder);
	return table;
}

const char *vendor_table_name(const struct vendor_table *table)
{
	return basename(table->folder);
}

struct vendor_range vendor_events(const struct vendor_table *table, const char *name)
{
	return vendor_index_find(&table->index, VENDOR_EVENT, table->folder, name);
}

struct vendor_event vendor_event_at(const struct vendor_table *table, size_t position)
{
	struct vendor_event event;

	if (vendor_index_get(&table->index, VENDOR_EVENT, position, &event) && event.name &&
	    event.file && (event.terms || event.problem))
		return event;
	return (struct vendor_event){.folder = table->folder,
				     .name = event.name ?: "?",
				     .file = table->folder,
				     .problem = source.damage};
}

void vendor_metrics(const struct vendor_table *table, struct vendor_metrics *metrics)
{
	const struct vendor_range all =
		vendor_index_find(&table->index, VENDOR_METRIC, table->folder, NULL);

	for (size_t i = all.first; i < all.end; i++) {
		struct vendor_metric metric;

		if (!vendor_index_get(&table->index, VENDOR_METRIC, i, &metric) || !metric.name ||
		    !metric.file || !(metric.formula || metric.problem))
			metric = (struct vendor_metric){.folder = table->folder,
							.name = metric.name ?: "?",
							.file = table->folder,
							.problem = source.damage};
		vec_push(metrics, metric);
	}
}

const char *vendor_group_description(const struct vendor_table *table, const char *group)
{
	const struct vendor_range found =
		vendor_index_find(&table->index, VENDOR_GROUP, table->folder, group);
	struct vendor_note note;

	return found.first < found.end &&
			       vendor_index_get(&table->index, VENDOR_GROUP, found.first, &note)
		       ? note.text
		       : NULL;
}

void vendor_problems(const struct vendor_table *table, struct strings *problems)
{
	const struct vendor_index *index = table ? &table->index : &source.whole.index;
	const struct vendor_range all =
		vendor_index_find(index, VENDOR_PROBLEM, table ? table->folder : "", NULL);

	for (size_t i = all.first; i < all.end; i++) {
		struct vendor_note note;
		const bool whole = vendor_index_get(index, VENDOR_PROBLEM, i, &note) && note.text;

		strings_add(problems, "%s", whole ? note.text : source.damage);
	}
}

bool vendor_scale_unit(const char *text, double *scale, const char **unit)
{
	char *end = NULL;

	*scale = strtod(text, &end);
	*unit = end + strspn(end, " ");
	return isfinite(*scale) && *scale > 0;
}
