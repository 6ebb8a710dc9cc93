#include "count/kernel_source.h"

#include "count/rotation.h"

struct kernel_source {
	struct counter_source source;
	struct cgroups_counters cgroups;
	struct rotation rotation;
};

static struct kernel_source *own(struct counter_source *source)
{
	return (struct kernel_source *)source;
}

static struct error *open_all(struct counter_source *source)
{
	struct kernel_source *kernel = own(source);
	struct count_context *context = source->context;

	kernel->rotation = (struct rotation){context, .cgroups = &kernel->cgroups};
	vec_each(counters, &kernel->cgroups) {
		TRY(counters_lay_out(counters, context->round));
		rotation_choose(&kernel->rotation, counters);
		TRY(counters_open(counters));
		context->follows_cpus |= counters_use_cpus(counters);
	}
	context->has_laps = kernel->rotation.turns;
	return NULL;
}

static struct error *start(struct counter_source *source)
{
	struct kernel_source *kernel = own(source);
	const struct count_context *context = source->context;

	rotation_prepare(&kernel->rotation);
	vec_each(counters, &kernel->cgroups)
		TRY(counters_start(counters,
				   context->request->timing.delay_ns || context->started));
	rotation_start(&kernel->rotation);
	source->deadline = kernel->rotation.deadline;
	return NULL;
}

static struct error *step(struct counter_source *source)
{
	struct error *error = rotation_step(&own(source)->rotation);

	source->deadline = own(source)->rotation.deadline;
	return error;
}

static struct error *follow_cpus(struct counter_source *source)
{
	struct kernel_source *kernel = own(source);
	struct error *error = NULL;

	standby_begin_work(&kernel->rotation.standby);
	vec_each(counters, &kernel->cgroups)
		error = error ?: counters_follow_cpus(counters);
	standby_end_work(&kernel->rotation.standby);
	return error;
}

static struct error *stop(struct counter_source *source)
{
	struct kernel_source *kernel = own(source);

	rotation_stop(&kernel->rotation);
	source->deadline = 0;
	vec_each(counters, &kernel->cgroups)
		TRY(counters_stop(counters));
	vec_each(counters, &kernel->cgroups)
		TRY(counters_read(counters));
	return NULL;
}

static struct error *observe(struct counter_source *source, const struct slice_end *end)
{
	struct kernel_source *kernel = own(source);
	struct error *error = NULL;

	if (end->ends_round && kernel->rotation.unattended > end->counted / 10)
		count_log_warn(
			source->context->log,
			"pmutool was stopped or starved for part of the run, and the kernel "
			"rotated the events meanwhile: periodic work can fool its fixed order");
	standby_begin_work(&kernel->rotation.standby);
	vec_each(counters, &kernel->cgroups)
		error = error ?: counters_observe(counters, end);
	standby_end_work(&kernel->rotation.standby);
	return error;
}

static void close_all(struct counter_source *source)
{
	rotation_stop(&own(source)->rotation);
	source->deadline = 0;
	vec_each(counters, &own(source)->cgroups)
		counters_close(counters);
}

static void free_source(struct counter_source *source)
{
	vec_free(&own(source)->cgroups);
	free(source);
}

struct counter_source *kernel_source_new(struct count_context *context)
{
	static const struct source_calls calls = {{[SOURCE_OPEN] = open_all,
						   [SOURCE_START] = start,
						   [SOURCE_STEP] = step,
						   [SOURCE_CPUS_CHANGED] = follow_cpus,
						   [SOURCE_STOP] = stop},
						  observe,
						  close_all,
						  free_source};
	struct kernel_source *kernel = xcalloc(1, sizeof(*kernel));

	kernel->source = (struct counter_source){&calls, .context = context};
	vec_each(plan, &context->plan->cgroups)
		vec_push(&kernel->cgroups, {context, .plan = plan});
	return &kernel->source;
}
