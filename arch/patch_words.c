#include "arch/patch_words.h"

#include <string.h>
#include <sys/param.h>

struct word_job {
	struct patch_job *job;
	const struct word_patcher *patcher;
	uint32_t *after_hook; /* for each site that is an entry: where its loops go on */
};

void patch_put_word(struct patch_job *job, uint32_t word)
{
	for (size_t i = 0; i < sizeof(word); i++)
		vec_push(&job->code, (uint8_t)(word >> 8 * i));
}

void patch_put_row(struct patch_job *job, uint64_t address, int32_t pushed, int32_t link)
{
	vec_push(&job->rows, {(uint32_t)job->code.len, address, pushed, link});
}

static uint64_t here(const struct patch_job *job)
{
	return job->stubs + job->code.len;
}

static void reach(struct patch_job *job, uint64_t address)
{
	job->lowest = MIN(job->lowest, address);
	job->highest = MAX(job->highest, address);
}

static void jump_back(const struct word_job *work, uint64_t address)
{
	reach(work->job, address);
	patch_put_word(work->job, work->patcher->jump(address - here(work->job)));
}

static void close_loop(const struct word_job *work, uint64_t entry)
{
	struct patch_job *job = work->job;
	size_t first = count_up_to(job->sites->at, job->sites->len, address, entry);

	while (first && job->sites->at[first - 1].address == entry)
		first--;
	if (first < job->sites->len && job->sites->at[first].address == entry &&
	    job->sites->at[first].code.kind == SITE_ENTRY)
		patch_put_word(job, work->patcher->jump(work->after_hook[first] - job->code.len));
	else
		jump_back(work, entry);
}

/* `end` is the instruction's site that is no entry, or NULL. */
static void run_displaced(const struct word_job *work, uint64_t address,
			  const struct code_site *end)
{
	struct patch_job *job = work->job;
	const uint8_t *bytes = job->bytes_at(job->arg, address);
	const struct moved_word moved = work->patcher->move(bytes, address, here(job));
	struct decoded instruction = {0};

	work->patcher->decode(bytes, &instruction);
	if (moved.kind == MOVE_REFUSED || (end && moved.kind == MOVE_PLAIN))
		vec_push(&job->failures, {address, "one of its instructions cannot be moved"});
	if (moved.test) {
		patch_put_word(job, moved.test);
		jump_back(work, address + instruction.length);
	}
	if (end && end->code.kind != SITE_LOOP)
		work->patcher->call_hook(job, end);
	for (uint32_t i = 0; i < moved.count; i++)
		patch_put_word(job, moved.words[i]);
	if (moved.kind == MOVE_PLAIN) {
		patch_put_row(job, address + instruction.length, 0, -1);
		jump_back(work, address + instruction.length);
	} else if (moved.kind == MOVE_JUMP) {
		(end && end->code.kind == SITE_LOOP ? close_loop : jump_back)(work, moved.target);
	}
}

/* Gives the first site at a later address. */
static size_t add_stub(const struct word_job *work, size_t index)
{
	struct patch_job *job = work->job;
	const uint64_t address = job->sites->at[index].address;
	const uint32_t jump = work->patcher->jump(here(job) - address);
	struct code_patch *patch = vec_push(&job->patches, {address, .length = sizeof(jump)});
	const struct code_site *end = NULL;

	memcpy(patch->before, job->bytes_at(job->arg, address), sizeof(jump));
	memcpy(patch->after, &jump, sizeof(jump));
	reach(job, address);
	patch_put_row(job, address, 0, -1);
	for (; index < job->sites->len && job->sites->at[index].address == address; index++) {
		const struct code_site *site = &job->sites->at[index];

		if (site->code.kind == SITE_ENTRY)
			work->patcher->call_hook(job, site);
		else
			end = site;
		work->after_hook[index] = (uint32_t)job->code.len;
	}
	run_displaced(work, address, end);
	return index;
}

void patch_words(struct patch_job *job, const struct word_patcher *patcher)
{
	scoped(freep) uint32_t *after_hook = xcalloc(job->sites->len, sizeof(*after_hook));
	const struct word_job work = {job, patcher, after_hook};

	/* A cold part may lie before its entry, whose place only the first pass finds. */
	for (int pass = 0; pass < 2; pass++) {
		patch_job_free(job);
		job->lowest = UINT64_MAX;
		job->highest = 0;
		for (size_t i = 0; i < job->sites->len;)
			i = add_stub(&work, i);
	}
}
