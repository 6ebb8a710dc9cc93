#include "function/landings.h"

void landings_seek(struct followed_file *file)
{
	static const char *const unwinders[] = {"_Unwind_RaiseException", "_Unwind_Resume",
						"_Unwind_ForcedUnwind", "_Unwind_Resume_or_Rethrow",
						NULL};
	static const char *const jumpers[] = {"siglongjmp", "longjmp", "_longjmp", "__longjmp_chk",
					      NULL};
	struct image_symbols symbols = image_symbols(&file->image);

	vec_each(symbol, &symbols) {
		if (image_symbol_is(symbol, unwinders))
			vec_push(&file->unwinders, symbol->address);
		else if (image_symbol_is(symbol, jumpers))
			vec_push(&file->jumpers, symbol->address);
	}
	vec_free(&symbols);
}

static struct body *body_at(struct followed_file *file, uint64_t address)
{
	struct extents *extents = follow_extents(file);
	struct code_extent *extent = extents_find(extents, address);
	struct body *body = extent ? body_reach(extents, extent, address) : NULL;

	return body && !body->is_garbled ? body : NULL;
}

static void add_exits(struct follower *follower, size_t module, struct body *body)
{
	vec_each(exit, &body->exits) {
		if ((exit->kind == EXIT_RETURN || exit->kind == EXIT_POINTER ||
		     exit->kind == EXIT_SWITCH) &&
		    body_has_step(body, exit->address) &&
		    !follow_bar(&follower->modules->at[module], exit->address))
			vec_push(&follower->findings,
				 {module, {exit->address, .code.kind = SITE_LANDING}, body});
	}
}

/* glibc's longjmp() calls a function that has no name once stripped, but sets the stack pointer. */
static void add_jumper(struct follower *follower, size_t module, struct body *body)
{
	if (body->loads_stack)
		add_exits(follower, module, body);
	for (size_t i = 0; i < body->callees.len; i++) {
		struct body *callee = body_at(follower->files.at[module], body->callees.at[i]);

		if (callee && callee->loads_stack)
			add_exits(follower, module, callee);
	}
}

void landings_add(struct follower *follower, size_t module)
{
	struct followed_file *file = follower->files.at[module];
	struct body *body;

	vec_each(address, &file->unwinders) {
		if ((body = body_at(file, *address)))
			add_exits(follower, module, body);
	}
	vec_each(address, &file->jumpers) {
		if (!(body = body_at(file, *address)))
			continue;
		add_jumper(follower, module, body);
		/* On x86 a cancelled thread uses a twin, which comes next and is not exported. */
		if (file->is_libc && file->image.is_x86 &&
		    body->extent + 1 < file->extents.at + file->extents.len &&
		    (body = body_at(file, body->extent[1].start)))
			add_jumper(follower, module, body);
	}
}
