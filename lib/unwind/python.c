#include "unwind/python.h"

#include "base/text.h"
#include "symbol/exports.h"
#include "unwind/unwinder.h"

#include <string.h>
#include <sys/param.h>

enum frame_role {
	ROLE_UNSOUGHT,
	ROLE_FOREIGN,
	ROLE_GREENLET, /* foreign too; the loops outside it belong to another coroutine */
	ROLE_HELPER,   /* the interpreter's, but not its loop */
	ROLE_LOOP,
};

struct code_roles {
	enum frame_role usual;
	struct module_export loop[2]; /* and its cold part */
	bool has_symbols;
};

struct splicer {
	struct processes *processes;
	struct {
		VEC(uint8_t);
	} roles; /* of each frame */
	struct {
		VEC(struct code_roles);
	} codes;
	struct {
		VEC(uint32_t);
	} spliced;
};

struct splicer *splicer_new(struct processes *processes)
{
	return xmemdup(&(struct splicer){.processes = processes}, sizeof(struct splicer));
}

void splicer_free(struct splicer *splicer)
{
	vec_free(&splicer->roles);
	vec_free(&splicer->codes);
	vec_free(&splicer->spliced);
	free(splicer);
}

static struct code_roles find_roles(const struct code *code)
{
	struct code_roles roles = {.usual = ROLE_FOREIGN};
	const char *name = basename(code->path);
	GElf_Shdr table;

	if (text_after(name, "_greenlet"))
		roles.usual = ROLE_GREENLET;
	if (!code->module || !module_open(code->module))
		return roles;
	roles.loop[0] = module_export(code->module, PYTHON_LOOP);
	if (!roles.loop[0].address)
		return roles;
	roles.loop[1] = module_cold_part(code->module, roles.loop[0].address);
	roles.has_symbols = module_section(code->module, ".symtab", &table);
	/* A program of another name embeds the interpreter, and has code of its own too. */
	if (strstr(name, "python"))
		roles.usual = ROLE_HELPER;
	return roles;
}

static enum frame_role seek_role(struct splicer *splicer, uint32_t number)
{
	const struct frame *frame = processes_frame_at(splicer->processes, number);
	const struct code *code = processes_code_at(splicer->processes, frame->code);
	uint64_t address = 0;

	while (splicer->codes.len <= frame->code)
		vec_push(&splicer->codes, {0});

	struct code_roles *roles = &splicer->codes.at[frame->code];

	if (!roles->usual)
		*roles = find_roles(code);
	if (!roles->loop[0].address || !module_open(code->module) ||
	    !module_address(code->module, frame->offset, &address))
		return roles->usual;
	for (size_t i = 0; i < ARRAY_LEN(roles->loop); i++) {
		if (address - roles->loop[i].address < roles->loop[i].size)
			return ROLE_LOOP;
	}
	/* An optimizer such as BOLT makes further parts, which only their names give away. */
	return roles->has_symbols && text_after(module_function(code->module, address).name ?: "",
						PYTHON_LOOP)
		       ? ROLE_LOOP
		       : roles->usual;
}

static inline enum frame_role role_of(struct splicer *splicer, uint32_t frame)
{
	while (splicer->roles.len <= frame)
		vec_push(&splicer->roles, ROLE_UNSOUGHT);
	if (!splicer->roles.at[frame])
		splicer->roles.at[frame] = (uint8_t)seek_role(splicer, frame);
	return splicer->roles.at[frame];
}

bool splicer_replaces(struct splicer *splicer, uint32_t frame)
{
	return role_of(splicer, frame) >= ROLE_HELPER;
}

/* What a native stack has of the interpreter. */
struct native_survey {
	size_t loops;
	size_t first, last; /* the innermost of its frames, and the outermost loop or else frame */
	bool any, greenlet;
	bool mixed; /* foreign frames lie between those two */
};

static struct native_survey survey_frames(struct splicer *splicer, const uint32_t *frames,
					  size_t depth)
{
	struct native_survey survey = {0};
	bool foreign = false;

	for (size_t i = 0; i < depth; i++) {
		const enum frame_role role = role_of(splicer, frames[i]);

		if (role < ROLE_HELPER) {
			survey.greenlet |= role == ROLE_GREENLET;
			foreign = survey.any;
			continue;
		}
		survey.first = survey.any ? survey.first : i;
		survey.any = true;
		survey.loops += role == ROLE_LOOP;
		if (role == ROLE_LOOP || !survey.loops) {
			survey.last = i;
			survey.mixed = foreign;
		}
	}
	return survey;
}

static const struct python_stack *ask_source(const struct splicer *splicer,
					     const struct process *process,
					     const struct sink_sample *sample, uint32_t number)
{
	const struct frame *frame = processes_frame_at(splicer->processes, number);
	struct module *module = processes_code_at(splicer->processes, frame->code)->module;
	uint64_t in_process = 0, in_file = 0;

	if (!module_open(module) || !module_address(module, frame->offset, &in_file) ||
	    !process_address(process, frame, &in_process))
		return NULL;
	return sample->source->read_python(sample->source, sample, module, in_process - in_file);
}

static void push_python(struct splicer *splicer, struct python_frame frame)
{
	vec_push(&splicer->spliced, processes_python_frame(splicer->processes, frame));
}

/* Adds the frames of one run, or with `all` of the rest, and gives the next. */
static size_t push_run(struct splicer *splicer, const struct python_stack *python, size_t next,
		       bool all)
{
	for (; next < python->len; next++) {
		if (python->at[next].function != PYTHON_NO_FUNCTION)
			push_python(splicer, python->at[next]);
		else if (!all)
			return next + 1;
	}
	return next;
}

static size_t count_runs(const struct python_stack *python)
{
	size_t runs = 0;

	vec_each(frame, python)
		runs += frame->function == PYTHON_NO_FUNCTION ||
			frame == python->at + python->len - 1;
	return runs;
}

/* Gives the first native frame that is left to be added. */
static size_t weave(struct splicer *splicer, const struct python_stack *python,
		    const struct native_survey *survey, const uint32_t *frames)
{
	const size_t runs = count_runs(python);
	/* A loop that is just starting or ending has no run. */
	size_t idle = survey->loops == runs + 1 && !survey->greenlet && !python->cut;
	const bool fits = survey->loops - idle == runs || survey->greenlet || python->cut;
	const size_t inner = splicer->spliced.len;
	size_t next = 0, at = survey->first;

	for (; at <= survey->last && (next < python->len || !survey->greenlet); at++) {
		const enum frame_role role = role_of(splicer, frames[at]);

		if (role < ROLE_HELPER)
			vec_push(&splicer->spliced, frames[at]);
		else if (role == ROLE_LOOP && idle)
			idle--;
		else if (role == ROLE_LOOP || at == survey->last)
			next = push_run(splicer, python, next, at == survey->last);
		if (python->cut && next == python->len)
			break;
	}
	if (splicer->spliced.len == inner)
		return survey->first;
	if (python->late || (!fits && survey->mixed))
		push_python(splicer, (struct python_frame){PYTHON_NO_FUNCTION, 0});
	return at;
}

/* Puts what was spliced after the first `kept` frames, and ends the stack there. */
static size_t put_and_cut(const struct splicer *splicer, uint32_t *frames, size_t kept)
{
	const size_t count = MIN(splicer->spliced.len, UNWIND_MAX_DEPTH - 1 - kept);

	memcpy(frames + kept, splicer->spliced.at, count * sizeof(*frames));
	frames[kept + count] = FRAME_CUT;
	return kept + count + 1;
}

/* For a native stack that ends before it reaches the interpreter. */
static size_t append(struct splicer *splicer, const struct process *process,
		     const struct python_stack *python, uint32_t *frames, size_t depth)
{
	depth -= frames[depth - 1] == FRAME_CUT;
	splicer->spliced.len = 0;
	vec_push(&splicer->spliced, processes_frame(splicer->processes, process, 0));
	push_run(splicer, python, 0, true);
	return put_and_cut(splicer, frames, depth);
}

size_t splicer_splice(struct splicer *splicer, const struct process *process,
		      const struct sink_sample *sample, uint32_t *frames, size_t depth)
{
	if (!sample->python && !(sample->source && sample->source->read_python))
		return depth;

	const struct native_survey survey = survey_frames(splicer, frames, depth);
	const struct python_stack *python = sample->python;

	if (!python && survey.any)
		python = ask_source(splicer, process, sample, frames[survey.first]);
	/* An interpreter that is starting or ending ran none of what was read later. */
	if (!python || !python->len || (python->late && !survey.loops) || depth == UNWIND_MAX_DEPTH)
		return depth;
	if (!survey.any)
		return sample->kernel && !sample->user_address
			       ? depth
			       : append(splicer, process, python, frames, depth);
	splicer->spliced.len = 0;

	const size_t rest = weave(splicer, python, &survey, frames), count = splicer->spliced.len;

	if (!count)
		return depth;
	if (python->cut || survey.first + count + (depth - rest) > UNWIND_MAX_DEPTH)
		return put_and_cut(splicer, frames, survey.first);
	memmove(frames + survey.first + count, frames + rest, (depth - rest) * sizeof(*frames));
	memcpy(frames + survey.first, splicer->spliced.at, count * sizeof(*frames));
	return survey.first + count + depth - rest;
}
