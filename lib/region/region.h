/*
 * The launcher's side of regions, the stretches of code that a program names with pmutool.h.
 *
 * A region is known by its path: "solve" inside "step" is another region than "solve" alone. The
 * agent counts inside the program, and writes a table for each thread (agent/region_protocol.h).
 * This file reads such tables, none of which it trusts, into one tree for all threads and runs.
 * totals.h says what one thread has counted, and overlap.h what several counted together.
 */
#pragma once

#include "agent/region_protocol.h"
#include "base/intern.h"

enum {
	REGION_TREE_MAX = 100000
};

struct region {
	const struct region *parent; /* NULL for an outermost one */
	uint32_t number;             /* from 1, in the order first seen */
	uint32_t depth;              /* 0 for an outermost one */
	char name[];
};

/* A zeroed one is empty. Its regions never move. */
struct region_tree {
	const struct strings *functions; /* their names by their numbers, if any are counted */
	struct intern keys, names;
	struct {
		VEC(struct region *);
	} regions;
	bool overflowed; /* there were more than REGION_TREE_MAX */
};

/* Adds it if it is not there. NULL if the tree is full. */
const struct region *region_tree_add(struct region_tree *tree, const struct region *parent,
				     const char *name);
void region_tree_free(struct region_tree *tree);

/* With each slash doubled, to tell it from those that part a path. The caller frees it. */
char *region_name(const struct region *region);
/* Such as "step/solve". No two regions have the same one. The caller frees it. */
char *region_path(const struct region *region);
/* Orders a region before those inside it, and siblings as first seen. NULL comes before all. */
int region_compare(const struct region *a, const struct region *b);

/* One thread's table, as far as it has been read. */
struct region_table {
	/* The caller gives these. */
	int fd;
	uint64_t offset;
	const struct region_config *config;

	struct {
		VEC(const struct region *);
	} regions;    /* for each record; NULL if it stands for none */
	bool damaged; /* a record made no sense, so it and all later ones were left */
};

/* Room for any record. */
union region_record_copy {
	struct region_record record;
	char bytes[sizeof(struct region_record) + 4 * sizeof(uint64_t) * REGION_WORDS +
		   sizeof(struct region_durations)];
};

/* Gives false if the thread has not written that record. */
bool region_table_copy(const struct region_table *table, uint32_t index,
		       union region_record_copy *copy);
/*
 * Copies the next record, and adds its region to the tree; or gives false if there is none yet. A
 * region that only ever had mismatched ends is left out, and those inside it go to its parent.
 */
bool region_table_next(struct region_table *table, struct region_tree *tree,
		       union region_record_copy *copy);
/* The region of a record that the thread has already written, or NULL. */
const struct region *region_table_find(struct region_table *table, struct region_tree *tree,
				       uint32_t index);
void region_table_free(struct region_table *table);

/* From a time in a table, which is agent_clock()'s. */
uint64_t region_nanoseconds(uint64_t time);
