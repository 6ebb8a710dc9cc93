/*
 * Following the teams of gcc's OpenMP runtime, libgomp.
 *
 * Every call that starts a team takes the block's function and its argument, and then at most six
 * integers. While a region is open, the team runs our function in its place, which calls the
 * block's. A `teams` construct needs nothing: on the host, its teams run in turn on one thread.
 */
#include "agent/redirect.h"
#include "agent/region_team.h"

enum {
	RUNTIMES = 8,
	OLD_STYLE_DEPTH = 4,
	CANCEL_PARALLEL = 1, /* the argument of GOMP_cancellation_point() */
};

/*
 * Each call has the number of arguments that its wrapper takes. Any that it lacks of the first six
 * are junk in registers, as is a missing result. Later ones would lie in the caller's frame.
 */
// clang-format off

/* These return when the block is over. */
#define WHOLE_BLOCKS(each, n) \
	each(n, GOMP_parallel, 6) \
	each(n, GOMP_parallel_reductions, 6) \
	each(n, GOMP_parallel_sections, 6) \
	each(n, GOMP_parallel_loop_static, 8) \
	each(n, GOMP_parallel_loop_dynamic, 8) \
	each(n, GOMP_parallel_loop_guided, 8) \
	each(n, GOMP_parallel_loop_runtime, 7) \
	each(n, GOMP_parallel_loop_nonmonotonic_dynamic, 8) \
	each(n, GOMP_parallel_loop_nonmonotonic_guided, 8) \
	each(n, GOMP_parallel_loop_nonmonotonic_runtime, 7) \
	each(n, GOMP_parallel_loop_maybe_nonmonotonic_runtime, 7)

/* Before gcc 4.9: the program then runs the block itself, and calls GOMP_parallel_end(). */
#define OLD_STYLE_STARTS(each, n) \
	each(n, GOMP_parallel_start, 6) \
	each(n, GOMP_parallel_sections_start, 6) \
	each(n, GOMP_parallel_loop_static_start, 7) \
	each(n, GOMP_parallel_loop_dynamic_start, 7) \
	each(n, GOMP_parallel_loop_guided_start, 7) \
	each(n, GOMP_parallel_loop_runtime_start, 6)

// clang-format on

#define STARTS(each, n) WHOLE_BLOCKS(each, n) OLD_STYLE_STARTS(each, n)

#define PARAMETERS_6 void (*block)(void *), void *data, long a, long b, long c, long d
#define PARAMETERS_7 PARAMETERS_6, long e
#define PARAMETERS_8 PARAMETERS_7, long f
#define ARGUMENTS_6 block, data, a, b, c, d
#define ARGUMENTS_7 ARGUMENTS_6, e
#define ARGUMENTS_8 ARGUMENTS_7, f
#define PADDED_6 ARGUMENTS_6, 0, 0
#define PADDED_7 ARGUMENTS_7, 0
#define PADDED_8 ARGUMENTS_8

typedef long gomp_start(PARAMETERS_8);

struct gomp_runtime {
#define MEMBER(n, name, count) void *name;
	STARTS(MEMBER, 0)
	void (*parallel_end)(void);
	int (*get_level)(void);
	bool (*cancellation_point)(int construct);
	bool (*barrier_cancel)(void);
};

struct gomp_team {
	void *reductions; /* GOMP_parallel_reductions() reads the first word of the block's data */
	void (*block)(void *);
	void *data;
	const struct gomp_runtime *runtime;
	const struct agent_thread *first;
	region_team regions;
	int level;
	bool may_have_tasks;
};

static struct gomp_runtime runtimes[RUNTIMES];
static bool program_has_tasks;

static PER_THREAD struct gomp_team old_style[OLD_STYLE_DEPTH];
static PER_THREAD size_t old_style_count;

/*
 * Tasks that are left over run in the barrier that closes the block, after our function has
 * returned. So they get a barrier of ours to run in. These two calls are what gcc makes of a
 * cancellation point and a barrier: in a cancelled team, not every thread would arrive.
 */
static void finish_tasks(const struct gomp_team *team)
{
	if (team->may_have_tasks && !team->runtime->cancellation_point(CANCEL_PARALLEL))
		team->runtime->barrier_cancel();
}

static void run_in_regions(void *arg)
{
	const struct gomp_team *team = arg;
	const bool is_worker = team->first != &self;

	if (is_worker)
		region_team_join(team->regions);
	team->block(team->data);
	finish_tasks(team);
	if (is_worker)
		region_team_leave();
}

static struct gomp_team new_team(const struct gomp_runtime *runtime, void (*block)(void *),
				 void *data)
{
	return (struct gomp_team){
		.block = block,
		.data = data,
		.runtime = runtime,
		.first = &self,
		.regions = region_team_here(),
		.may_have_tasks = __atomic_load_n(&program_has_tasks, __ATOMIC_RELAXED) &&
				  runtime->cancellation_point && runtime->barrier_cancel,
	};
}

__attribute__((noinline)) static long run_whole(const struct gomp_runtime *runtime,
						gomp_start *start, PARAMETERS_8)
{
	struct gomp_team team = new_team(runtime, block, data);

	if ((void *)start == runtime->GOMP_parallel_reductions)
		team.reductions = *(void **)data;
	return start(run_in_regions, &team, a, b, c, d, e, f);
}

__attribute__((noinline)) static long start_old_style(const struct gomp_runtime *runtime,
						      gomp_start *start, PARAMETERS_8)
{
	if (old_style_count == OLD_STYLE_DEPTH)
		return start(ARGUMENTS_8);

	struct gomp_team *team = &old_style[old_style_count++];

	*team = new_team(runtime, block, data);
	team->level = runtime->get_level() + 1;
	return start(run_in_regions, team, a, b, c, d, e, f);
}

/* The level tells our team from one inside it that was started with no region open. */
static void end_old_style(const struct gomp_runtime *runtime)
{
	const struct gomp_team *team = old_style_count ? &old_style[old_style_count - 1] : NULL;
	const bool is_ours =
		team && team->runtime == runtime && team->level == runtime->get_level();

	if (is_ours)
		finish_tasks(team);
	runtime->parallel_end();
	old_style_count -= is_ours;
}

/* Each runtime gets functions of its own, since nothing else would tell which one was called. */
#define WRAPPER(n, name, count, with_regions) \
	static long name##_##n(PARAMETERS_##count) \
	{ \
		long (*const start)(PARAMETERS_##count) = runtimes[n].name; \
		if (!region_team_here()) \
			return start(ARGUMENTS_##count); \
		return with_regions(&runtimes[n], runtimes[n].name, PADDED_##count); \
	}
#define WHOLE_WRAPPER(n, name, count) WRAPPER(n, name, count, run_whole)
#define OLD_STYLE_WRAPPER(n, name, count) WRAPPER(n, name, count, start_old_style)
#define WRAPPERS(n) \
	WHOLE_BLOCKS(WHOLE_WRAPPER, n) \
	OLD_STYLE_STARTS(OLD_STYLE_WRAPPER, n) \
	static void GOMP_parallel_end_##n(void) \
	{ \
		end_old_style(&runtimes[n]); \
	}

#define EACH_RUNTIME(each) each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7)

EACH_RUNTIME(WRAPPERS)

#define REDIRECTION(n, name, count) {#name, name##_##n},
#define REDIRECTIONS(n) {REDIRECTION(n, GOMP_parallel_end, 0) STARTS(REDIRECTION, n)},

static const struct redirection
	redirections[RUNTIMES][1 + offsetof(struct gomp_runtime, parallel_end) / sizeof(void *)] = {
		EACH_RUNTIME(REDIRECTIONS)};

void openmp_gnu_attach(const struct dl_phdr_info *module)
{
	static const void *places[RUNTIMES];

	/* Without tasks, a block is spared the second barrier. */
	if (!program_has_tasks && redirect_imports_any(module, "GOMP_task"))
		__atomic_store_n(&program_has_tasks, true, __ATOMIC_RELAXED);
	/* LLVM's runtime has these calls too, but reports its teams by itself. */
	if (!redirect_find(module, "GOMP_parallel_end") ||
	    !redirect_find(module, "omp_get_level") || openmp_llvm_is_runtime(module))
		return;

	const size_t n = redirect_place(module, places, RUNTIMES);

	if (n == RUNTIMES)
		return;
#define FIND(n, name, count) runtimes[n].name = redirect_find(module, #name);
	STARTS(FIND, n)
	runtimes[n].parallel_end = redirect_find(module, "GOMP_parallel_end");
	runtimes[n].get_level = redirect_find(module, "omp_get_level");
	runtimes[n].cancellation_point = redirect_find(module, "GOMP_cancellation_point");
	runtimes[n].barrier_cancel = redirect_find(module, "GOMP_barrier_cancel");
	redirect(module, redirections[n], sizeof(redirections[n]) / sizeof(redirections[n][0]));
}
