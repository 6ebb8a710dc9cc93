/* Every metric that has a name on one machine, as text, and how names choose among them. */
#pragma once

#include "pmu/catalog.h"
#include "pmu/vendor.h"

enum {
	TOPDOWN_MAX_LEVEL = 8
};

/* In order of precedence, where two have the same name. */
enum metric_source {
	METRIC_TYPED,
	METRIC_VENDOR,
	METRIC_OWN,
};

/* A string that the source does not give is "". */
struct metric_definition {
	enum metric_source source;
	const char *name, *formula;
	const char *groups; /* with semicolons between them */
	const char *brief, *description;
	const char *scale_unit; /* a factor and then a unit, as in "100%" */
	const char *threshold;
	const char *loose_groups; /* those in which the vendor would rather save counters */
	const char *pmu;          /* the one that its events are on, where several have them */
	const char *problem;      /* why the entry could not be read, or NULL */

	/* Its place in the top-down tree. Level 1 is the top, and a total above that is level 0. */
	bool in_tree;
	unsigned int level;
	const struct metric_definition *parent;
};

/* A zeroed one is empty. The definitions borrow from the vendor tables. */
struct metric_library {
	VEC(struct metric_definition);
	struct strings texts;
	struct strings problems; /* the parts of the tables that could not be read */
	char *no_table;          /* why this machine has no vendor table, or NULL */
	struct vendor_table *own, *slots;
};

/* Adds NAME=EXPR. */
struct error *metric_library_add(struct metric_library *library, const char *text);
/* Adds the vendor's metrics and our own. Call it once, and last. */
struct error *metric_library_load(struct metric_library *library, struct catalog *catalog);
/* In place of that, adds only those of our own that are the same on every machine. */
void metric_library_load_portable(struct metric_library *library);
void metric_library_free(struct metric_library *library);

/* The one that a formula of `user`'s means by this name, or NULL. */
const struct metric_definition *metric_library_find(const struct metric_library *library,
						    const struct metric_definition *user,
						    const char *name);

/* Fails if a part of the tables is unreadable, since what is `wanted` may be in it. */
struct error *metric_library_check_whole(const struct metric_library *library, const char *wanted);

/* Adds the indexes of the metrics of that name or group, or of "all". Finding none is an error. */
struct error *metric_library_select(const struct metric_library *library, const char *name,
				    struct indexes *chosen);

/* The factor of its ScaleUnit, and in *unit the rest. */
double metric_definition_scale(const struct metric_definition *definition, const char **unit);
/* The first event of its description's "Sample with: ...", which the caller frees; or NULL. */
char *metric_definition_precise(const struct metric_definition *definition);

/* Whether a list with semicolons has the name, in any letter case. */
bool metric_groups_have(const char *groups, const char *name);
/* Adds each name in such a list. */
void metric_groups_split(const char *groups, struct strings *names);

/* Whether that part of a tree is work that got done, and no loss. The name may have an instance. */
bool metric_is_useful_work(const char *name);

/* Sets in_tree, level and parent. */
void metric_library_find_tree(struct metric_library *library);
