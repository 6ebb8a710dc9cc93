/*
 * A sink between the `perf` back end's decoder and the real one. It gives samples the rest of their
 * stacks and their Python frames, from the sentries (sentry.h). Those are started only once the
 * real sink has met Python, or a stack that is longer than the kernel's copy.
 */
#pragma once

#include "sample/perf_state.h"

struct perf_peeks *perf_peeks_new(struct sampler *sampler);
void perf_peeks_free(struct perf_peeks *peeks);

struct sink *perf_peeks_sink(struct perf_peeks *peeks);

/* Says where a CPU's samples go. Add them in the order of the state's rings. */
void perf_peeks_add_ring(struct perf_peeks *peeks, const struct perf_ring *ring);

/* For an event that is opened later, and writes to that one of the state's rings. */
void perf_peeks_listen(const struct perf_peeks *peeks, const struct perf_group *group, size_t ring);

/* For after each drain, once every event is open. */
void perf_peeks_step(struct perf_peeks *peeks);

void perf_peeks_report(const struct perf_peeks *peeks, struct profile *profile);
/* Forgets what it would report. */
void perf_peeks_clear(struct perf_peeks *peeks);
