#include "base/pipe.h"

#include "base/mem.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	PATIENCE_MS = 1000
};

struct pipe_writer {
	FILE *stream;
	bool gave_up;
};

static bool terminated;

void pipe_stop_waiting(void)
{
	terminated = true;
}

static bool is_terminated(void)
{
	sigset_t waiting;

	return terminated || (!sigpending(&waiting) && sigismember(&waiting, SIGTERM));
}

/* A pipe that is ready takes PIPE_BUF bytes without waiting. */
static ssize_t write_pipe(void *arg, const char *bytes, size_t size)
{
	struct pipe_writer *writer = arg;
	struct pollfd end = {fileno(writer->stream), .events = POLLOUT};
	size_t done = 0;

	while (done < size && !writer->gave_up) {
		if (TEMP_FAILURE_RETRY(poll(&end, 1, PATIENCE_MS)) == 0) {
			writer->gave_up = is_terminated();
			continue;
		}

		const ssize_t written =
			TEMP_FAILURE_RETRY(write(end.fd, bytes + done, MIN(size - done, PIPE_BUF)));

		if (written < 0)
			break;
		done += (size_t)written;
	}
	if (writer->gave_up)
		errno = ETIMEDOUT;
	return (ssize_t)done;
}

static int close_pipe(void *arg)
{
	scoped(freep) struct pipe_writer *writer = arg;

	return fclose(writer->stream);
}

FILE *pipe_guard(FILE *stream)
{
	struct stat status;

	if (fstat(fileno(stream), &status) ||
	    !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
		return stream;
	return mem_check(fopencookie(
		xmemdup(&(struct pipe_writer){stream, false}, sizeof(struct pipe_writer)), "w",
		(cookie_io_functions_t){.write = write_pipe, .close = close_pipe}));
}
