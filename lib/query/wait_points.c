#include "query/wait_points.h"

#include "base/text.h"
#include "profile/collector.h"
#include "profile/shown.h"
#include "profile/wall.h"
#include "query/origin.h"

#include <regex.h>

/* What a function's name says of it, as bits. */
enum {
	NAMES_LOCK = 1 << 0,
	NAMES_QUEUE = 1 << 1, /* it waits for news, even if a lock lies under it, as in Python */
	NAMES_SLEEP = 1 << 2,
	NAMES_EVENT_LOOP = 1 << 3,
	NAMES_DISK = 1 << 4,
	NAMES_TIMER = 1 << 5,
	NAMES_NETWORK = 1 << 6,
	NAMES_EXIT = 1 << 7,
	NAMES_INTERRUPT = 1 << 8, /* its callers are what was interrupted */
	NAMES_CALL = 1 << 9,      /* a library's, though it may be linked into the program */
	NAMES_SIGNAL = 1 << 10,
	NAMES_PROCESS_END = 1 << 11, /* one thread takes the others with it */
	NAMES_SCHEDULER = 1 << 12,   /* a runtime's, which has nothing to run */
	NAME_KINDS = 13,
	LOCK_DEPTH = 6, /* a program's own lock may lie that far above its call */
};

static const char *const name_patterns[NAME_KINDS] = {
	"(^|[^a-z])(f|rd|wr|rw|spin)?lock([^a-z]|$)|Lock([^a-z]|$)|[Mm]utex|^rwsem_|_setlk$|"
	"^(_*pthread_barrier_wait|GOMP_barrier|__kmpc_barrier)|take_gil|^ObjectMonitor::enter",
	"[Cc]ond([^a-z]|$|ition|var)|[Qq]ueue|Event\\.|join|[Ww]orker",
	"nanosleep",
	"epoll_?p?wait|accept4?$|io_uring_enter",
	"^(blk|bio|iomap|scsi|nvme|virtblk|jbd2|xlog|ext4|xfs|btrfs|wb|filemap)_|end_?(b?io|buffer|"
	"read|writeback)|f(data)?sync|^folio_wait|wait_on_(page|buffer)|page_fault",
	"hrtimer|timerfd|timer_fn|timer_softirq|process_timeout|it_real_fn",
	"^(net_rx|tcp|udp6?|ip6?|sock_def|sk_stream|napi)_",
	"^do_exit$",
	"^(__do|handle)_softirqs?$|sysvec_|common_interrupt|^el[01].*_irq|^_*do_(irq|IRQ)|"
	"^timer_interrupt",
	"^(__|_IO_|pthread_|sem_(timed|clock)?wait|sem_post|futex_|syscall|sync\\.|internal/"
	"|os\\.)|"
	"^(p?(read|write)v?|p?poll|p?select|epoll_p?wait|(clock_nano|nano|u)?sleep|flock|fcntl|"
	"lockf|"
	"f(data)?sync|(recv|send)(from|to|m?msg)?|accept4?|connect|open|close|wait(pid|4)?|pause|"
	"kill)(64)?$|java[./]util[./]concurrent|jdk[./]internal",
	"^complete_signal$",
	"^zap_other_threads$",
	"^runtime\\.(find[Rr]unnable|stopm|sysmon|templateThread)$",
};

static const char disk_name[] = "[disk]", kernel_name[] = "[kernel]", gil_call[] = "take_gil";

/* In the order of their claim to name a point. */
enum function_origin {
	OF_NOTHING, /* such as the mark of a cut stack */
	OF_KERNEL,
	OF_CALL,
	OF_LIBRARY,
	OF_PROGRAM,
};

struct named_frame {
	const char *name;
	uint32_t module;
	unsigned int names;
	enum function_origin origin;
	enum wait_state state; /* of a stack that ends in it */
	bool is_startup, is_python;
};

struct wait_points {
	const struct query *query;
	bool inlined;
	regex_t patterns[NAME_KINDS];
	struct intern functions; /* each with its module */
	struct {
		VEC(struct named_frame);
	} known, frames; /* one for each of those, and the stack in hand */
	struct intern paths, sites, threads;
	struct wait_point *of_stacks, *of_steps;
	uint32_t *thread_of; /* for each label set, its thread plus one */
};

bool waits_apply(const struct query *query)
{
	return !query->base && text_equal(query_event(query), COLUMN_WALL);
}

struct wait_points *points_new(const struct query *query, bool inlined)
{
	const struct profile *profile = query->profile;
	struct wait_points *points = xcalloc(1, sizeof(*points));

	points->query = query;
	points->inlined = inlined;
	for (size_t i = 0; i < NAME_KINDS; i++) {
		if (regcomp(&points->patterns[i], name_patterns[i], REG_EXTENDED | REG_NOSUB))
			mem_check(NULL);
	}
	points->of_stacks =
		xcalloc(profile->samples.stacks.keys.len + 1, sizeof(struct wait_point));
	points->of_steps = xcalloc(2 * profile->steps.keys.len + 1, sizeof(struct wait_point));
	points->thread_of = xcalloc(profile->label_sets.keys.len, sizeof(uint32_t));
	return points;
}

void points_freep(struct wait_points **pointer)
{
	struct wait_points *points = take(*pointer);

	if (!points)
		return;
	for (size_t i = 0; i < NAME_KINDS; i++)
		regfree(&points->patterns[i]);
	intern_free(&points->functions);
	vec_free(&points->known);
	vec_free(&points->frames);
	intern_free(&points->paths);
	intern_free(&points->sites);
	intern_free(&points->threads);
	free(points->of_stacks);
	free(points->of_steps);
	free(points->thread_of);
	free(points);
}

static enum wait_state state_of(const struct named_frame *leaf)
{
	if (text_equal(leaf->name, PROFILE_RESUMED))
		return POINT_RESUMED;
	if (leaf->origin || !origin_is_wait(leaf->name))
		return POINT_RUNNING;
	return text_after(leaf->name, "[blocked") ? POINT_BLOCKED : POINT_READY;
}

static struct named_frame judge(const struct wait_points *points, uint32_t number, uint32_t module)
{
	const struct profile *profile = points->query->profile;
	const struct profile_function *function = profile_function(profile, number);
	const char *path = profile_text(profile, profile_module(profile, module)->path);
	const char *bare = profile_text(profile, shown_bare(function));
	/* The types of its arguments say nothing of it. */
	scoped(freep) char *name = xstrndup(bare, *bare == '(' ? strlen(bare) : strcspn(bare, "("));
	struct named_frame frame = {profile_text(profile, function->name), .module = module,
				    .is_startup = origin_is_startup(bare),
				    .is_python = profile_is_python(profile, module)};

	for (size_t i = 0; module && i < NAME_KINDS; i++)
		frame.names |= regexec(&points->patterns[i], name, 0, NULL, 0) ? 0 : 1U << i;
	if (!module)
		frame.origin = OF_NOTHING;
	else if (origin_is_kernel(path))
		frame.origin = OF_KERNEL;
	else if (frame.is_startup || (frame.names & NAMES_CALL && !frame.is_python))
		frame.origin = OF_CALL;
	else
		frame.origin = origin_is_own(bare, path, profile_text(profile, function->file))
				       ? OF_PROGRAM
				       : OF_LIBRARY;
	frame.state = state_of(&frame);
	return frame;
}

static void add_frames(struct wait_points *points, uint32_t number)
{
	const struct profile_location *location = profile_location(points->query->profile, number);

	for (uint32_t i = points->inlined ? 0 : location->count - 1; i < location->count; i++) {
		const uint32_t key[] = {location->lines[i].function, location->module};
		const uint32_t known = intern_add(&points->functions, key, sizeof(key));

		if (known == points->known.len)
			vec_push(&points->known, judge(points, key[0], key[1]));
		// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it has been pushed.
		vec_push(&points->frames, points->known.at[known]);
	}
}

/* Within a library, the outermost frame that names a lock or a queue is what the program called. */
static bool is_lock(const struct named_frame *frames, size_t own, size_t count)
{
	unsigned int asked = 0;

	for (size_t i = 0; i < count && (i < own + LOCK_DEPTH || frames[own].origin != OF_PROGRAM);
	     i++) {
		const bool in_library =
			frames[i].origin == OF_CALL || frames[i].origin == OF_LIBRARY;

		if (!in_library && frames[i].names & NAMES_LOCK)
			return true;
		if (in_library && (i < own || frames[own].origin != OF_PROGRAM))
			asked = frames[i].names & (NAMES_LOCK | NAMES_QUEUE) ?: asked;
	}
	return asked == NAMES_LOCK;
}

static bool is_gil(const struct named_frame *frames, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		if (frames[i].is_python)
			return strstr(frames[i - 1].name, PYTHON_GIL_CALL);
	}
	return false;
}

/* With no code of a program's, a waker is named for what it served. Gives the frames that tell. */
static size_t name_waker(struct wait_point *point, const struct named_frame *frames, size_t count)
{
	static const struct {
		unsigned int names;
		enum wait_ending ending;
		const char *name;
	} kinds[] = {{NAMES_PROCESS_END, ENDED_NEVER, "[process ended]"},
		     {NAMES_EXIT, ENDED_EXIT, "[exit]"},
		     {NAMES_TIMER, ENDED_TIMER, "[timer]"},
		     {NAMES_DISK, ENDED_DISK, disk_name},
		     {NAMES_NETWORK, ENDED_OUTSIDE, "[network]"}};
	const bool is_interrupt = text_equal(frames[count - 1].name, PROFILE_INTERRUPT);
	unsigned int found = 0, all = 0;
	size_t end = 0;

	for (; end < count && frames[end].origin == OF_KERNEL &&
	       !(frames[end].names & NAMES_INTERRUPT);
	     end++) {
		/* The innermost source counts, since a timer may send a packet. */
		if (!found)
			found = frames[end].names & (NAMES_TIMER | NAMES_DISK | NAMES_NETWORK);
		all |= frames[end].names;
	}
	found = (point->in_kernel ? found : 0) | (all & (NAMES_EXIT | NAMES_PROCESS_END));
	point->ends_process = all & NAMES_PROCESS_END;
	point->is_signal = all & NAMES_SIGNAL && !(all & NAMES_EXIT);
	point->ending = text_equal(frames->name, PROFILE_UNFINISHED) ? ENDED_NEVER
			: is_interrupt                               ? ENDED_OUTSIDE
								     : ENDED_THREAD;
	/* A process outside the target that has exited still has user frames, but unnamed ones. */
	if (point->in_kernel && point->ending == ENDED_THREAD)
		point->name = frames[count - 1].origin == OF_KERNEL ? kernel_name : POINT_UNKNOWN;
	else if (point->in_kernel)
		point->name = frames[count - 1].name;
	for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
		if (found & kinds[i].names) {
			point->ending = kinds[i].ending;
			point->name = kinds[i].name;
			break;
		}
	}
	return point->in_kernel ? end : count;
}

static uint32_t add_path(struct wait_points *points, const struct named_frame *frames, size_t count)
{
	scoped(freep) const char **names = xcalloc(count + 1, sizeof(*names));
	size_t depth = count;

	/* A stripped program's _start has no name. */
	if (depth > 2 && frames[depth - 2].is_startup)
		depth--;
	while (depth > 1 && frames[depth - 1].is_startup)
		depth--;
	for (size_t i = 0; i < depth; i++)
		names[i] = frames[i].name;
	return intern_add(&points->paths, (const void *)names, depth * sizeof(*names));
}

static struct wait_point digest(struct wait_points *points, const uint32_t *locations, size_t depth,
				bool is_waker)
{
	unsigned int names = 0;
	size_t own = 0;

	points->frames.len = 0;
	for (size_t i = 0; i < depth; i++)
		add_frames(points, locations[i]);

	const struct named_frame *frames = points->frames.at;
	size_t count = points->frames.len;

	if (!frames)
		return (struct wait_point){.name = POINT_UNKNOWN};
	for (size_t i = 0; i < count; i++)
		own = frames[i].origin > frames[own].origin ? i : own;
	for (size_t i = 0; i < count && (i < own || frames[own].origin != OF_PROGRAM); i++)
		names |= frames[i].names;

	struct wait_point point = {frames[own].origin ? frames[own].name : POINT_UNKNOWN,
				   own && frames[own - 1].origin > OF_KERNEL ? frames[own - 1].name
									     : NULL,
				   frames[own].module,
				   .state = frames->state,
				   .is_lock = is_lock(frames, own, count),
				   .is_disk = names & NAMES_DISK,
				   .is_sleep = names & NAMES_SLEEP,
				   .is_event_loop = names & NAMES_EVENT_LOOP,
				   .is_scheduler = names & NAMES_SCHEDULER,
				   .in_kernel = frames[own].origin <= OF_KERNEL,
				   .is_cut = text_equal(frames[count - 1].name, PROFILE_CUT)};

	if (is_gil(frames, count)) {
		point.call = gil_call;
		point.is_lock = true;
	}
	if (is_waker)
		count = name_waker(&point, frames, count);
	point.path =
		add_path(points, frames + own, frames[own].origin && count > own ? count - own : 0);
	point.site = intern_add(&points->sites, (uintptr_t[]){point.path, (uintptr_t)point.call},
				2 * sizeof(uintptr_t));
	return point;
}

const struct wait_point *points_of_sample(struct wait_points *points,
					  const struct profile_sample *sample)
{
	struct wait_point *point = &points->of_stacks[sample->stack];

	if (!point->name)
		*point = digest(points, sample->locations, sample->depth, false);
	return point;
}

const struct wait_point *points_of_step(struct wait_points *points, uint32_t number, bool is_waker)
{
	struct wait_point *point = &points->of_steps[2 * (size_t)number + is_waker];
	size_t depth = 0;
	const struct profile_step *step = profile_step(points->query->profile, number, &depth);

	if (!point->name)
		*point = digest(points, step->locations, depth, is_waker);
	return point;
}

/* A process has one GIL, wherever its threads wait for it. */
static bool is_same_queue(const struct wait_point *a, const struct wait_point *b)
{
	return a->is_lock && b->is_lock && a->call == b->call &&
	       (a->name == b->name || a->call == gil_call);
}

/*
 * A wait for a lock that timed out and was resumed is the fault of the lock's holder. So is the
 * time in which a waker stood in the same queue, though it came by other callers.
 */
struct wait_steps points_cause(struct wait_points *points, const struct profile_sample *sample)
{
	const struct profile *profile = points->query->profile;
	const struct wait_point *wait = points_of_sample(points, sample);
	struct wait_steps kept = {0};
	size_t count = 0;
	const uint32_t *steps = profile_cause(profile, sample->cause, &count);

	for (size_t i = 0; i < count; i += 2) {
		const struct wait_point *waker = points_of_step(points, steps[i], true);
		const struct wait_point *doing =
			i + 1 < count ? points_of_step(points, steps[i + 1], false) : NULL;
		const bool resumed = doing && doing->state == POINT_RESUMED;

		/* A kernel thread's stack may not show the disk, and a busy target skips it. */
		if (wait->is_disk && waker->name == kernel_name) {
			points->of_steps[2 * (size_t)steps[i] + 1].name = disk_name;
			points->of_steps[2 * (size_t)steps[i] + 1].ending = ENDED_DISK;
		}
		if (wait->is_lock && i + 2 < count &&
		    (resumed ? waker->ending == ENDED_TIMER : is_same_queue(doing, wait)))
			continue;
		kept.at[kept.count++] = steps[i];
		if (!doing || resumed || waker->ending == ENDED_NEVER)
			break;
		kept.at[kept.count++] = steps[i + 1];
		wait = doing;
	}
	return kept;
}

const char *const *points_path(const struct wait_points *points, uint32_t path, size_t *depth)
{
	*depth = points->paths.keys.at[path].size / sizeof(char *);
	return (const char *const *)points->paths.keys.at[path].bytes;
}

uint32_t points_thread(struct wait_points *points, uint32_t labels)
{
	if (!points->thread_of[labels]) {
		const struct task_key task = breakdown_task(points->query, labels, BY_THREAD);

		points->thread_of[labels] = intern_add(&points->threads, &task, sizeof(task)) + 1;
	}
	return points->thread_of[labels] - 1;
}

uint32_t points_waker(struct wait_points *points, uint32_t step)
{
	return points_thread(points,
			     profile_step(points->query->profile, step, &(size_t){0})->labels);
}
