#include "process/processes_state.h"

#include "arch/counter.h"
#include "base/clock.h"
#include "base/saturate.h"
#include "base/text.h"
#include "symbol/jit_dump.h"
#include "symbol/procfs.h"
#include "target/tasks.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
	MOST_ANCESTORS = 8,

	NARROWEST_SLICE_BITS = 20, /* of nanoseconds */
	WIDEST_SLICE_BITS = 62,
	SLICES_IN_AGE_BITS = 8,
	WIDENINGS = 64, /* slices double each time that they have used this part of all frames */

	/* The time between drains bounds how wrong the time of a map's line can be. */
	CALM_MS = 20,
	HASTY_MS = 4, /* while code that has run is being replaced */
	PACE_LASTS_MS = 2000,
};

/* The key of such a frame, in the place of a plain one. */
struct generated_frame {
	struct frame frame;
	uint64_t map_size, slice;
};

/* A recording's maps cannot be told from those of a later process, or of another machine's. */
static struct jit_source find_source(const struct processes *processes, uint32_t pid)
{
	const struct sample_host *host = &processes->host;

	if (host->live)
		return jit_source_of(pid, processes->start_ns);
	if (!host->symfs && !host->local)
		return (struct jit_source){.inner_pid = pid};

	const struct identity user = host->author ? *host->author : identity_of_user(geteuid());

	return jit_source_under(host->local ? "" : host->symfs, pid, &user);
}

static struct generated *hold(struct generated *generated)
{
	if (generated)
		generated->references++;
	return generated;
}

void generated_release(struct generated *generated)
{
	while (generated && !--generated->references) {
		scoped(freep) struct generated *old = generated;

		generated = old->origin.parent;
		jit_source_free(&old->source);
		jit_watch_forget(&old->watch);
		free(old->dump_path);
		closep(&old->dump_fd);
	}
}

void generated_leave(struct process *process)
{
	if (process->generated)
		jit_watch_forget(&process->generated->watch);
	generated_release(take(process->generated));
	generated_release(take(process->origin.parent));
}

/* Looks at the process's JIT map, at most once in a drain. Gives whether it has changed. */
static bool look(struct processes *processes, struct generated *generated)
{
	struct generated_state *state = &processes->generated;

	if (!processes->host.live || generated->look_ns == state->drain_ns)
		return false;
	generated->look_ns = state->drain_ns;

	const bool changed = jit_watch_look(&generated->watch, &generated->source);

	if (generated->followed)
		state->calm_until_ns = state->drain_ns + PACE_LASTS_MS * NS_PER_MS;
	if (generated->watch.reused)
		state->hasty_until_ns = state->drain_ns + PACE_LASTS_MS * NS_PER_MS;
	return changed;
}

static struct generated *generated_new(struct processes *processes, uint32_t pid)
{
	struct generated *generated = xcalloc(1, sizeof(*generated));

	*generated = (struct generated){pid, find_source(processes, pid), .dump_fd = -1,
					.look_ns = UINT64_MAX, .references = 1};
	look(processes, generated);
	return generated;
}

static void set_origin(struct generated *generated, struct generated_origin origin)
{
	if (!origin.parent || origin.parent->ancestors >= MOST_ANCESTORS)
		return;
	generated->origin = (struct generated_origin){hold(origin.parent), origin.fork};
	generated->ancestors = origin.parent->ancestors + 1;
}

struct generated *generated_of(struct processes *processes, struct process *process)
{
	if (!process->generated) {
		process->generated = generated_new(processes, process->image->pid);
		set_origin(process->generated, process->origin);
	}
	return process->generated;
}

static struct generated_moment moment_at(struct processes *processes, struct generated *generated,
					 uint64_t time_ns)
{
	struct process *process = idmap_find(&processes->by_pid, generated->pid);

	if (look(processes, generated) && process)
		process->token = ++processes->last_token;
	return (struct generated_moment){
		processes->host.live ? jit_watch_size(&generated->watch, time_ns) : JIT_SOME_TIME,
		time_ns ?: JIT_SOME_TIME};
}

/* The parent of a process that has forked and run no other program since, or 0. */
static uint32_t forked_from(const struct processes *processes, uint32_t pid)
{
	const struct process *known = idmap_find(&processes->by_pid, pid);
	struct task_state state;

	if (known && known->forked)
		return known->parent;
	return !task_read((pid_t)pid, (pid_t)pid, &state) && state.only_forked
		       ? (uint32_t)state.parent
		       : 0;
}

/* For a fork that no source told of: it was before we came, or under the agent. */
static void find_ancestors(struct processes *processes, struct generated *generated)
{
	const uint64_t tick_ns = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
	const uint64_t epoch_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC);

	for (size_t i = 0; i < MOST_ANCESTORS && generated && !generated->origin.parent; i++) {
		const uint32_t pid = forked_from(processes, generated->pid);

		if (!pid)
			return;

		struct process *known = idmap_find(&processes->by_pid, pid);
		struct generated *parent = known ? hold(generated_of(processes, known))
						 : generated_new(processes, pid);
		/* One that had ended when we heard of it cannot have been much older. */
		const uint64_t fork_ns =
			generated->source.since_ns == processes->start_ns
				? processes->generated.time_ns
				: excess(generated->source.since_ns, epoch_ns) + tick_ns;
		const struct generated *above = parent;

		/* Ids are used again, so a process could seem to be its own ancestor. */
		while (above && above != generated)
			above = above->origin.parent;
		if (!above)
			set_origin(generated,
				   (struct generated_origin){
					   parent, moment_at(processes, parent, fork_ns)});
		generated_release(parent);
		generated = generated->origin.parent;
	}
}

static struct generated *follow(struct processes *processes, struct process *process)
{
	struct generated *generated = generated_of(processes, process);

	if (!generated->followed && processes->host.live) {
		processes->generated.calm_until_ns =
			processes->generated.drain_ns + PACE_LASTS_MS * NS_PER_MS;
		find_ancestors(processes, generated);
	}
	generated->followed = true;
	return generated;
}

/* Only once its code runs is the runtime sure to be mapped. A stray address may come before. */
static void judge_runtime(const struct processes *processes, const struct process *process)
{
	struct generated *generated = process->generated;
	struct runtime_use *use = &generated->runtime;

	generated->judged = true;
	vec_each(map, &process->space)
		use->runtime =
			use->runtime ?: runtime_of_file(processes->codes.at[map->module].path);
	if (processes->host.live)
		runtime_read_flags(use, generated->pid, process->image->command);
}

void generated_fork(struct processes *processes, struct process *parent, struct process *child,
		    uint64_t time_ns)
{
	bool has_code = false;

	vec_each(map, &parent->space)
		has_code |= map->module == CODE_ID_ANONYMOUS;
	if (!has_code)
		return;

	struct generated *generated = generated_of(processes, parent);

	child->origin = (struct generated_origin){hold(generated),
						  moment_at(processes, generated, time_ns)};
}

/* The path is the process's own if the kernel's record gave it, and may be ours if /proc did. */
static struct error *open_live_dump(const struct generated *generated, const char *path, int *fd)
{
	scoped(closep) int root = procfs_reach_root(generated->pid);

	if (root >= 0)
		TRY(jit_open(&generated->source, root, path, fd));
	return *fd < 0 && generated->source.folder < 0 && !generated->source.contained
		       ? jit_open(&generated->source, AT_FDCWD, path, fd)
		       : NULL;
}

static struct error *open_recorded_dump(const struct sample_host *host,
					const struct generated *generated, const char *path,
					int *fd)
{
	scoped(strings_free) struct strings places = {0};

	if (host->symfs) {
		strings_add(&places, "%s%s", host->symfs, path);
		strings_add(&places, "%s/%s", host->symfs, basename(path));
	}
	if (host->local)
		strings_add(&places, "%s", path);
	for (size_t i = 0; i < places.len && *fd < 0; i++)
		TRY(jit_open(&generated->source, AT_FDCWD, places.at[i], fd));
	return NULL;
}

struct error *generated_open_dump(const struct processes *processes,
				  const struct generated *generated, int *fd)
{
	const char *path = generated->dump_path;

	TRY(processes->host.live ? open_live_dump(generated, path, fd)
				 : open_recorded_dump(&processes->host, generated, path, fd));
	return *fd < 0 ? error_new(ERROR_NOT_FOUND, "%s was not found", path) : NULL;
}

/* Holding it keeps it past its container's end and its own removal. Libraries need room too. */
static void hold_dump(const struct processes *processes, struct generated *generated)
{
	struct rlimit limit;

	closep(&generated->dump_fd);
	if (!processes->host.live)
		return;
	error_discard(generated_open_dump(processes, generated, &generated->dump_fd));
	if (!getrlimit(RLIMIT_NOFILE, &limit) && (rlim_t)generated->dump_fd > limit.rlim_cur / 2)
		closep(&generated->dump_fd);
}

bool generated_map_dump(struct processes *processes, struct process *process, const char *mapped)
{
	scoped(freep) char *path = code_undeleted(mapped);
	uint32_t pid = 0;

	if (*path != '/' || !jit_dump_is_named(path, &pid))
		return false;

	struct generated *own = follow(processes, process);
	struct generated *writer = own;

	/* A child still has its parent's mapped. A recording does not know ids in containers. */
	while (writer && writer->source.inner_pid != pid)
		writer = writer->origin.parent;
	if (!writer && own->dump_path)
		return true;
	writer = writer ?: own;
	if (writer->dump_path && text_equal(writer->dump_path, path))
		return true;
	free(writer->dump_path);
	writer->dump_path = take(path);
	hold_dump(processes, writer);
	return true;
}

/* Past this, an address gets one last frame, for all time. */
static bool is_crowded(const struct processes *processes)
{
	return processes->frames.keys.len >= processes->most_frames / 2;
}

/* The middle of the slice that holds the sample, which says how wide it is too; or 0. */
static uint64_t slice_of(const struct processes *processes, struct generated *generated)
{
	const struct generated_state *state = &processes->generated;

	if (!generated->dump_path || !state->time_ns)
		return 0;
	generated->first_ns = generated->first_ns ?: state->time_ns;

	const uint64_t by_age = excess(state->time_ns, generated->first_ns) >> SLICES_IN_AGE_BITS;
	const size_t by_use =
		NARROWEST_SLICE_BITS + state->sliced / (processes->most_frames / WIDENINGS + 1);
	const size_t bits =
		MIN(MAX(by_use, 63U - (size_t)__builtin_clzll(by_age | 1)), WIDEST_SLICE_BITS);

	return (state->time_ns >> bits << bits) | UINT64_C(1) << (bits - 1);
}

void processes_advance(struct processes *processes, struct process *process, uint64_t time_ns)
{
	struct generated_state *state = &processes->generated;
	struct generated *generated = process->generated;

	state->time_ns = time_ns ?: state->middle_ns;
	if (process->holes.missed)
		holes_fill(processes, process);
	if (!generated || !generated->followed)
		return;

	const bool changed = look(processes, generated);
	const uint64_t map_size = jit_watch_size(&generated->watch, state->time_ns);
	const uint64_t slice = slice_of(processes, generated);

	/* Every cache by address goes by the token. */
	if (changed || map_size != generated->map_size || slice != generated->slice)
		process->token = ++processes->last_token;
	generated->map_size = map_size;
	generated->slice = slice;
}

void processes_begin_drain(struct processes *processes, uint64_t now_ns)
{
	struct generated_state *state = &processes->generated;

	state->middle_ns = now_ns - (now_ns - (state->drain_ns ?: now_ns)) / 2;
	state->drain_ns = now_ns;
}

uint64_t processes_patience_ns(const struct processes *processes)
{
	const struct generated_state *state = &processes->generated;

	if (state->drain_ns < state->hasty_until_ns)
		return HASTY_MS * NS_PER_MS;
	return state->drain_ns < state->calm_until_ns ? CALM_MS * NS_PER_MS : UINT64_MAX;
}

static void set_time(struct generated_state *state, uint32_t frame, uint64_t time_ns)
{
	while (state->times.len <= frame)
		vec_push(&state->times, JIT_SOME_TIME);
	state->times.at[frame] = time_ns;
	state->sliced++;
}

static uint32_t add_frame(struct processes *processes, const struct generated_frame *key,
			  uint64_t time_ns)
{
	const size_t before = processes->frames.keys.len;
	const uint32_t frame = code_add_frame(processes, key, sizeof(*key));

	if (key->slice && processes->frames.keys.len > before)
		set_time(&processes->generated, frame, time_ns);
	return frame;
}

uint32_t generated_frame(struct processes *processes, struct process *process, uint64_t address,
			 bool mapped)
{
	struct image *image = process->image;
	const uint64_t time_ns = processes->generated.time_ns;

	if (!image->generated) {
		/* With no room for its frames, a code would only take memory. */
		if (!code_has_room(processes))
			return FRAME_OVERFLOW;
		image->generated = code_add_generated(processes, process,
						      hold(generated_of(processes, process)));
	}

	struct generated *generated = process->generated;
	struct generated_frame key = {{address, image->generated, !mapped}, JIT_SOME_TIME, 0};

	if (mapped || generated->watch.parsed)
		follow(processes, process);
	if (mapped && !generated->judged)
		judge_runtime(processes, process);
	if (!is_crowded(processes)) {
		key.slice = slice_of(processes, generated);
		if (processes->host.live)
			key.map_size = jit_watch_moment(&generated->watch, address, time_ns);
	}
	return add_frame(processes, &key, time_ns);
}

struct generated_times generated_forget(struct processes *processes)
{
	const struct generated_times old = processes->generated.times;

	processes->generated.times = (struct generated_times){0};
	processes->generated.sliced = 0;
	idmap_each(struct process, process, &processes->by_pid) {
		if (process->generated) {
			jit_watch_forget(&process->generated->watch);
			process->generated->first_ns = 0;
		}
	}
	return old;
}

static uint64_t time_of(const struct generated_times *times, uint32_t frame)
{
	return frame < times->len ? times->at[frame] : JIT_SOME_TIME;
}

uint32_t generated_keep(struct processes *processes, const struct frame *frame, uint32_t code,
			const struct generated_times *times, uint32_t number)
{
	struct generated_frame key = *(const struct generated_frame *)frame;

	key.frame.code = code;
	return add_frame(processes, &key, time_of(times, number));
}

struct generated_moment generated_frame_moment(const struct processes *processes, uint32_t frame)
{
	const struct generated_frame *key = processes->frames.keys.at[frame].bytes;

	return (struct generated_moment){key->map_size,
					 time_of(&processes->generated.times, frame)};
}

void generated_start(struct processes *processes)
{
	if (processes->host.live)
		processes->generated.counter =
			(struct host_counter){arch_counter(), .ns = clock_ns(CLOCK_MONOTONIC)};
}

struct generated_clock generated_clock(const struct processes *processes, bool counter_times)
{
	const struct sample_host *host = &processes->host;
	struct host_counter line = processes->generated.counter;

	if (!counter_times)
		return (struct generated_clock){host->live || host->monotonic, {.per_ns = 1}};
	if (!host->live)
		return (struct generated_clock){host->counter.per_ns > 0, host->counter};
	line.per_ns = (double)(arch_counter() - line.count) /
		      (double)(clock_ns(CLOCK_MONOTONIC) - line.ns + 1);
	return (struct generated_clock){true, line};
}

uint64_t generated_clock_read(const struct generated_clock *clock, uint64_t time_ns)
{
	const double reading = (double)clock->line.count +
			       (double)(int64_t)(time_ns - clock->line.ns) * clock->line.per_ns;

	if (!clock->known || time_ns == JIT_SOME_TIME || reading < 0 || reading >= 0x1p64)
		return JIT_SOME_TIME;
	return (uint64_t)reading;
}
