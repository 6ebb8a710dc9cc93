/*
 * Known page faults in OpenMP teams. It is also built as a library, whose main() is then called
 * through dlsym().
 */
#include "tests/programs/scenario.h"

#include "agent/pmutool.h"
#include "tests/programs/spin.h"
#include "tests/programs/touch.h"

#define begin pmutool_region_begin
#define end pmutool_region_end

enum {
	THREADS = 4
};

/* Not every compiler that reads this file has omp.h. */
int omp_get_thread_num(void);
int omp_get_num_threads(void);
void omp_set_num_threads(int count);
void omp_set_max_active_levels(int levels);

/* What gcc called before 4.9. */
void GOMP_parallel_start(void (*block)(void *), void *data, unsigned int threads);
void GOMP_parallel_loop_dynamic_start(void (*block)(void *), void *data, unsigned int threads,
				      long first, long limit, long step, long chunk);
bool GOMP_loop_dynamic_next(long *first, long *limit);
void GOMP_loop_end_nowait(void);
void GOMP_parallel_end(void);

static int arrived;

__attribute__((constructor)) static void choose_size(void)
{
	omp_set_num_threads(THREADS);
}

/* Holds on to a piece of work until every thread has one, so that no thread takes them all. */
static void share(void)
{
	const int all = (__atomic_fetch_add(&arrived, 1, __ATOMIC_RELAXED) / THREADS + 1) * THREADS;

	while (__atomic_load_n(&arrived, __ATOMIC_RELAXED) < all)
		usleep(200);
	touch(1000);
}

static void region(const char *name, int pages)
{
	begin(name);
	touch(pages);
	end(name);
}

static void chain(void)
{
	begin("step");
	for (int i = 0; i < 2; i++) {
		begin("solve");
#pragma omp parallel
		{
			must(omp_get_num_threads() == THREADS);
			touch(1000);
#pragma omp for
			for (int j = 0; j < THREADS; j++)
				touch(1000);
			region("own", 1000);
		}
		end("solve");
	}
	end("step");
#pragma omp parallel
	touch(1000);
}

#define PRAGMA(text) _Pragma(#text)
#define LOOP(name, ...) \
	begin(name); \
	PRAGMA(omp parallel for schedule(__VA_ARGS__)) \
	for (int i = 0; i < THREADS; i++) \
		share(); \
	end(name)

static void loops(void)
{
	LOOP("static", static, 1);
	LOOP("dynamic", monotonic : dynamic);
	LOOP("guided", monotonic : guided);
	LOOP("runtime", monotonic : runtime);
	LOOP("any dynamic", nonmonotonic : dynamic);
	LOOP("any guided", nonmonotonic : guided);
	LOOP("any runtime", nonmonotonic : runtime);
	LOOP("usual runtime", runtime);
}

static void others(void)
{
	int sum = 0;

	begin("sections");
#pragma omp parallel sections
	{
#pragma omp section
		share();
#pragma omp section
		share();
#pragma omp section
		share();
#pragma omp section
		share();
	}
	end("sections");
	begin("reduction");
#pragma omp parallel reduction(task, + : sum)
	{
#pragma omp task in_reduction(+ : sum)
		sum += 5;
		touch(1000);
	}
	end("reduction");
	must(sum == 5 * THREADS);
	begin("teams");
#pragma omp teams num_teams(2)
#pragma omp parallel for num_threads(2)
	for (int i = 0; i < 2; i++)
		touch(1000);
	end("teams");
}

static void old_block(void *pages)
{
	touch(*(int *)pages);
}

static void old_loop(void *unused __attribute__((unused)))
{
	for (long first, limit; GOMP_loop_dynamic_next(&first, &limit);)
		share();
	GOMP_loop_end_nowait();
}

static void old_style(void)
{
	int pages = 1000;

	begin("block");
	GOMP_parallel_start(old_block, &pages, THREADS);
	old_block(&pages);
	GOMP_parallel_end();
	end("block");
	begin("loop");
	GOMP_parallel_loop_dynamic_start(old_loop, NULL, THREADS, 0, THREADS, 1, 1);
	old_loop(NULL);
	GOMP_parallel_end();
	end("loop");
}

static void nested(void)
{
	omp_set_max_active_levels(2);
	begin("outer");
#pragma omp parallel num_threads(2)
	{
		begin("inner");
#pragma omp parallel num_threads(3)
		touch(1000);
		end("inner");
#pragma omp parallel num_threads(1)
		touch(1000);
		touch(1000);
	}
	end("outer");
}

static void tasks(void)
{
	begin("tasks");
#pragma omp parallel
#pragma omp master
	for (int i = 0; i < 2 * THREADS; i++) {
#pragma omp task
		{
			share();
			region("task", 1000);
		}
	}
	end("tasks");
}

/* With OMP_CANCELLATION set. One thread is past the block's barrier and one is yet to reach it. */
static void cancelled(void)
{
	begin("cancelled");
	for (int i = 0; i < 20; i++) {
#pragma omp parallel
		{
			touch(50);
			usleep(300 * (unsigned int)((omp_get_thread_num() + i) % THREADS));
#pragma omp cancel parallel if (omp_get_thread_num() == 1)
			if (i % 2) {
#pragma omp barrier
			}
		}
	}
	end("cancelled");
}

static void paused(void)
{
	begin("all");
	pmutool_pause();
#pragma omp parallel
	region("own", 1000);
	pmutool_resume();
#pragma omp parallel
	touch(1000);
	end("all");
}

/* It lasts for several intervals. */
static void paused_long(void)
{
	begin("all");
	pmutool_pause();
#pragma omp parallel
	{
		touch(1000);
		usleep(60000);
	}
	pmutool_resume();
	end("all");
}

static void resumed_inside(void)
{
	begin("all");
	pmutool_pause();
#pragma omp parallel
	{
		if (omp_get_thread_num() == 0)
			pmutool_resume();
#pragma omp barrier
		touch(1000);
	}
	end("all");
}

static void cut_off(void)
{
	for (int i = 0; i < 2; i++) {
		begin("all");
#pragma omp parallel
		touch(1000);
		if (i)
			raise(SIGKILL);
		end("all");
	}
}

/* Too many blocks for the workers to log. */
static void many_blocks(void)
{
	begin("all");
	for (int i = 0; i < 10000; i++) {
#pragma omp parallel num_threads(2)
		touch(0);
	}
	end("all");
}

/* The workers spin meanwhile, if the runtime is told to. */
static void idle(void)
{
	begin("short");
#pragma omp parallel num_threads(2)
	touch(1);
	end("short");
	begin("serial");
	usleep(300000);
	end("serial");
#pragma omp parallel num_threads(2)
	touch(1);
}

/* The child of a worker is in no region. */
static void forks(void)
{
	begin("parent");
#pragma omp parallel
	{
		const pid_t child = omp_get_thread_num() == 1 ? fork() : -1;

		if (child == 0) {
			region("child", 1000);
			_exit(0);
		}
		if (child > 0)
			print_status_of(child);
		touch(1000);
	}
	end("parent");
}

/* libgomp cannot start a team after a fork if it had one before. */
static void team_after_fork(void)
{
	begin("parent");

	const pid_t child = fork();

	begin(child ? "old" : "new");
#pragma omp parallel num_threads(THREADS)
	touch(1000);
	end(child ? "old" : "new");
	if (child)
		print_status_of(child);
	end("parent");
}

static void left_open(void)
{
	begin("all");
#pragma omp parallel
	{
		touch(1000);
		if (omp_get_thread_num() == 1)
			begin("forgotten");
	}
	end("all");
}

static void sampled(void)
{
	begin("solve");
#pragma omp parallel num_threads(2)
	work(omp_get_thread_num() ? in_child : in_parent);
	end("solve");
#pragma omp parallel num_threads(2)
	if (omp_get_thread_num())
		work(afterwards);
}

/* Each thread runs 20 million instructions. */
static void spins(void)
{
	begin("solve");
#pragma omp parallel
	spin(20000000);
	end("solve");
}

RUN_SCENARIOS(SCENARIO(chain), SCENARIO(loops), SCENARIO(others), SCENARIO(old_style),
	      SCENARIO(nested), SCENARIO(tasks), SCENARIO(cancelled), SCENARIO(paused),
	      SCENARIO(paused_long), SCENARIO(resumed_inside), SCENARIO(cut_off),
	      SCENARIO(many_blocks), SCENARIO(idle), SCENARIO(forks), SCENARIO(team_after_fork),
	      SCENARIO(left_open), SCENARIO(sampled), SCENARIO(spins))
