/*
 * This folder is the binary's only way to perf_event_open(2). An event is opened at a site, which
 * is a thread, a CPU or a cgroup on a CPU. A group (group.h) is events that the kernel puts on the
 * counters all together or not at all, and a probe (probe.h) opens a trial group to learn whether
 * it runs. This header makes the call, and explains a refusal in the user's terms.
 */
#pragma once

#include "pmu/event.h"

#include <sys/types.h>

/* Where an event counts. */
struct perf_site {
	pid_t pid; /* a thread, 0 for the caller, -1 for all; with `cgroup`, its descriptor */
	int cpu;   /* or -1 for any */
	bool cgroup;
};

/*
 * A close-on-exec descriptor, or -1 with errno set. `leader` is a descriptor or -1. When
 * descriptors run out, it raises the soft limit and tries again. Where the kernel will count only
 * outside guests, it asks for that.
 */
int perf_open(const union event_attr *attr, struct perf_site site, int leader);

/* Whether perf_open() has had to leave guests out. */
bool perf_leaves_out_guests(void);
/* event_attr(), with guests left out of a core's event if so. */
union event_attr perf_attr(const struct event *event, int cpu);

/* 0 if the kernel lets us count at that site, in the kernel too; otherwise the errno. */
int perf_try_dummy(struct perf_site site);
/* 0 if the event opens there by itself; otherwise the errno. */
int perf_try(const struct event *event, struct perf_site site);

/* Makes room for `count` more descriptors, or says how many the hard limit would have to allow. */
struct error *perf_reserve(size_t count);

/* Raises the soft limit on descriptors to the hard one, and gives whether it was lower. */
bool perf_raise_limit(void);
/* Puts back the descriptor limit that pmutool started with. Safe between fork and exec. */
void perf_restore_limit(void);

/*
 * The cause and next step of a failed perf_open(), with `errnum` kept. The kind is
 * ERROR_UNSUPPORTED where the machine cannot count the event at all, ERROR_PERMISSION where
 * privilege is lacking, and ERROR_NOT_FOUND where the task has gone.
 */
struct error *perf_explain(int errnum, const struct event *event, const union event_attr *attr,
			   struct perf_site site);

/* The cause alone, in a few words; the caller frees it. */
char *perf_cause(int errnum, const struct event *event, const union event_attr *attr,
		 struct perf_site site);

/* Whether the kernel always finds itself in kernel mode at the event, so that ":u" gives 0. */
bool perf_happens_only_in_kernel(const struct event *event);

/* Whether that refusal is worth another try after event_make_user_only(). */
bool perf_wants_user_only(int errnum, const struct event *event, struct perf_site site);

/*
 * Whether the user may count at that site, and lacks the privilege for this event only. A typed
 * "k" is a request for the privilege itself, so its denial is not of that kind.
 */
bool perf_denies_only(int errnum, const struct event *event, struct perf_site site);
