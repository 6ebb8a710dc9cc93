#include "region/region.h"

#include "base/clock.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#ifdef __powerpc64__
#include <sys/platform/ppc.h>
#endif

const struct region *region_tree_add(struct region_tree *tree, const struct region *parent,
				     const char *name)
{
	const size_t size = strlen(name) + 1;
	const uint32_t key[] = {parent ? parent->number : 0, intern_add_text(&tree->names, name)};
	const uint32_t number = intern_add(&tree->keys, key, sizeof(key));

	if (number >= REGION_TREE_MAX) {
		tree->overflowed = true;
		return NULL;
	}
	if (number == tree->regions.len) {
		struct region *region = xcalloc(1, sizeof(*region) + size);

		*region = (struct region){parent, number + 1, parent ? parent->depth + 1 : 0};
		memcpy(region->name, name, size);
		vec_push(&tree->regions, region);
	}
	return tree->regions.at[number];
}

void region_tree_free(struct region_tree *tree)
{
	vec_each(region, &tree->regions)
		free(*region);
	vec_free(&tree->regions);
	intern_free(&tree->keys);
	intern_free(&tree->names);
}

char *region_name(const struct region *region)
{
	char *name = xcalloc(strlen(region->name) + 1, 2);
	char *end = name;

	for (const char *at = region->name; *at; at++) {
		*end++ = *at;
		if (*at == '/')
			*end++ = '/';
	}
	return name;
}

/* Without a backslash after it, "b" inside "a/" would read like "/b" inside "a". */
static bool needs_guard(const char *name)
{
	const char *slash = strrchr(name, '/');

	return slash && !slash[1 + strspn(slash + 1, "\\")];
}

char *region_path(const struct region *region)
{
	if (!region->parent)
		return region_name(region);

	scoped(freep) char *outer = region_path(region->parent);
	scoped(freep) char *name = region_name(region);

	return xasprintf("%s%s/%s", outer, needs_guard(region->parent->name) ? "\\" : "", name);
}

int region_compare(const struct region *a, const struct region *b)
{
	if (!a || !b)
		return COMPARE(a != NULL, b != NULL);

	const int by_depth = COMPARE(a->depth, b->depth);

	while (a->depth > b->depth)
		a = a->parent;
	while (b->depth > a->depth)
		b = b->parent;
	while (a->parent != b->parent) {
		a = a->parent;
		b = b->parent;
	}
	return COMPARE(a->number, b->number) ?: by_depth;
}

bool region_table_copy(const struct region_table *table, uint32_t index,
		       union region_record_copy *copy)
{
	const size_t size = region_record_size(table->config);
	const off_t at = (off_t)(table->offset + region_record_offset(table->config, index));

	if (index >= region_record_count(table->config))
		return false;

	const ssize_t got = TEMP_FAILURE_RETRY(pread(table->fd, copy, size, at));

	/* A failure must not pass for the table's end, so it gives a record that makes no sense. */
	if (got < 0)
		memset(copy, UINT8_MAX, size);
	return got < 0 || (got == (ssize_t)size && *copy->record.name);
}

/* NULL for a function that the launcher never gave out. */
static const char *name_of(const struct region_tree *tree, const struct region_record *record)
{
	const int function = tree->functions ? region_function_of(record->name) : -1;

	if (function < 0)
		return record->name;
	return (size_t)function < tree->functions->len ? tree->functions->at[function] : NULL;
}

bool region_table_next(struct region_table *table, struct region_tree *tree,
		       union region_record_copy *copy)
{
	const struct region_record *record = &copy->record;
	const uint32_t index = (uint32_t)table->regions.len;

	if (table->damaged || !region_table_copy(table, index, copy))
		return false;
	if (index < REGION_FIRST) {
		vec_push(&table->regions, NULL);
		return true;
	}
	table->damaged = !memchr(record->name, 0, sizeof(record->name)) ||
			 record->parent >= index ||
			 (record->parent < REGION_FIRST && record->parent != REGION_ROOT);
	if (table->damaged)
		return false;

	const struct region *parent = table->regions.at[record->parent];
	const struct region *region = parent;
	const char *name = name_of(tree, record);

	table->damaged = !name || (parent && parent->depth + 1 == REGION_DEPTH_MAX);
	if (!table->damaged &&
	    (record->calls || name != record->name || !(record->flags & REGION_MISMATCHED)) &&
	    !(region = region_tree_add(tree, parent, name)))
		return false;
	if (!table->damaged)
		vec_push(&table->regions, region);
	return !table->damaged;
}

const struct region *region_table_find(struct region_table *table, struct region_tree *tree,
				       uint32_t index)
{
	union region_record_copy copy;

	while (index >= table->regions.len && region_table_next(table, tree, &copy))
		;
	return index < table->regions.len ? table->regions.at[index] : NULL;
}

void region_table_free(struct region_table *table)
{
	vec_free(&table->regions);
}

uint64_t region_nanoseconds(uint64_t time)
{
#ifdef __powerpc64__
	return (uint64_t)((unsigned __int128)time * NS_PER_SECOND / __ppc_get_timebase_freq());
#else
	return time;
#endif
}
