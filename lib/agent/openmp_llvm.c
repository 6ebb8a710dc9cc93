/*
 * Following the teams of LLVM's OpenMP runtime, libomp, as a tool of the standard's interface for
 * them (OMPT). The numbers and signatures are those of OpenMP 5.1, chapter 4.
 *
 * The runtime tells a worker that a block is over only when it starts the next one. So a worker
 * leaves its regions on reaching the closing barrier, and joins them again for each task there.
 */
#include "agent/redirect.h"
#include "agent/region_team.h"

enum {
	RUNTIMES = 4,

	ON_PARALLEL_BEGIN = 3,
	ON_TASK_SCHEDULE = 6,
	ON_IMPLICIT_TASK = 7,
	ON_SYNC_REGION = 23,
	SET_ALWAYS = 5,

	SCOPE_BEGIN = 1,

	BARRIER_IMPLICIT = 2, /* older runtimes do not say of which construct */
	BARRIER_PARALLEL = 9,
	BARRIER_TEAMS = 10,
};

/* The runtime keeps one for us with each block and each task. */
struct ompt_word {
	region_team team;
};

struct ompt_tool {
	int (*initialize)(void *(*lookup)(const char *name), int device, struct ompt_word *own);
	void (*finalize)(struct ompt_word *own);
	struct ompt_word own;
};

typedef struct ompt_tool *ompt_start(unsigned int version, const char *runtime);

extern void __tsan_init(void) __attribute__((weak, visibility("default")));

static ompt_start *starts[RUNTIMES];

/* The worker's implicit task, while that is in its closing barrier. */
static PER_THREAD const struct ompt_word *closing;

#define UNUSED __attribute__((unused))

static void on_parallel_begin(struct ompt_word *task UNUSED, const void *frame UNUSED,
			      struct ompt_word *block, unsigned int threads UNUSED,
			      int flags UNUSED, const void *caller UNUSED)
{
	block->team = region_team_here();
}

static void on_implicit_task(int endpoint, struct ompt_word *block, struct ompt_word *task,
			     unsigned int threads UNUSED, unsigned int index, int flags UNUSED)
{
	if (endpoint != SCOPE_BEGIN || !task)
		return;
	task->team = index && block ? block->team : 0;
	if (index)
		closing = NULL;
	if (task->team)
		region_team_join(task->team);
}

static void on_sync_region(int kind, int endpoint, struct ompt_word *block, struct ompt_word *task,
			   const void *caller)
{
	if (!task || !task->team)
		return;
	/* Only the first thread is told which call the closing barrier belongs to. */
	if (endpoint == SCOPE_BEGIN && (kind == BARRIER_PARALLEL || kind == BARRIER_TEAMS ||
					(kind == BARRIER_IMPLICIT && !caller))) {
		closing = task;
		region_team_leave();
	} else if (endpoint != SCOPE_BEGIN && task == closing && block) {
		/* It was some other barrier, since the closing one ends with no block. */
		closing = NULL;
		region_team_join(task->team);
	}
}

static void on_task_schedule(struct ompt_word *from, int status UNUSED, struct ompt_word *to)
{
	if (!closing || from == to)
		return;
	if (from == closing)
		region_team_join(from->team);
	else if (to == closing)
		region_team_leave();
}

static int initialize(void *(*lookup)(const char *name), int device UNUSED,
		      struct ompt_word *own UNUSED)
{
	int (*set_callback)(int event, void *callback) = lookup("ompt_set_callback");

	/* A runtime may be built without the first, and a worker could then never leave. */
	return set_callback && set_callback(ON_SYNC_REGION, on_sync_region) == SET_ALWAYS &&
	       set_callback(ON_TASK_SCHEDULE, on_task_schedule) == SET_ALWAYS &&
	       set_callback(ON_IMPLICIT_TASK, on_implicit_task) == SET_ALWAYS &&
	       set_callback(ON_PARALLEL_BEGIN, on_parallel_begin) == SET_ALWAYS;
}

static void finalize(struct ompt_word *own UNUSED)
{
}

/*
 * A runtime takes one tool, and any other goes first. Its own ompt_start_tool() finds one that is
 * loaded. After that it tries OMP_TOOL_LIBRARIES, and then ThreadSanitizer's, Archer.
 */
static struct ompt_tool *choose_tool(struct ompt_tool *loaded)
{
	static struct ompt_tool ours = {initialize, finalize, {0}};
	const char *listed = getenv("OMP_TOOL_LIBRARIES");

	return loaded || (listed && *listed) || __tsan_init ? loaded : &ours;
}

#define WRAPPER(n) \
	static struct ompt_tool *start_tool_##n(unsigned int version, const char *runtime) \
	{ \
		return choose_tool(starts[n](version, runtime)); \
	}

WRAPPER(0)
WRAPPER(1)
WRAPPER(2)
WRAPPER(3)

bool openmp_llvm_is_runtime(const struct dl_phdr_info *module)
{
	return redirect_find(module, "__kmpc_fork_call");
}

void openmp_llvm_attach(const struct dl_phdr_info *module)
{
	static ompt_start *const wrappers[RUNTIMES] = {start_tool_0, start_tool_1, start_tool_2,
						       start_tool_3};
	static const void *places[RUNTIMES];
	static const char name[] = "ompt_start_tool";
	ompt_start *start = openmp_llvm_is_runtime(module) ? redirect_find(module, name) : NULL;
	const size_t n = start ? redirect_place(module, places, RUNTIMES) : RUNTIMES;

	if (n == RUNTIMES)
		return;
	starts[n] = start;
	redirect(module, &(struct redirection){name, wrappers[n]}, 1);
}
