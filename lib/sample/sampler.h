/* Samples a command and all that it starts, through the best back end that works. */
#pragma once

#include "count/workload.h"
#include "pmu/catalog.h"
#include "pmu/event.h"
#include "profile/collector.h"

#define SAMPLER_BACKENDS "auto|ebb|perf|timer"

/* In the order of SAMPLER_BACKENDS, which is also the order of preference. */
enum sampler_backend {
	BACKEND_AUTO,
	BACKEND_EBB,
	BACKEND_PERF,
	BACKEND_TIMER,
};

/* All that it points to must outlive the sampler. */
struct sampler_request {
	enum sampler_backend backend;
	struct catalog *catalog;
	struct strings events;      /* as typed; none for the back end's own choice */
	uint64_t period, frequency; /* at most one of them */
	bool stacks;
	uint32_t stack_bytes; /* how much is copied where stacks are unwound afterwards */
	bool branches;
	const char *handler; /* or NULL */
	char **argv;
};

struct sampler;

/* Chooses a back end and proves that it works. Nothing is started. */
struct error *sampler_new(const struct sampler_request *request, struct sampler **result);
void sampler_freep(struct sampler **pointer);

/* For workload_fork(). */
char *const *sampler_environment(const struct sampler *sampler);

/* Releases a held workload. */
struct error *sampler_start(struct sampler *sampler, struct workload *workload);

/* Gathers its samples until it ends. */
struct error *sampler_follow(struct sampler *sampler, struct workload *workload,
			     struct signals *signals);

/* Call it once, after the run. The caller owns the profile. */
struct profile *sampler_finish(struct sampler *sampler, const struct workload *workload,
			       const struct collector_needs *needs);
