/* Each line of the input becomes one file of a PMU or of the CPUs. */
#include "tests/support/fuzz.h"

#include "base/sysroot.h"
#include "pmu/listing.h"
#include "pmu/parse.h"
#include "pmu/topology.h"
#include "render/table.h"
#include "tests/support/tree.h"

#include <string.h>

#define PMU PMU_FOLDER "/p/"

static const char *const files[] = {
	PMU "type",
	PMU "cpumask",
	PMU "format/a",
	PMU "format/b",
	PMU "events/e",
	PMU "events/e.scale",
	PMU "events/e.unit",
	PMU "events/e.snapshot",
	SYSROOT_CPU "/online",
	SYSROOT_CPU "/cpu0/topology/cluster_cpus_list",
	SYSROOT_CPU "/cpu0/topology/core_id",
};

static char *tree;

static void remove_tree(void)
{
	tree_remove(&tree);
}

static void show(const struct listing *listing)
{
	scoped(table_freep) struct table *table = table_new();
	scoped(fclosep) FILE *out = mem_check(fopen("/dev/null", "we"));

	table_column(table, "TEXT", COLUMN_WRAP);
	vec_each(section, listing) {
		vec_each(entry, section) {
			table_row(table);
			table_cell(table, "%s",
				   entry->problem
					   ?: entry->source ? entry->source->terms
							    : "");
		}
	}
	table_print(table, out, 0);
}

static void read_tree(void)
{
	scoped(catalog_freep) struct catalog *catalog = catalog_new(NULL, NULL);
	scoped(event_list_free) struct event_list list = {0};
	scoped(domains_free) struct domains domains = {0};
	scoped(listing_free) struct listing listing = {0};
	struct listing_request request = {0};
	struct topology topology;

	strings_add(&request.globs, "p/*");
	error_discard(listing_make(catalog, &request, &listing));
	strings_free(&request.globs);
	show(&listing);
	error_discard(topology_place(0, &(struct cpu_place){0}));
	if (!error_discard(events_parse_text(catalog, "p/e,a=1,b=2/", &list)
				   ?: topology_read(&topology)))
		error_discard(domains_read(list.at[0].pmu, &topology, &domains));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!tree) {
		tree = tree_new();
		sysroot_set(tree);
		atexit(remove_tree);
	}
	for (size_t i = 0, at = 0; i < ARRAY_LEN(files); i++) {
		const uint8_t *end = memchr(data + at, '\n', size - at);
		const size_t len = end ? (size_t)(end - data) + 1 - at : size - at;

		tree_write_bytes(tree, files[i], data + at, len);
		at += len;
	}
	read_tree();
	return 0;
}
