/* What the sampler and its back ends share. */
#pragma once

#include "agent/preload.h"
#include "sample/coverage.h"
#include "sample/plan.h"
#include "sample/sampler.h"
#include "sample/usage.h"

#include <sys/utsname.h>

/* The next step for a user who may not sample the kernel. */
#define KERNEL_HINT "run as root, or after 'sudo sysctl kernel.perf_event_paranoid=1'"

struct sampler {
	const struct sampler_request *request;
	struct target *target;
	const struct backend *backend;
	struct strings passed_over; /* why each better back end was not used */
	char *stand_in;             /* the event that is sampled in place of cycles, or NULL */
	char *program;              /* the sampled command's file, or NULL if there is none */
	enum obstacle obstacle;     /* to loading the agent into it */
	struct utsname machine;
	struct sample_host host;
	struct python_names python;
	struct collector *collector;
	struct naming_cache names; /* for snapshots */
	struct sink *sink;         /* for the back end, from attach() on */

	/* A back end's prepare() sets these. */
	void *state;
	struct sample_plan plan;
	const char *reason; /* why it suits, if it was the first choice */
	uint64_t period;    /* 0 if it varies with the event's rate */
	char **environment; /* NULL for our own */
	uint64_t drain_interval;
	uint64_t due_ns;             /* if not 0, drain() wants to be called by then */
	bool with_kernel;            /* time in the kernel is sampled too */
	bool kernel_denied;          /* this user may not sample it */
	bool tells_kernel_functions; /* as in struct sample_host */

	/* Its attach() may set these: descriptors that call for a drain, and a tracker. */
	struct target_watcher watcher;
	const struct tracker *tracker;

	uint64_t start_ns, end_ns; /* when the profile is to start and end, on CLOCK_MONOTONIC */
	uint64_t switch_ns;        /* when the next is to start, or TARGET_FOREVER */
	uint64_t taken_ns;         /* when this one ended */
	bool started;
	bool cut_short; /* sampling ended while the command still ran */
	struct usage usage;
	struct procfs_times used; /* the target's CPU time in a profile that has ended */
};

struct backend {
	const char *name;
	struct error *(*prepare)(struct sampler *sampler);
	struct error *(*attach)(struct sampler *sampler, pid_t pid);
	struct error *(*drain)(struct sampler *sampler);
	/* These two may be NULL. They mark the moments at which a profile starts and ends. */
	void (*start)(struct sampler *sampler);
	void (*end)(struct sampler *sampler);
	/* Forgets the losses so far, for a new profile of the same run. */
	void (*clear)(struct sampler *sampler);
	/* Stops the sampling of whatever outlives the command. A last drain() follows. */
	void (*stop)(struct sampler *sampler);
	/* Adds losses and warnings, and tells the coverage what it knows of the CPU time. */
	void (*report)(const struct sampler *sampler, struct profile *profile,
		       struct coverage *coverage);
	void (*close)(void *state);
};

extern const struct backend ebb_backend, perf_backend, timer_backend;

/*
 * Finds the columns of `plan`: the events that the user named, or else `fallback`, and those of the
 * metrics. They are narrowed to user space unless they say otherwise, happen only in the kernel, or
 * `with_kernel` is set.
 */
struct error *backend_resolve(struct sampler *sampler, const char *fallback);
/* The same, and then its groups. */
struct error *backend_plan(struct sampler *sampler, const char *fallback);

static inline const struct event *backend_lead(const struct sampler *sampler)
{
	return sampler->plan.columns.at[0].event;
}

/* sampler_usual_frequency() for the CPUs that the target may use. */
uint64_t backend_usual_frequency(const struct sampler *sampler, bool copying);
/* That for each event of the plan: those that are on together share the usual rate of two. */
uint64_t backend_shared_frequency(const struct sampler *sampler, bool copying);

/* The period that was asked for the event, or else 0 and the frequency, which may be `usual`. */
uint64_t backend_period(const struct sampler *sampler, const struct event *event, uint64_t usual,
			uint64_t *frequency);

/*
 * The time until the next drain that keeps the rings a quarter full, at most `longest`. `fullest`
 * is the share of a ring, from 0 to 1, that the last `interval` filled.
 */
uint64_t backend_next_interval(uint64_t interval, double fullest, uint64_t longest);

bool backend_is_clock(const struct event *event);
bool backend_is_cycles(const struct event *event);

/* Whether the request is one that no preloaded agent could serve. */
bool backend_needs_perf(const struct sampler *sampler);

/* What the samples stand for, in the first event's unit, with those that were lost. */
double backend_weight(const struct profile *profile);

/* Warns of processes that outlived the command, if there are any. */
void backend_warn_survivors(struct profile *profile, size_t count);

/* Says that Python 3.MINOR was not understood. 0 is any from before 3.8. */
void backend_warn_of_python(struct profile *profile, uint16_t minor);

/* An error of kind ERROR_UNSUPPORTED. */
struct error *backend_refuse(const char *cause, const char *hint);
