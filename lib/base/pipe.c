#include "base/pipe.h"

#include "base/vec.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	PATIENCE_MS = 1000
};

static bool terminated;
/* The descriptors that were given up on, so that each later write need not wait again. */
static struct indexes abandoned;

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
static ssize_t write_pipe(void *stream, const char *bytes, size_t size)
{
	struct pollfd end = {fileno(stream), .events = POLLOUT};
	size_t done = 0;

	while (done < size) {
		if (indexes_have(&abandoned, (size_t)end.fd)) {
			errno = ETIMEDOUT;
			break;
		}
		if (TEMP_FAILURE_RETRY(poll(&end, 1, PATIENCE_MS)) == 0) {
			if (is_terminated())
				vec_push(&abandoned, (size_t)end.fd);
			continue;
		}

		const ssize_t written =
			TEMP_FAILURE_RETRY(write(end.fd, bytes + done, MIN(size - done, PIPE_BUF)));

		if (written < 0)
			break;
		done += (size_t)written;
	}
	return (ssize_t)done;
}

static int close_pipe(void *stream)
{
	return fclose(stream);
}

FILE *pipe_guard(FILE *stream)
{
	struct stat status;

	if (fstat(fileno(stream), &status) ||
	    !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
		return stream;
	return mem_check(fopencookie(
		stream, "w", (cookie_io_functions_t){.write = write_pipe, .close = close_pipe}));
}
