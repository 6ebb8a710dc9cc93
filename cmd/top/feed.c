#include "cmd/top/feed.h"

#include "cmd/command.h"
#include "format/pprof.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

struct feed_message {
	uint64_t news, size, clues_size, duration_ns, target, command;
};

struct feeder {
	struct sampling *sampling;
	struct target target;
	int socket, file;
	bool asked, dismissed;
	struct error *failure;
};

/* The other end may have gone, which is found out by reading. */
static bool has_failed(ssize_t result)
{
	return result < 0 && errno != EPIPE && errno != ECONNRESET && errno != EAGAIN;
}

static struct error *tell(const struct feeder *feeder, struct feed_message message)
{
	const ssize_t sent =
		TEMP_FAILURE_RETRY(send(feeder->socket, &message, sizeof(message), MSG_NOSIGNAL));

	return has_failed(sent) ? error_errno(errno, "cannot pass an update on") : NULL;
}

static void listen_once(struct feeder *feeder, int flags)
{
	const ssize_t got = TEMP_FAILURE_RETRY(recv(feeder->socket, &(char){0}, 1, flags));

	feeder->asked |= got > 0;
	feeder->dismissed |= got == 0 || (got < 0 && errno != EAGAIN);
	if (has_failed(got) && !feeder->failure)
		feeder->failure = error_errno(errno, "the sampler cannot hear from the view");
}

static enum sampler_wish ask(void *arg)
{
	struct feeder *feeder = arg;

	listen_once(feeder, MSG_DONTWAIT);
	return feeder->dismissed || feeder->failure ? WISH_STOP
	       : feeder->asked                      ? WISH_NEXT
						    : WISH_HOLD;
}

static struct error *send_profile(struct feeder *feeder, const struct profile *profile,
				  enum feed_news news)
{
	scoped(bytes_free) struct bytes file = {0};

	TRY(pprof_encode(profile, &file));

	const struct iovec pieces[] = {{file.at, file.len},
				       {profile->clues.at, profile->clues.len}};

	errno = ENOSPC;
	if (pwritev(feeder->file, pieces, 2, 0) != (ssize_t)(file.len + profile->clues.len))
		return error_errno(errno, "cannot pass an update on");
	feeder->asked = false;
	return tell(feeder, (struct feed_message){news, file.len, profile->clues.len,
						  profile->info.duration_ns,
						  (uint64_t)sampling_process(&feeder->target),
						  (uint64_t)feeder->target.command.pid});
}

static struct error *send_update(struct feeder *feeder, struct sampler *sampler,
				 enum feed_news news)
{
	scoped(profile_freep) struct profile *profile = sampler_snapshot(sampler);

	sampling_note_target(&feeder->target, profile);
	return send_profile(feeder, profile, news);
}

static struct error *send_formulas(struct feeder *feeder, const struct sampler *sampler)
{
	scoped(profile_freep) struct profile *profile = profile_new();

	profile_add_column(profile, COLUMN_SAMPLES, "count");
	sampler_add_formulas(sampler, profile);
	return send_profile(feeder, profile, FEED_PREPARED);
}

static bool save(void *arg, struct sampler *sampler)
{
	struct feeder *feeder = arg;

	if (!feeder->asked)
		return false;
	feeder->failure = feeder->failure ?: send_update(feeder, sampler, FEED_UPDATE);
	return true;
}

static struct error *sample(struct feeder *feeder, bool *ran)
{
	scoped(sampler_freep) struct sampler *sampler = NULL;

	TRY(sampling_prepare(feeder->sampling, &feeder->target, &sampler));
	/* The command has its environment by now. A download would outlast the rings. */
	unsetenv("DEBUGINFOD_URLS");
	/* A running target would overflow the rings while the view was suspended. */
	signal(SIGTSTP, SIG_IGN);
	signal(SIGTTIN, SIG_IGN);
	signal(SIGTTOU, SIG_IGN);
	TRY(send_formulas(feeder, sampler));
	listen_once(feeder, 0);
	if (feeder->dismissed)
		return take(feeder->failure);
	TRY(sampler_start(sampler));
	*ran = true;
	feeder->failure = tell(feeder, (struct feed_message){.news = FEED_STARTED});
	TRY(sampler_follow(sampler));
	TRY(take(feeder->failure));
	if (!feeder->asked && !feeder->dismissed)
		listen_once(feeder, 0);
	return feeder->dismissed ? take(feeder->failure)
				 : send_update(feeder, sampler, FEED_LAST_UPDATE);
}

/* The keys are the view's. What does not lead to the terminal is left to the command. */
static void leave_terminal(int output)
{
	scoped(closep) int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (isatty(fd))
			dup2(fd == STDIN_FILENO ? nothing : output, fd);
}

static int run_child(struct feeder *feeder, int output)
{
	struct sampling *sampling = feeder->sampling;
	bool ran = false;

	undo_forget_all();
	if (output >= 0)
		leave_terminal(output);
	sampling->request.save = save;
	sampling->request.ask = ask;
	sampling->request.arg = feeder;

	struct error *error = sample(feeder, &ran);

	return sampling_close(&feeder->target, ran, error);
}

struct error *feed_start(struct feed *feed, struct sampling *sampling, int output)
{
	int ends[2] = {-1, -1};

	*feed = (struct feed){.socket = -1, .file = memfd_create("pmutool-update", MFD_CLOEXEC)};
	fflush(NULL);

	const pid_t pid =
		feed->file < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)
			? -1
			: fork();
	struct error *error = pid < 0 ? error_errno(errno, "cannot start the sampler") : NULL;

	closep(&ends[pid ? 1 : 0]);
	if (pid == 0)
		_exit(run_child(&(struct feeder){sampling, .socket = ends[1], .file = feed->file},
				output));
	feed->socket = ends[0];
	feed->pid = error ? 0 : pid;
	return error;
}

static void reap(struct feed *feed)
{
	int status = 0;

	closep(&feed->socket);
	if (!feed->pid)
		return;
	TEMP_FAILURE_RETRY(waitpid(feed->pid, &status, 0));
	feed->pid = 0;
	feed->status = WIFSIGNALED(status) ? STATUS_OWN_FAILURE : WEXITSTATUS(status);
	feed->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	if (feed->signal && feed->command)
		target_end_orphan(feed->command, feed->command_start_ns);
}

/* The command is still held before its exec, so the id is surely its own. */
static void note_command(struct feed *feed, pid_t command)
{
	struct task_state state;

	if (command && !task_read(command, command, &state)) {
		feed->command = command;
		feed->command_start_ns = state.start_ns;
	}
}

struct error *feed_read(struct feed *feed, enum feed_news *news, struct recent_part *part)
{
	struct feed_message message = {.news = FEED_ENDED};
	ssize_t got = 0;

	/* A child that ends with our question unread resets the socket, before its last words. */
	do
		got = recv(feed->socket, &message, sizeof(message), 0);
	while (got < 0 && (errno == EINTR || errno == ECONNRESET));
	if (got < 0)
		return error_errno(errno, "cannot read an update");
	*news = (enum feed_news)message.news;
	if (*news == FEED_PREPARED) {
		feed->target = (pid_t)message.target;
		note_command(feed, (pid_t)message.command);
	}
	if (*news == FEED_ENDED)
		reap(feed);
	if (feed->signal)
		return error_new(ERROR_SYSTEM, "the sampler was ended by a signal: %s",
				 strsignal(feed->signal));
	if (!message.size)
		return NULL;
	*part = (struct recent_part){{xcalloc(message.size + 1, 1), message.size},
				     {xcalloc(message.clues_size + 1, 1), message.clues_size},
				     message.duration_ns};

	const struct iovec pieces[] = {{part->file.at, part->file.len},
				       {part->clues.at, part->clues.len}};

	if (preadv(feed->file, pieces, 2, 0) == (ssize_t)(message.size + message.clues_size))
		return NULL;
	recent_part_free(part);
	return error_errno(errno, "cannot read an update");
}

struct error *feed_ask(const struct feed *feed)
{
	if (feed->pid &&
	    has_failed(TEMP_FAILURE_RETRY(send(feed->socket, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT))))
		return error_errno(errno, "cannot ask the sampler for an update");
	return NULL;
}

void feed_stop(struct feed *feed)
{
	/* It cannot end while it is stopped. */
	if (feed->pid)
		kill(feed->pid, SIGCONT);
	reap(feed);
	closep(&feed->file);
}
