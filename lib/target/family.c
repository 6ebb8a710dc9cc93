#include "target/family.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <unistd.h>

struct family_member *family_find(const struct task_family *family, pid_t id)
{
	const uint32_t number = intern_find(&family->ids, &id, sizeof(id));

	return number == INTERN_NONE ? NULL : &family->at[number];
}

static void add_member(struct task_family *family, struct family_member member)
{
	if (intern_add(&family->ids, &member.task.id, sizeof(member.task.id)) == family->len)
		vec_push(family, member);
}

/* A process lives on after its first thread has ended. */
static bool runs(const struct task_state *state, bool whole_process)
{
	return !state->ended || (whole_process && state->threads > 1);
}

static struct error *add_named(struct task_family *family, struct task_id task)
{
	const char *kind = task.whole_process ? "process" : "thread";
	const pid_t process = task_process(task.id);
	const struct family_member *known = family_find(family, process);
	const pid_t id = task.whole_process ? process : task.id;
	struct task_state state;
	const int errnum = task_read(id, id, &state);

	if (errnum && errnum != ESRCH)
		return error_errno(errnum, "cannot look at %s %d", kind, task.id);
	if (errnum || !runs(&state, task.whole_process))
		return error_hint(
			error_new(ERROR_NOT_FOUND, "there is no running %s %d", kind, task.id),
			"'ps -eL' lists the processes and their threads");
	if (!known || !known->task.whole_process)
		add_member(family, (struct family_member){{id, task.whole_process},
							  .start_ns = state.start_ns});
	return NULL;
}

static void add_descendants(struct task_family *family)
{
	scoped(process_tree_free) struct process_tree tree = {0};

	for (size_t i = 0; i < family->len; i++) {
		const struct task_id task = family->at[i].task;
		const bool is_outside = family->at[i].kinship == KIN_LEFT_OUT;

		if (!task.whole_process || task.id == family->self)
			continue;
		if (!tree.len)
			tree = process_tree_read();
		process_tree_each_child(child, &tree, task.id) {
			if (child->pid != family->self)
				add_member(family, (struct family_member){{child->pid, true},
									  task.id,
									  is_outside ? KIN_LEFT_OUT
										     : family->next,
									  child->start_ns});
		}
	}
}

static struct error *add_thread(struct target_threads *threads, pid_t id, pid_t tid)
{
	struct task_state state;
	const int errnum = task_read(id, tid, &state);

	if (errnum && errnum != ESRCH)
		return error_errno(errnum, "cannot look at thread %d", tid);
	if (!errnum && !state.ended)
		memcpy(vec_push(threads, {.pid = id, .tid = tid})->name, state.name,
		       sizeof(state.name));
	return NULL;
}

static struct error *add_threads(const struct task_family *family, struct target_threads *threads,
				 pid_t pid)
{
	scoped(freep) char *folder = xasprintf("/proc/%d/task", pid);
	scoped(strings_free) struct strings tids = {0};
	scoped(error_freep) struct error *error = file_list(folder, &tids);

	if (error && error->errnum != ENOENT && error->errnum != ESRCH)
		return take(error);
	vec_each(text, &tids) {
		const pid_t tid = (pid_t)strtol(*text, NULL, 10);

		/* -t may have named a descendant's thread. */
		if (tid == pid || !family_find(family, tid))
			TRY(add_thread(threads, pid, tid));
	}
	return NULL;
}

struct error *family_list(struct task_family *family, struct target_threads *threads)
{
	add_descendants(family);
	vec_each(member, family) {
		const pid_t id = member->task.id;

		if (family_measures(member))
			TRY(member->task.whole_process ? add_threads(family, threads, id)
						       : add_thread(threads, id, id));
	}
	return NULL;
}

struct error *family_open(struct task_family *family, const struct task_ids *named,
			  bool descendants, struct target_threads *threads)
{
	family->self = getpid();
	family->next = descendants ? KIN_DESCENDANT : KIN_LEFT_OUT;
	/* Processes come first, so that a thread of one is known for a repeat. */
	for (int whole = true; whole >= false; whole--) {
		vec_each(task, named)
			TRY(task->whole_process == whole ? add_named(family, *task) : NULL);
	}
	TRY(family_list(family, threads));
	family->next = descendants ? KIN_DESCENDANT : KIN_NEWBORN;
	return NULL;
}

void family_close(struct task_family *family)
{
	intern_free(&family->ids);
	vec_free(family);
	family->ended = 0;
}

bool family_alive(struct task_family *family)
{
	for (; family->ended < family->len; family->ended++) {
		const struct family_member *member = &family->at[family->ended];
		struct task_state state;

		if (member->kinship > KIN_DESCENDANT)
			continue;

		const int errnum = task_read(member->task.id, member->task.id, &state);

		if (errnum ? errnum != ESRCH
			   : state.start_ns == member->start_ns &&
				     runs(&state, member->task.whole_process))
			return true;
	}
	return false;
}

void family_warn(const struct task_family *family, struct strings *warnings)
{
	size_t left_out = 0, denied = 0;
	pid_t example = 0;

	vec_each(member, family) {
		left_out += member->kinship == KIN_LEFT_OUT;
		if (member->kinship == KIN_DENIED && !denied++)
			example = member->task.id;
	}
	if (left_out)
		strings_add(warnings,
			    "-p leaves out %zu child process%s that had already started; "
			    "--descendants adds %s",
			    left_out, left_out > 1 ? "es" : "", left_out > 1 ? "them" : "it");
	if (denied)
		strings_add(
			warnings,
			"left out %zu descendant%s that this user may not measure (process %d%s); "
			"run as root",
			denied, text_plural(denied), example, denied > 1 ? " is one" : "");
}
