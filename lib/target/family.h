/* The running tasks that the user named, and the processes that descend from them. */
#pragma once

#include "base/intern.h"
#include "target/tasks.h"

enum kinship {
	KIN_NAMED,
	KIN_DESCENDANT, /* with --descendants */
	KIN_NEWBORN,    /* without it, one that started after the first listing */
	KIN_LEFT_OUT,   /* and one that was there already */
	KIN_DENIED,     /* this user may not measure it */
};

struct family_member {
	struct task_id task;
	pid_t parent; /* of one that was not named */
	enum kinship kinship;
	uint64_t start_ns; /* tells it from a later task with its id */
};

/* A zeroed one is empty. */
struct task_family {
	VEC(struct family_member); /* each once */
	struct intern ids;         /* numbered as the members are */
	pid_t self;                /* pmutool, which with all that it starts is nobody's kin */
	enum kinship next;         /* of the processes that the next listing finds */
	size_t ended; /* so many members, from the first on, no longer prolong the run */
};

static inline bool family_measures(const struct family_member *member)
{
	return member->kinship < KIN_LEFT_OUT;
}

/* Takes the named tasks, which must be running, and makes the first listing. */
struct error *family_open(struct task_family *family, const struct task_ids *named,
			  bool descendants, struct target_threads *threads);
void family_close(struct task_family *family);

/* Adds the processes that are new since the last call, and lists the measured members' threads. */
struct error *family_list(struct task_family *family, struct target_threads *threads);
/* The member with that id, or NULL. */
struct family_member *family_find(const struct task_family *family, pid_t id);

/* Whether any named task still runs, or any that --descendants added. */
bool family_alive(struct task_family *family);
/* Says which processes are not measured, and why. */
void family_warn(const struct task_family *family, struct strings *warnings);
