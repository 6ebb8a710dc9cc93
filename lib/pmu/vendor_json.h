/* Reads the files of perf's pmu-events/arch. What is wrong with them becomes part of the index. */
#pragma once

#include "pmu/vendor_index.h"

struct json_object;

/* One JSON file, and where its records go. */
struct vendor_file {
	struct vendor_builder *builder;
	const char *folder; /* its table */
	const char *path;   /* for messages; its last part gives the topic */
	/* The entries that ArchStdEvent may name, by folded name, or NULL. */
	struct json_object *standards;
	bool defines_standards; /* its entries go there, and not to the builder */
};

/* Adds the file's events and metrics, or the descriptions in a metricgroups.json. */
void vendor_json_read(const struct vendor_file *file, const char *text);

/* Adds one entry of such a file, which has the standard entry's fields by now. */
void vendor_json_add_event(const struct vendor_file *file, struct json_object *entry);
void vendor_json_add_metric(const struct vendor_file *file, struct json_object *entry);

/* A string or a number as text; NULL if it is missing, empty or anything else. */
const char *vendor_json_text(struct json_object *entry, const char *key);

/* Adds the maps' lines. It fails only if `dir` holds no architecture's folder. */
struct error *vendor_compile_maps(const char *dir, struct vendor_builder *builder);

/* Adds one table of `dir`: a `folder` of struct vendor_cpu, or VENDOR_SYSTEM. */
void vendor_compile_table(const char *dir, const char *folder, struct vendor_builder *builder);

/* The index of all of `dir`. */
struct error *vendor_compile_all(const char *dir, struct bytes *bytes);

/* Adds a problem that belongs to no one name. A NULL folder means the maps. */
__attribute__((format(printf, 3, 4))) void vendor_builder_complain(struct vendor_builder *builder,
								   const char *folder,
								   const char *format, ...);
