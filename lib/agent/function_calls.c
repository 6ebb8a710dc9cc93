/* Beginning and ending a function's calls, also those that a jump or an exception has left. */
#include "agent/function.h"
#include "agent/region_team.h"

#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

enum {
	XSAVE_VECTORS = 0xe6, /* SSE, AVX and AVX-512; we leave x87 and AMX alone */
	ARM_HAS_SVE = 1 << 22,
	VFORK_CHECKS =
		100, /* more sites than lie between a call of vfork() and the child's start */
};

PER_THREAD struct function_busy function_busy;
uint32_t function_vectors;

void function_install(void)
{
#if defined(__x86_64__)
	unsigned int unused, features = 0;

	/* In a virtual machine this instruction is slow. */
	if (region_config.has_functions)
		__cpuid(1, unused, unused, features, unused);
	function_vectors = features & bit_OSXSAVE ? XSAVE_VECTORS : 0;
#elif defined(__aarch64__)
	function_vectors = getauxval(AT_HWCAP) & ARM_HAS_SVE;
#endif
}

static bool is_on_signal_stack(uintptr_t frame)
{
	return frame - (uintptr_t)self.signal_stack.ss_sp < self.signal_stack.ss_size;
}

/* Whether frame `a` is inside `b`. A signal stack may lie anywhere, but its frames come last. */
static bool is_inside(uintptr_t a, uintptr_t b)
{
	return is_on_signal_stack(a) == is_on_signal_stack(b) ? a < b : is_on_signal_stack(a);
}

/*
 * A thread that has no room for another path counts the call in the function's one spare node. The
 * launcher shows that at the top level, but here it hangs under whichever node is current.
 */
static struct region_node *find_spare(struct region_thread *thread, const char *name,
				      uint32_t function)
{
	struct region_node *parent = thread->stack->current;
	struct region_node *node = thread->buckets[function_bucket(thread->root, function)];

	while (node && (node->function != function || !node->is_spare))
		node = node->same_hash;
	if (!node && (node = region_add_quietly(thread, thread->root, name))) {
		node->is_spare = true;
		node->record->flags |= REGION_OVERLAPS | REGION_SPARE;
	}
	if (node) {
		node->parent = parent;
		node->depth = (uint16_t)(parent->depth + 1);
	}
	return node;
}

static struct region_node *add_node(struct region_thread *thread, uint32_t function)
{
	struct region_node *parent = thread->stack->current;
	char name[REGION_FUNCTION_NAME];

	region_function_name(name, function - 1);
	if (thread->node_count >= REGION_FIRST + REGION_PATHS_MAX ||
	    parent->depth == REGION_DEPTH_MAX)
		return find_spare(thread, name, function);
	return region_add_quietly(thread, parent, name);
}

static void begin_call(struct region_thread *thread, uint32_t function, uintptr_t frame)
{
	const struct region_node *parent = thread->stack->current;
	struct region_node *node = function_child(thread, parent, function);

	if (!node && function_reenter(parent->call, function))
		return;
	node = node ?: add_node(thread, function);
	if (!node) {
		agent_note(NOTE_FUNCTION_NO_MEMORY, 0, NULL);
	} else if (node->depth > REGION_DEPTH_MAX) {
		node->record->strays++;
	} else {
		/* A signal handler may use the node until it is current. */
		node->frame = frame;
		region_enter(thread, node);
		node->frame = frame;
		node->has_begun = true;
	}
}

/* Marked regions that are still open inside it go on outside. */
static void end_call(struct region_thread *thread, struct region_node *call)
{
	const uint64_t before = call->record->words[WORD_TIME];

	if (call == thread->stack->current)
		region_leave(thread, call);
	else
		region_end_overlapping(thread, call);
	/* A call that lies wholly in a pause has no time to tell. */
	if (call->earlier_time || call->record->words[WORD_TIME] != before || !thread->holds)
		function_add_time(call, call->record->words[WORD_TIME] - before);
	call->has_begun = false;
}

/* A jump out of a signal handler may have cut its begin short, and then it never ran. */
static void drop_call(struct region_thread *thread, struct region_node *call)
{
	call->record->strays += call->has_begun;
	call->earlier_time = 0;
	while (thread->stack->current != call->parent)
		region_abandon(thread);
	region_show_starts(thread);
}

/* A jump out of a signal handler has left a hook in the middle of its work. */
static void mend_hook(struct region_thread *thread)
{
	thread->beginning = NULL;
	thread->logging = false;
}

static void pass_site(struct region_thread *thread, union site_code code, uintptr_t frame)
{
	const bool is_entry = code.kind == SITE_ENTRY;

	for (struct region_node *call; (call = thread->stack->current->call)->function;) {
		const bool is_over = call->frame == frame ? !is_entry || !code.is_jumped_to
							  : is_inside(call->frame, frame);
		const bool ends_here =
			code.kind == SITE_LANDING || (!is_entry && call->frame == frame);

		if (!is_over)
			break;
		if (!ends_here || !call->has_begun) {
			drop_call(thread, call);
			continue;
		}
		end_call(thread, call);
		call->record->leaves += code.kind == SITE_LEAVE;
	}
	if (is_entry)
		begin_call(thread, code.function + 1U, frame);
}

/*
 * Whether the caller is a child of vfork(), which has the thread's memory but not its counters.
 * Only a system call can tell, so that is made only for a while after a call that may start one.
 */
static bool is_borrowed(struct region_thread *thread, bool is_hazard)
{
	if (!thread->vfork_checks && !is_hazard)
		return false;
	if (!agent_is_home())
		return true;
	thread->vfork_checks = is_hazard ? VFORK_CHECKS : thread->vfork_checks - 1;
	region_new_epoch(thread);
	region_show_starts(thread);
	return false;
}

__attribute__((noinline)) static void
finish_visit(const struct site_visit *visit, enum site_work work, bool is_counted, bool left_hook)
{
	KEEP_ERRNO;
	struct region_thread *thread = region_active();

	if (visit->code.is_hazard)
		region_fd_doubt_all();
	if (!thread) {
		/* libc calls its own functions as a thread starts and ends. */
		if (is_counted && visit->code.kind == SITE_ENTRY && !visit->code.serves_agent)
			agent_note(NOTE_FUNCTION_UNSEEN, 0, NULL);
	} else if (work == LEFT_STAMP && thread->stack->current->function) {
		region_stamp(thread, thread->stack->current);
		thread->stack->current->has_begun = true;
	} else if (work == LEFT_LOG) {
		region_log_late(visit->ended, visit->now, visit->time);
	} else if (is_borrowed(thread, visit->code.is_hazard)) {
		if (is_counted && visit->code.kind == SITE_ENTRY)
			agent_note(NOTE_FUNCTION_BORROWED, 0, NULL);
	} else if (is_counted) {
		if (left_hook)
			mend_hook(thread);
		pass_site(thread, visit->code, visit->frame);
	}
}

void function_slow(struct site_visit *visit, enum site_work work)
{
	USE_REGIONS;
	const bool is_counted =
		!visit->code.is_hazard || !(visit->code.is_uncounted || function_is_ours(visit));
	struct function_busy outer = function_busy;

	visit->frame -= visit->code.has_popped ? sizeof(uintptr_t) : 0;

	const bool left_hook = visit->code.kind == SITE_LANDING && outer.level &&
			       is_inside(outer.frame, visit->frame);

	if (left_hook)
		outer = (struct function_busy){0};
	/* Even errno is reached by a call of libc's, which may itself be counted. */
	function_busy =
		(struct function_busy){(uint8_t)(outer.level + 1), CALLING_SIMPLY,
				       .frame = outer.level ? outer.frame : (uintptr_t)&outer};
	signal_fence();
	finish_visit(visit, work, is_counted, left_hook);
	signal_fence();
	function_busy = outer;
}

void function_end_all(void)
{
	function_slow(&(struct site_visit){{.kind = SITE_LANDING}, .frame = UINTPTR_MAX - 1},
		      LEFT_ALL);
}

static void try_function(uint32_t number, void (*inner)(void))
{
	function_trial((union site_code){.function = number & 1, .kind = SITE_ENTRY}.word,
		       (union site_code){.kind = SITE_RETURN}.word, inner);
}

static void try_inner(void)
{
	try_function(1, NULL);
	signal_fence(); /* no tail call */
}

void function_calibrate(void)
{
	const struct function_busy outer = function_busy;

	function_busy = (struct function_busy){0};
	try_function(0, try_inner);
	function_busy = outer;
}
