/*
 * Sampling: looking at where a target's threads are, many times a second.
 *
 * A back end is one way to take samples: `perf` has the kernel take them, on any target; `ebb` and
 * `timer` preload an agent into a command. Each hands timed samples to a sink (process/sink.h), as
 * a perf.data file does (perf_data.h). The sampler chooses the back end, drains it into a collector
 * while the target runs, and makes the profile:
 *
 *	target_open(); sampler_new(); target_prepare(); sampler_start(); sampler_follow();
 *	sampler_finish()
 */
#pragma once

#include "metric/metric.h"
#include "profile/collector.h"
#include "target/target.h"

#define SAMPLER_BACKENDS "auto|ebb|perf|timer"

/* In the order of SAMPLER_BACKENDS. */
enum sampler_backend {
	BACKEND_AUTO,
	BACKEND_EBB,
	BACKEND_PERF,
	BACKEND_TIMER,
};

/* What a viewer wants of the run just now. */
enum sampler_wish {
	WISH_NEXT, /* the next profile, when it is due */
	WISH_HOLD, /* none yet, so the one in hand goes on */
	WISH_STOP,
};

struct sampler;

/* All that it points to must outlive the sampler. */
struct sampler_request {
	enum sampler_backend backend;
	bool perf_first; /* BACKEND_AUTO prefers perf, which sees the kernel, to EBB */
	bool or_clock;   /* if cycles are named and cannot be sampled, CPU time will do */
	struct catalog *catalog;
	struct strings events; /* as typed; none for the back end's own choice */
	struct metric_choice metrics;
	uint64_t period, frequency; /* at most one of them */
	bool stacks;
	bool frame_pointers;  /* the kernel follows those, and copies no stack */
	uint32_t stack_bytes; /* how much is copied where stacks are unwound afterwards */
	bool stack_bytes_given;
	bool only_copies; /* a stack that is longer than that is cut */
	bool no_python;   /* the interpreter's own frames are shown */
	bool branches;
	bool data;           /* name the memory that each sample touched */
	bool regions;        /* the samples are to say which region they fell in */
	bool all_user;       /* leave the kernel out */
	bool no_bpf_event;   /* do not listen for the loading of BPF programs */
	bool wall;           /* add the time off the CPU; it needs `stacks` */
	bool timeline;       /* keep when each sample was taken */
	bool cpus;           /* keep each sample's CPU, even where that costs something */
	const char *symfs;   /* a further folder for debug files, or NULL */
	const char *handler; /* or NULL */
	char **argv;         /* the target's command, or NULL */
	uint64_t delay_ns;   /* before the first sample */
	uint64_t timeout_ns; /* from then to the end, or 0 */

	/*
	 * Unless `switch_ns` is 0, that is the length of each profile. At the end of each but the
	 * last, save() may take a snapshot. If it gives true, the next profile starts.
	 */
	uint64_t switch_ns;
	bool (*save)(void *arg, struct sampler *sampler);
	void *arg;

	/* For a live view, or else NULL. It is asked at each drain. */
	enum sampler_wish (*ask)(void *arg);
};

/* The rate at which that many CPUs are sampled unless the user gives one. */
uint64_t sampler_usual_frequency(size_t cpus, bool copying);

/* The highest frequency that the kernel allows. */
uint64_t sampler_max_frequency(void);

/* Chooses a back end and proves that it works. Nothing is started. The target must outlive it. */
struct error *sampler_new(const struct sampler_request *request, struct target *target,
			  struct sampler **result);
void sampler_freep(struct sampler **pointer);

/* For target_prepare(). */
char *const *sampler_environment(const struct sampler *sampler);

/* Attaches to the prepared target, and releases it. */
struct error *sampler_start(struct sampler *sampler);

/* Gathers samples until the run is over, and ends the target. */
struct error *sampler_follow(struct sampler *sampler);

/*
 * For a live view: in save(), or after the run. The caller owns it. It has no lines and no
 * formulas, since those take longer to make than the rings last.
 */
struct profile *sampler_snapshot(struct sampler *sampler);
void sampler_add_formulas(const struct sampler *sampler, struct profile *profile);

/* Call it once, after the run or in a child that save() has forked. The caller owns the result. */
struct profile *sampler_finish(struct sampler *sampler, const struct naming_request *naming);
