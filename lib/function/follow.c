#include "function/follow.h"

#include "function/pointers.h"
#include "symbol/stub.h"

enum {
	/* Every other caller of a body pays for its sites, so a function may take only so many. */
	MOST_BODIES = 64,
	MOST_TRIED = 4 * MOST_BODIES, /* for one of its tail calls */
	MOST_NESTED = 256,
};

static const char too_far[] = "it goes on to too much other code";
static const char unknown_code[] = "it goes on to code whose size is not known";

struct follow_walk {
	struct follower *follower;
	size_t module;
	const struct code_extent *home;
	uint64_t entry;
	bool has_loop;
	size_t bodies, tried;
	size_t nested, tail_calls; /* on the way to where it is */
	/* How far each body had been followed, so that a way that fails can be undone. */
	struct {
		VEC(struct follow_step {
			struct body *body;
			size_t followed;
		});
	} trail;
};

struct extents *follow_extents(struct followed_file *file)
{
	if (!file->extents.image)
		extents_read(&file->extents, &file->image);
	return &file->extents;
}

const char *follow_bar(const struct module_sites *module, uint64_t address)
{
	vec_each(failure, &module->barred) {
		if (failure->address == address)
			return failure->reason ?: "one of its instructions cannot be replaced";
	}
	return NULL;
}

uint64_t follow_choice(struct follower *follower, size_t module, uint64_t resolver)
{
	struct module_sites *sites = &follower->modules->at[module];

	vec_each(each, &sites->indirect) {
		if (each->resolver == resolver) {
			follower->lacks_choice |= !each->chosen;
			return each->chosen;
		}
	}
	vec_push(&sites->indirect, {resolver, 0});
	follower->lacks_choice = true;
	return 0;
}

static const char *add_site(struct follow_walk *walk, size_t module, struct body *body,
			    uint64_t address, enum site_kind kind)
{
	const char *bar = body_has_step(body, address)
				  ? follow_bar(&walk->follower->modules->at[module], address)
				  : "it starts or ends in the middle of an instruction";

	if (!bar)
		vec_push(&walk->follower->findings, {module, {address, .code.kind = kind}, body});
	return bar;
}

static const char *follow_exit(struct follow_walk *walk, size_t module, struct body *body,
			       struct body_exit exit);

static const char *follow_body(struct follow_walk *walk, size_t module, struct body *body)
{
	const char *failure = body->flaw;

	if (body->walk != walk->follower->walks)
		body->followed = 0;
	body->walk = walk->follower->walks;
	if (failure || body->is_active || body->followed == body->exits.len)
		return failure;
	if (walk->nested == MOST_NESTED ||
	    (!body->followed && walk->tail_calls &&
	     (++walk->bodies > MOST_BODIES || ++walk->tried > MOST_TRIED)))
		return too_far;
	vec_push(&walk->trail, {body, body->followed});
	body->is_active = true;
	walk->nested++;
	while (!failure && body->followed < body->exits.len)
		failure = follow_exit(walk, module, body, body->exits.at[body->followed++]);
	walk->nested--;
	body->is_active = false;
	return failure ?: body->flaw;
}

static const char *follow_address(struct follow_walk *walk, size_t module, uint64_t address)
{
	struct follower *follower = walk->follower;
	const struct module_sites *sites = &follower->modules->at[module];
	struct followed_file *file = follower->files.at[module];

	if (sites->is_agent || sites->refusal || file->image.flaw)
		return unknown_code;

	struct extents *extents = follow_extents(file);
	struct code_extent *extent = extents_find(extents, address);

	if (!extent)
		return unknown_code;
	if (address - extent->start <= UINT8_MAX)
		vec_push(&follower->findings,
			 {module, .site.address = extents_entry_site(extents, address)});
	return follow_body(walk, module, body_reach(extents, extent, address));
}

static const char *follow_indirect(struct follow_walk *walk, size_t module, uint64_t resolver)
{
	const struct module_sites *sites = &walk->follower->modules->at[module];

	if (sites->is_agent || sites->refusal)
		return unknown_code;

	const uint64_t chosen = follow_choice(walk->follower, module, resolver);

	return chosen ? follow_address(walk, module, chosen) : NULL;
}

/* Every version of the name is followed, since too many returns do no harm. */
static const char *follow_slot(struct follow_walk *walk, size_t module, uint64_t address)
{
	struct follower *follower = walk->follower;
	const struct image_slot *slot = image_slot(&follower->files.at[module]->image, address);

	if (!slot)
		return unknown_code;
	if (!slot->name)
		return follow_indirect(walk, module, slot->resolver);
	vec_each(file, &follower->hiding) {
		if (image_exports(&(*file)->image, slot->name).len)
			return unknown_code;
	}
	for (size_t i = 0; i < follower->files.len; i++) {
		struct code_image *image = &follower->files.at[i]->image;
		const struct image_symbols found = image_exports(image, slot->name);
		const char *failure = NULL;

		/* The dynamic linker never looks in the vDSO. */
		if (!found.len || image->module->fd < 0)
			continue;
		vec_each(symbol, &found)
			failure = failure
					  ?: symbol->is_indirect
					     ? follow_indirect(walk, i, symbol->address)
					     : follow_address(walk, i, symbol->address);
		return failure;
	}
	return unknown_code;
}

static const char *follow_jump(struct follow_walk *walk, size_t module, const struct body *body,
			       struct body_exit exit)
{
	struct code_image *image = body->extents->image;

	if (exit.kind == EXIT_SLOT)
		return follow_slot(walk, module, exit.target);

	const struct code_extent *extent = extents_find(body->extents, exit.target);

	/* POWER's stubs lie among the functions, and have unwind entries like them. */
	if (!extent || (!image->is_x86 && stub_find(image->module, extent->start, &(uint64_t){0})))
		return follow_slot(walk, module, pointers_stub_slot(image, exit.target));
	return follow_address(walk, module, exit.target);
}

/* Only on x86 do all compilers say where a frame has ended. */
static bool is_tail_call(const struct body *body, struct body_exit exit)
{
	const struct code_extent *extent = body->extent, *partner = extent->partner;
	struct code_image *image = body->extents->image;

	if (exit.kind == EXIT_JUMP && extent_holds(partner, exit.target) &&
	    (extent->is_cold || partner->is_cold || exit.target != partner->start))
		return false;

	const struct range *section = ranges_find(&image->code, exit.target);

	return !image->is_x86 || !section || section->value ||
	       !image_has_frame(image, exit.address);
}

static bool may_be_goto(const struct body *body, struct body_exit exit)
{
	const struct code_extent *thunk = extents_find(body->extents, exit.target);

	return thunk && thunk->body && thunk->body->jumps_by_return && pointers_have_labels(body);
}

/* If there is too much to follow, it is the function's own jump that gives up, not a shared one. */
static const char *follow_tail_call(struct follow_walk *walk, size_t module, struct body *body,
				    struct body_exit exit)
{
	const size_t findings = walk->follower->findings.len, steps = walk->trail.len;
	const size_t bodies = walk->bodies;

	if (!walk->tail_calls++)
		walk->tried = 0;

	const char *failure = follow_jump(walk, module, body, exit);

	walk->tail_calls--;
	if (!failure || (failure == too_far && walk->tail_calls) || may_be_goto(body, exit))
		return failure;
	walk->follower->findings.len = findings;
	walk->bodies = bodies;
	while (walk->trail.len > steps) {
		const struct follow_step *step = &walk->trail.at[--walk->trail.len];

		step->body->followed = step->followed;
	}
	return add_site(walk, module, body, exit.address, SITE_LEAVE);
}

static const char *add_loop(struct follow_walk *walk, struct body *body, uint64_t address)
{
	walk->has_loop = true;
	return add_site(walk, walk->module, body, address, SITE_LOOP);
}

static const char *follow_exit(struct follow_walk *walk, size_t module, struct body *body,
			       struct body_exit exit)
{
	switch (exit.kind) {
	case EXIT_RETURN:
		return add_site(walk, module, body, exit.address, SITE_RETURN);
	case EXIT_POINTER:
		return add_site(walk, module, body, exit.address, SITE_LEAVE);
	case EXIT_SWITCH:
		return NULL;
	case EXIT_ONWARD:
		return follow_address(walk, module, exit.target);
	case EXIT_CASES:
		return follow_body(walk, module, body_sweep(body->extents, body->extent->partner));
	default:
		break;
	}
	if (exit.kind == EXIT_JUMP && exit.target == walk->entry &&
	    body->extent == walk->home->partner)
		return add_loop(walk, body, exit.address);
	return is_tail_call(body, exit) ? follow_tail_call(walk, module, body, exit)
					: follow_jump(walk, module, body, exit);
}

static const char *check_entry(const struct body *body, uint64_t function, uint64_t entry)
{
	struct code_image *image = body->extents->image;
	const struct cfi_rule *rule = image_rule(image, entry);
	bool is_outermost = rule && rule->outermost;

	/* libdw also says so of a function whose return address is in an unusual register. */
	vec_each(exit, &body->exits)
		is_outermost &= exit->kind != EXIT_RETURN;
	if (function == image->entry || is_outermost)
		return "it starts a process or a thread, and has no caller to return to";
	if ((rule && rule->signal) || image_has_frame(image, entry))
		return "it is not entered by a call";
	return NULL;
}

const char *follow_function(struct follower *follower, size_t module, uint64_t function,
			    union site_code code)
{
	struct extents *extents = follow_extents(follower->files.at[module]);
	struct code_extent *home = extents_find(extents, function);
	struct follow_walk walk = {follower, module, home,
				   .entry = extents_entry_site(extents, function)};
	const size_t first = follower->findings.len;

	if (!extent_holds(home, walk.entry))
		return "neither its symbol nor an unwind table gives its size";
	body_reach(extents, home, function);

	struct body *body = body_reach(extents, home, walk.entry);
	const char *failure = check_entry(body, function, walk.entry) ?: body->flaw;

	follower->walks++;
	failure = failure ?: add_site(&walk, module, body, walk.entry, SITE_ENTRY);
	failure = failure ?: follow_body(&walk, module, body);
	/* The code before it in its extent is another function's. */
	code.is_jumped_to = function != home->start;
	vec_each(branch, &body->branches) {
		if (branch->target == walk.entry && branch->address >= walk.entry)
			failure = failure ?: add_loop(&walk, body, branch->address);
		else if (branch->target >= function && branch->target < walk.entry)
			code.is_jumped_to = true;
	}
	vec_free(&walk.trail);
	if (failure)
		follower->findings.len = first;
	else
		follower->findings.at[first].site =
			(struct code_site){walk.entry, code, walk.has_loop};
	return failure;
}
