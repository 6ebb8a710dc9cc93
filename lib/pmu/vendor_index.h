/*
 * The compiled form of the vendor tables, which is used where it is mapped.
 *
 * It holds a sorted array of records of each kind, and then their strings. A record is a structure
 * made only of strings, the first two being its folder and name, by which it is found.
 */
#pragma once

#include "base/file.h"
#include "base/intern.h"
#include "pmu/vendor.h"

#define VENDOR_INDEX_NAME "pmu-events.index"

enum vendor_kind {
	VENDOR_CPU,     /* struct vendor_cpu */
	VENDOR_EVENT,   /* struct vendor_event */
	VENDOR_METRIC,  /* struct vendor_metric */
	VENDOR_GROUP,   /* struct vendor_note */
	VENDOR_PROBLEM, /* struct vendor_note, with no name; the maps' have no folder either */
	VENDOR_KINDS
};

struct vendor_note {
	const char *folder, *name;
	const char *text;
};

/* A zeroed one is empty. */
struct vendor_builder {
	struct intern strings;
	struct {
		VEC(uint32_t);
	} records[VENDOR_KINDS]; /* each string's number */
};

/* Copies the record. Those with the same folder and name stay in the order of arrival. */
void vendor_builder_add(struct vendor_builder *builder, enum vendor_kind kind, const void *record);
/* Gives the index, and leaves the builder empty. */
struct bytes vendor_builder_finish(struct vendor_builder *builder);

/* It points into bytes that someone else owns. A zeroed one is empty. */
struct vendor_index {
	const uint32_t *records[VENDOR_KINDS];
	size_t counts[VENDOR_KINDS];
	const char *strings;
	size_t strings_size;
};

/* Takes constant time: each record is checked when it is read. `file` is for messages. */
struct error *vendor_index_open(const char *file, const void *bytes, size_t size,
				struct vendor_index *index);

/* The folder's records of that name in any letter case, or all of them for NULL. */
struct vendor_range vendor_index_find(const struct vendor_index *index, enum vendor_kind kind,
				      const char *folder, const char *name);

/* False if the record is damaged. Its strings can be read even then. */
bool vendor_index_get(const struct vendor_index *index, enum vendor_kind kind, size_t position,
		      void *record);
