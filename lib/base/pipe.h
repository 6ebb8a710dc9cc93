/*
 * Writing to a pipe or a socket, whose reader may never read. During a run pmutool holds every
 * signal back, so a plain write(2) would wait past SIGTERM.
 */
#pragma once

#include <stdio.h>

/*
 * Takes over a stream that nothing has been written to yet. One to a pipe or a socket is exchanged
 * for another, which has no descriptor; any other is given back.
 */
FILE *pipe_guard(FILE *stream);

/* From now on, such a stream fails with ETIMEDOUT once its reader takes nothing for a second. */
void pipe_stop_waiting(void);
