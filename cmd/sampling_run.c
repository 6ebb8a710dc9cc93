/* Samples a target, and writes its profile, or with --switch-output each of its profiles. */
#include "cmd/sampling.h"

#include "base/clock.h"
#include "base/library.h"
#include "cmd/command.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

struct sampling_state {
	struct sampling *sampling;
	struct target target;
	pid_t pid; /* for %p */
	bool ran;
	pid_t saver; /* the child that is writing an earlier profile, or 0 */
	bool is_saver, saver_failed;
	bool warned; /* that the latest profile could not be saved */
};

pid_t sampling_process(const struct target *target)
{
	if (target->scope == SCOPE_CPUS)
		return getpid();
	return target->scope == SCOPE_TASKS ? target->request->tasks.at[0].id : target->command.pid;
}

struct error *sampling_prepare(struct sampling *sampling, struct target *target,
			       struct sampler **sampler)
{
	sampling->request.argv = sampling->target.command;
	sampling->request.catalog = command_catalog(NULL);
	TRY(library_load(&zlib_library));
	TRY(library_load(&elfutils_library));
	TRY(library_load(&json_library));
	TRY(target_open(target, &sampling->target));
	TRY(sampler_new(&sampling->request, target, sampler));
	return target_prepare(target, sampler_environment(*sampler));
}

void sampling_note_target(const struct target *target, struct profile *profile)
{
	/* For ebb-run's patient target, the warnings would only repeat the exit status. */
	for (size_t i = 0; !target->request->patient && i < target->warnings.len; i++)
		profile_warn(profile, "%s", target->warnings.at[i]);
	if (target->failure)
		profile->info.failure = xstrdup(target->failure);
}

int sampling_close(struct target *target, bool ran, struct error *error)
{
	/* A command that could not be run has 126 or 127. */
	const bool cannot_run = error && !ran && target->status;
	const int status = error && !cannot_run ? STATUS_OWN_FAILURE : target->status;

	if (cannot_run && target->request->command)
		command_hint_habit(error, target->request->command[-1],
				   target->request->command[0]);
	command_status(error);
	target_close(target);
	return status;
}

static struct error *open_output(struct sampling_state *state)
{
	return view_open(&state->sampling->view, state->pid, stderr);
}

/* Two profiles may end within one hundredth of a second, and the clock may be set back. */
static void next_name(struct sampling *sampling)
{
	if (sampling->request.switch_ns)
		sampling->view.stamp =
			MAX(sampling->view.stamp + 1, clock_ns(CLOCK_REALTIME) / VIEW_STAMP_NS);
}

/* The folder may have filled up or gone during a long run, and that must not cost the profile. */
static struct error *open_last_output(struct sampling_state *state)
{
	struct view *view = &state->sampling->view;
	scoped(freep) char *spare = xasprintf("/var/tmp/%s", basename(view->path));
	struct error *error = open_output(state);

	if (!error)
		return NULL;
	command_status(error_hint(error, "the last profile goes to /var/tmp instead"));
	state->saver_failed = true;
	outfile_close(&view->file);
	view->path = spare;
	error = open_output(state);
	view->path = NULL;
	return error;
}

/* Frees the sampler as soon as it can, since writing takes memory too. */
static struct error *save(struct sampling_state *state, struct sampler **sampler)
{
	struct sampling *sampling = state->sampling;
	const struct naming_request naming = view_naming(&sampling->view);
	scoped(profile_freep) struct profile *profile = sampler_finish(*sampler, &naming);
	scoped(query_freep) struct query *query = NULL;
	scoped(freep) char *file = xstrdup(sampling->view.file.name);

	/* A child shares the agent's memory and the events, so it leaves those alone. */
	if (!state->is_saver)
		sampler_freep(sampler);
	sampling_note_target(&state->target, profile);
	TRY(view_write(&sampling->view, profile, 0, &query));
	if (sampling->saved)
		sampling->saved(query, &sampling->view, file);
	return NULL;
}

/* Gives whether no child is left. */
static bool reap_saver(struct sampling_state *state, int flags)
{
	int status = 0;

	if (state->saver && !TEMP_FAILURE_RETRY(waitpid(state->saver, &status, flags)))
		return false;
	if (WIFSIGNALED(status))
		command_warn(
			"a profile was lost, since the process that wrote it ended by signal %d",
			WTERMSIG(status));
	state->saver_failed |= status != 0;
	state->saver = 0;
	return true;
}

/* Naming may take seconds, and the rings would overflow meanwhile. So a child does it. */
static bool save_in_child(void *arg, struct sampler *sampler)
{
	struct sampling_state *state = arg;

	if (!reap_saver(state, WNOHANG))
		return false;
	next_name(state->sampling);

	/* A profile that cannot be written yet is kept, and goes on. */
	scoped(error_freep) struct error *error = open_output(state);

	outfile_close(&state->sampling->view.file);
	fflush(NULL);

	const pid_t child = error ? -1 : fork();

	if (child == 0) {
		undo_forget_all();
		state->is_saver = true;
		error = open_output(state) ?: save(state, &sampler);
		outfile_close(&state->sampling->view.file);
		_exit(command_status(take(error)));
	}
	if (child < 0 && !state->warned)
		command_warn("cannot save a profile yet, so it goes on: %s",
			     error ? error->message : strerror(errno));
	state->warned = child < 0;
	state->saver = MAX(child, 0);
	return child > 0;
}

static struct error *profile_target(struct sampling_state *state)
{
	struct sampling *sampling = state->sampling;
	struct target *target = &state->target;
	scoped(sampler_freep) struct sampler *sampler = NULL;

	TRY(sampling_prepare(sampling, target, &sampler));
	state->pid = sampling_process(target);
	next_name(sampling);
	TRY(open_output(state));
	/* That was only a trial, since each name has the time at which its profile ends. */
	if (sampling->view.stamp)
		outfile_close(&sampling->view.file);
	TRY(sampler_start(sampler));
	state->ran = true;
	if (!sampling->target.command && !sampling->request.timeout_ns && isatty(STDERR_FILENO))
		fputs("Sampling; Ctrl-C ends it.\n", stderr);
	TRY(sampler_follow(sampler));
	next_name(sampling);
	reap_saver(state, 0);
	if (sampling->view.stamp)
		TRY(open_last_output(state));
	return save(state, &sampler);
}

int sampling_run(struct sampling *sampling)
{
	struct sampling_state state = {.sampling = sampling};

	sampling->view.file_flags |= OUTFILE_RUN;
	sampling->request.save = save_in_child;
	sampling->request.arg = &state;

	struct error *error = profile_target(&state);
	const int status = sampling_close(&state.target, state.ran, error);

	reap_saver(&state, 0);
	return state.saver_failed ? STATUS_OWN_FAILURE : status;
}
