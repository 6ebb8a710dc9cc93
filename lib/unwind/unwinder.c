#include "unwind/walk.h"

#include <sys/param.h>

struct unwinder {
	struct sites sites;
	bool ran_out;
};

struct unwinder *unwinder_new(struct processes *processes)
{
	struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));

	sites_init(&unwinder->sites, processes);
	return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
	sites_free(&unwinder->sites);
	free(unwinder);
}

/* With no registers to check them by, they are taken as they come, as perf takes them. */
static bool walk_returns(struct walk *walk, struct chain_position leaf, struct sink_returns returns)
{
	if (walk->arch && walk->arch->return_in_next)
		return walk_kernel_chain(walk, leaf, returns);

	const size_t pushed =
		processes_callers(walk->sites->processes, walk->process, returns.at,
				  MIN(returns.count, walk_room(walk)), walk->frames + walk->depth);

	walk->depth += pushed;
	/*
	 * Code with no frame pointer leaves some number in the chain that is no address. The stack
	 * ends there, and is not marked as cut off.
	 */
	return pushed < returns.count ? walk_room(walk) != 0 : !returns.cut;
}

/*
 * False if no user code lies under the kernel's frames: in a thread of the kernel's own, or in a
 * process that is half way through its exec or exit.
 */
static bool walk_kernel(struct walk *walk, const struct sink_sample *sample)
{
	const struct sink_returns *returns = &sample->kernel_returns;
	size_t link = walk->arch && walk->arch->return_in_next ? 0 : SIZE_MAX;
	uint32_t frame = 0;

	/*
	 * Some of these are the addresses of interrupted instructions, and not return addresses. So
	 * only POWER's LR is moved back by a byte, into its call.
	 */
	for (size_t i = 0; i < returns->count && walk->depth < UNWIND_MAX_DEPTH / 2; i++) {
		const uint64_t address = returns->at[i];

		/* POWER gives 0 for a word that cannot be a return address. */
		if (address >= SINK_INTERRUPTED)
			link = i + 2;
		else if (address)
			walk->frames[walk->depth++] = processes_kernel_frame(walk->sites->processes,
									     address - (i == link));
	}
	return sample->user_address && walk_call(walk, sample->user_address + 1, &frame) &&
	       walk_push(walk, frame);
}

bool unwinder_is_kernel_link(const struct processes *processes, uint32_t frame)
{
	const struct unwind_arch *arch = processes_host(processes)->arch;
	const struct frame *place = processes_frame_at(processes, frame);

	return arch && arch->return_in_next && place->offset % arch->alignment &&
	       processes_code_at(processes, place->code)->kind == CODE_KERNEL;
}

/* The agent is no part of the program, so it is shown only where the time is its own. */
static void drop_agent(struct walk *walk, size_t first)
{
	bool in_program = false;
	size_t kept = first;

	for (size_t i = first; i < walk->depth; i++) {
		const uint8_t facts = sites_at(walk->sites, walk->frames[i])->facts;

		in_program |= !(facts & (SITE_AGENT | SITE_LIBC | SITE_VDSO));
		if (!in_program || !(facts & SITE_AGENT))
			walk->frames[kept++] = walk->frames[i];
	}
	walk->depth = kept;
}

static bool walk_user(struct walk *walk, const struct sink_sample *sample)
{
	const size_t first = walk->depth - 1;
	const struct chain_position leaf = {walk->frames[first], .exact = true};
	const bool whole = sample->stack   ? walk_copy(walk, sample->stack, sample->user_returns)
			   : sample->chain ? walk_back_chain(walk, leaf, sample->chain)
					   : walk_returns(walk, leaf, sample->user_returns);

	if (walk->facts & SITE_AGENT)
		drop_agent(walk, first);
	return whole;
}

size_t unwinder_walk(struct unwinder *unwinder, const struct process *process,
		     const struct sink_sample *sample, uint32_t *frames)
{
	struct sites *sites = &unwinder->sites;
	struct walk walk = {sites, sites->binaries.arch,          process, frames,
			    1,     .by_chain = sample->by_returns};

	frames[0] = sample->kernel ? processes_kernel_frame(sites->processes, sample->address)
				   : walk_frame(&walk, sample->address);
	if ((!sample->kernel || walk_kernel(&walk, sample)) && !walk_user(&walk, sample))
		frames[walk.depth++] = FRAME_CUT;
	unwinder->ran_out = walk.ran_out && !walk.by_chain;
	return walk.depth;
}

bool unwinder_ran_out(const struct unwinder *unwinder)
{
	return unwinder->ran_out;
}
