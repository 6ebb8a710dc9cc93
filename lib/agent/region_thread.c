/* When a thread gets its regions and counters, and how its totals are saved as it ends. */
#include "agent/function.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

enum {
	CALIBRATIONS = 5
};

static struct region_stack no_stack;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct region_thread *threads;
static PER_THREAD bool has_tried;

struct region_config region_config;
PER_THREAD struct region_thread *volatile region_self;
PER_THREAD struct region_stack *volatile region_stack = &no_stack;
PER_THREAD uint32_t region_inherited;
PER_THREAD bool region_in_use;

uint64_t region_lock(void)
{
	const uint64_t mask = signal_block_all();

	pthread_mutex_lock(&lock);
	return mask;
}

void region_unlock(uint64_t mask)
{
	pthread_mutex_unlock(&lock);
	signal_mask(SIG_SETMASK, mask);
}

/* The program may have written over the shared copy by now. */
static bool is_sound(const struct region_config *config)
{
	bool sound = config->words <= REGION_WORDS && config->group_count <= REGION_GROUPS;

	for (uint32_t i = 0; sound && i < config->group_count; i++) {
		const struct region_group *group = &config->groups[i];

		sound = group->first_event + group->count <= REGION_EVENTS &&
			(uint32_t)group->word + WORD_VALUES + group->count <= config->words;
	}
	return sound;
}

/* A fork wipes the nodes, unless the child will go on with work that uses them. */
void region_around_fork(bool is_before)
{
	struct region_thread *thread = region_active();

	if (!thread)
		return;
	/* The interrupted work may be a begin whose region is not yet current. */
	thread->depth_at_fork = region_in_use;
	for (const struct region_node *node = thread->stack->current; node && node->depth;
	     node = node->parent)
		thread->depth_at_fork += !node->function;
	if (region_in_use)
		region_wipe_on_fork(thread, !is_before);
}

static void at_quick_end(void)
{
	region_finish_process(false);
}

void region_install(void)
{
	if (!agent.config.counting)
		return;
	region_config = agent.header->regions.config;
	if (!is_sound(&region_config))
		region_config = (struct region_config){0};
	at_quick_exit(at_quick_end);
	region_unseen_reset();
	function_install();
#ifdef __powerpc64__
	ebb_region_choose_calls();
#endif
}

static size_t state_size(void)
{
	return offsetof(struct region_thread,
			chunks[region_table_size(&region_config) / REGION_CHUNK]);
}

/* The state itself, and the page of each counter that is read without a call. */
static struct footprint_cost state_cost(void)
{
	const size_t page = (size_t)getpagesize();
	struct footprint_cost cost = {roundup(state_size(), page), 1};

	for (uint32_t i = 0; i < region_config.group_count; i++) {
		if (region_config.groups[i].method == REGION_MAPPED) {
			cost.bytes += region_config.groups[i].count * page;
			cost.mappings += region_config.groups[i].count;
		}
	}
	return cost;
}

static void free_thread(struct region_thread *thread)
{
	region_counters_close(thread, true);
	region_unmap_nodes(thread);
	footprint_unmap(thread, state_size());
	footprint_give(state_cost());
}

static struct region_thread *new_thread(void)
{
	if (!footprint_take(state_cost()))
		return NULL;

	struct region_thread *thread = footprint_map_private(state_size());

	if (!thread) {
		footprint_give(state_cost());
		return NULL;
	}
	/* Its pages are touched now, so that no region is charged with their faults. */
	explicit_bzero(thread, state_size());
	thread->channel = self.channel;
	thread->tid = self.tid;

	struct region_node *life = region_add_node(thread, "life");

	if (!life) {
		free_thread(thread);
		return NULL;
	}
	thread->stack->current = life;
	thread->stack->current = thread->root = region_add_node(thread, "root");
	thread->root->short_until = thread->root->name_size = 0; /* no end can match it */
	return thread;
}

static void start_counting(struct region_thread *thread)
{
	struct region_node *root = thread->root, *life = root->parent;
	const size_t size = region_config.words * sizeof(uint64_t);

	region_counters_open(thread);
	thread->first_cpu_ns = region_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	for (uint32_t i = 0; i < region_config.group_count; i++)
		thread->groups[i].since = agent_clock();
	memset(life->record->words, 0, size);
	memset(root->record->words, 0, size);
	region_stamp(thread, life);
	region_stamp(thread, root);
	region_show_starts(thread);
}

static void make_state(void)
{
	BLOCK_SIGNALS;
	/* A signal handler may have made it since the caller looked. */
	struct region_thread *thread = self.channel.slot && !region_self ? new_thread() : NULL;

	has_tried = true;
	if (!thread)
		return;
	region_self = thread;
	region_stack = thread->stack;
	start_counting(thread);
	pthread_mutex_lock(&lock);
	thread->next = threads;
	threads = thread;
	pthread_mutex_unlock(&lock);
}

static void keep_least(uint64_t *least, struct region_record *record, bool is_first)
{
	for (uint32_t i = 0; i < region_config.words; i++) {
		if (is_first || record->words[i] < least[i])
			least[i] = record->words[i];
		record->words[i] = 0;
	}
}

/*
 * Measures the calls by making them, which also brings in their pages. The least of a few tries is
 * that of one which nothing interrupted.
 */
static void calibrate(struct region_thread *thread)
{
	char around_name[REGION_FUNCTION_NAME] = "\n", empty_name[REGION_FUNCTION_NAME] = "\t";
	const size_t words = region_config.words;
	BLOCK_SIGNALS;

	/* A signal handler may have come first, or have forked. */
	if (thread->calibrated || thread->is_inherited)
		return;
	if (region_config.has_functions) {
		region_function_name(around_name, 0);
		region_function_name(empty_name, 1);
	}

	struct region_node *around = region_add_node(thread, around_name);

	thread->stack->current = around;

	struct region_node *empty = region_add_node(thread, empty_name);
	uint64_t least[2][REGION_WORDS] = {0};

	thread->stack->current = thread->root;
	thread->calibrated = true;
	region_touch_ring(thread);
	region_new_epoch(thread);
	for (int i = 0; words && i < CALIBRATIONS; i++) {
		if (region_config.has_functions) {
			function_calibrate();
		} else {
			region_calls.region_begin(around_name);
			region_calls.region_begin(empty_name);
			region_calls.region_end(empty_name);
			region_calls.region_end(around_name);
		}
		keep_least(least[0], around->record, i == 0);
		keep_least(least[1], empty->record, i == 0);
	}
	memcpy(around->record->words, least[0], words * sizeof(uint64_t));
	memcpy(empty->record->words, least[1], words * sizeof(uint64_t));
	/* No region of the program's may be taken for it. */
	around->parent = NULL;
	thread->root->last_child = empty->last_child;
	region_hold(thread);
	region_release(thread, false);
}

static void follow_pause(struct region_thread *thread)
{
	if (thread->paused == (self.paused > 0))
		return;
	thread->paused = !thread->paused;
	if (!thread->paused) {
		for (struct region_node *node = thread->stack->current; node; node = node->parent)
			__atomic_store_n(&node->is_paused, false, __ATOMIC_RELAXED);
		region_release(thread, true);
		return;
	}
	region_hold(thread);
	region_split(thread);
	region_show_starts(thread);
}

struct region_thread *region_thread(void)
{
	if (!region_self && !has_tried && agent.trigger && agent_is_home()) {
		const bool was_known = self.is_known;

		thread_adopt();
		make_state();

		struct region_thread *made = region_self;

		if (made)
			made->was_adopted = !was_known;
	}

	struct region_thread *thread = region_self;

	if (!thread || !thread->stack->current)
		return NULL;
	if (!thread->calibrated) {
		calibrate(thread);
		follow_pause(thread);
	}
	return thread;
}

void region_note_uncounted(const char *name)
{
	if (self.channel.slot)
		agent_note(NOTE_REGION_NO_MEMORY, 0, name);
	else if (agent.trigger && agent.config.counting)
		agent_note(NOTE_REGION_UNSEEN, 0, name);
}

void region_pause(void)
{
	KEEP_ERRNO;
	USE_REGIONS;
	struct region_thread *thread = region_config.words ? region_thread() : NULL;

	if (thread)
		follow_pause(thread);
}

void region_thread_begin(void)
{
	/* A signal handler may have tried while the thread had no slot. */
	has_tried = false;
	/* A function may first be called where there is little stack, as in a signal handler. */
	if (region_config.has_functions) {
		BLOCK_SIGNALS;

		region_thread();
	} else if (region_config.from_start) {
		make_state();
	}
	/* The child of a paused thread is paused. */
	if (self.paused)
		region_pause();
}

/* A thread that the end of its process kills does not get to do this itself. */
static void save_name(struct agent_slot *slot)
{
	char path[64], name[sizeof(slot->name)] = "";

	stpcpy(agent_put_number(stpcpy(path, "/proc/self/task/"), slot->tid), "/comm");

	const long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
	const long length = fd < 0 ? 0 : syscall(SYS_read, fd, name, sizeof(name));

	if (fd >= 0)
		syscall(SYS_close, fd);
	if (length <= 0)
		return;
	name[length - 1] = '\0';
	memcpy(slot->name, name, sizeof(name));
}

void region_finish(struct region_thread *thread)
{
	const struct region_node *innermost = thread->stack->current;

#ifdef __powerpc64__
	ebb_region_settle();
#endif
	region_cut_calls(thread, true);

	const bool is_saved = region_save_totals(thread, region_config.group_count);

	if (is_saved)
		thread->root->record->flags |= REGION_FINISHED;
	else
		region_cut_calls(thread, false);
	if (innermost != thread->root && !innermost->mismatched &&
	    !(innermost->function && is_saved))
		innermost->record->flags |= REGION_LEFT_OPEN;
	if (region_config.has_names)
		save_name(thread->channel.slot);
}

void region_unfinish(struct region_thread *thread)
{
	region_cut_calls(thread, false);
	thread->root->record->flags &= ~(uint32_t)REGION_FINISHED;
	thread->stack->current->record->flags &= ~(uint32_t)REGION_LEFT_OPEN;
}

static void forget_self(void)
{
	region_stack = &no_stack;
	region_self = NULL;
	region_tag_samples(0);
	signal_fence();
}

void region_thread_end(void)
{
	BLOCK_SIGNALS;
	struct region_thread *thread = region_self;

	has_tried = true;
	if (!thread)
		return;
	region_finish(thread);

	const uint64_t mask = region_lock();
	struct region_thread **link = &threads;

	while (*link != thread)
		link = &(*link)->next;
	*link = thread->next;
	region_unseen_end_thread(thread);
	forget_self();
	region_unlock(mask);
	free_thread(thread);
}

size_t region_count_others(bool (*visit)(struct region_thread *thread))
{
	const uint64_t mask = region_lock();
	size_t count = 0;

	for (struct region_thread *thread = threads; thread; thread = thread->next)
		count += thread != region_self && visit(thread);
	region_unlock(mask);
	return count;
}

static bool finish_other(struct region_thread *thread)
{
	region_finish(thread);
	return true;
}

/* The other threads will be killed with no chance to save their own, as OpenMP's always are. */
void region_finish_process(bool for_exec __attribute__((unused)))
{
	KEEP_ERRNO;
	USE_REGIONS;

	if (!threads || !agent.config.counting || !agent_is_home())
		return;

	struct region_thread *own = region_self;

	if (own)
		region_finish(own);

	const uint64_t mask = region_lock();

	region_unseen_report(threads);
	region_unlock(mask);
#ifdef __powerpc64__
	if (agent.trigger == &ebb_trigger) {
		ebb_finish_others(for_exec);
		return;
	}
#endif
	region_count_others(finish_other);
}

void region_after_failed_exec(void)
{
	const uint64_t mask = region_lock();

	for (struct region_thread *thread = threads; thread; thread = thread->next)
		region_unfinish(thread);
	region_unlock(mask);
#ifdef __powerpc64__
	ebb_release_others();
#endif
}

/* The work that a signal handler interrupted goes on in the child, but must have no effect. */
static void disconnect(struct region_thread *thread)
{
	static struct agent_slot no_slot;

	thread->is_inherited = true;
	thread->channel.slot = &no_slot;
	for (size_t i = 0; i < REGION_EVENTS; i++) {
		if (thread->counters[i].page)
			footprint_map_blank(thread->counters[i].page, 1);
	}
	if (thread->stack->on_pmu)
		footprint_map_blank(thread->stack->on_pmu, 1);
}

/* The child starts with no region open, and lets go of what all its parent's threads held. */
bool region_after_fork(void)
{
	const bool is_in_use = region_self && region_in_use;

	if (region_self)
		region_inherited += region_self->depth_at_fork;
	if (is_in_use)
		disconnect(region_self);
	forget_self();
	has_tried = true; /* until the child has a slot of its own */
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	for (; threads; threads = threads->next)
		region_counters_close(threads, false);
	region_unseen_reset();
	return is_in_use;
}

static void nothing(void)
{
}

static int arm(void)
{
	self.armed = true;
	return 0;
}

static void disarm(void)
{
	self.armed = false;
}

static int pass_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	return agent.next.sigaction(number, action, old);
}

/* For counting regions, where nothing need interrupt the program. */
const struct trigger no_trigger = {
	.install = nothing,
	.start = arm,
	.stop = disarm,
	.sigaction = pass_sigaction,
};
