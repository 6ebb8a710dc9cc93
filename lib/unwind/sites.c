#include "unwind/sites.h"

#include "base/text.h"
#include "unwind/forward.h"

#include <string.h>

void sites_init(struct sites *sites, struct processes *processes)
{
	*sites = (struct sites){.processes = processes,
				.binaries.arch = processes_host(processes)->arch};
	if (sites->binaries.arch)
		sites->chain_rule =
			binaries_rule(&sites->binaries, binaries_chain_rule(&sites->binaries));
}

void sites_free(struct sites *sites)
{
	vec_each(code, &sites->codes) {
		if (code->binary)
			binary_free(code->binary);
	}
	vec_free(&sites->codes);
	binaries_free(&sites->binaries);
	free(sites->verdicts);
	vec_free(sites);
}

static uint8_t facts_of(const char *path)
{
	static const char *const libc[] = {"libc.so", "libc-2.", "libpthread", "ld-", "ld64.so"};
	const char *name = basename(path);

	for (size_t i = 0; i < ARRAY_LEN(libc); i++) {
		if (text_after(name, libc[i]))
			return SITE_LIBC;
	}
	return text_after(name, "libpmutool-agent.so") ? SITE_AGENT
	       : text_equal(path, MODULE_VDSO)         ? SITE_VDSO
						       : 0;
}

static struct caller_code *find_code(struct sites *sites, uint32_t number)
{
	while (sites->codes.len <= number)
		vec_push(&sites->codes, {0});

	struct caller_code *code = &sites->codes.at[number];

	if (!code->facts)
		code->facts =
			SITE_KNOWN | facts_of(processes_code_at(sites->processes, number)->path);
	return code;
}

void sites_learn(struct sites *sites)
{
	for (size_t count = processes_frame_count(sites->processes); sites->len < count;) {
		const struct frame *frame =
			processes_frame_at(sites->processes, (uint32_t)sites->len);

		vec_push(sites, {.facts = find_code(sites, frame->code)->facts});
	}
}

struct binary *sites_binary(struct sites *sites, uint32_t frame, uint64_t *address)
{
	const struct frame *place = processes_frame_at(sites->processes, frame);
	struct module *module = processes_code_at(sites->processes, place->code)->module;

	if (!sites->binaries.arch || !module || !module_open(module) ||
	    !module_address(module, place->offset, address))
		return NULL;

	struct caller_code *code = find_code(sites, place->code);

	if (!code->binary)
		code->binary = xmemdup(
			&(struct binary){&sites->binaries, place->code + 1, .module = module},
			sizeof(*code->binary));
	return code->binary;
}

bool sites_is_go(struct sites *sites, uint32_t frame)
{
	uint64_t address = 0;
	const struct binary *binary = sites_binary(sites, frame, &address);

	return binary && binary_is_go(binary, address);
}

bool sites_lacks_file(const struct sites *sites, uint32_t frame)
{
	const struct module *module =
		processes_code_at(sites->processes,
				  processes_frame_at(sites->processes, frame)->code)
			->module;

	return module && (module->failure || module->is_debug_file) &&
	       !processes_host(sites->processes)->live && !sites->binaries.arch->return_in_next;
}

/* x86's tables are right at every instruction. Go's are too, but not about its frame pointer. */
static bool needs_code(const struct binary *binary, uint64_t address, const struct cfi_rule *table,
		       enum site_rule kind)
{
	const struct unwind_arch *arch = binary->all->arch;

	if (table && (table->outermost || table->switches))
		return !table->outermost;
	/* On POWER, a function that has made a call is on the back chain. */
	if (kind == SITE_CALL)
		return !table && !arch->return_in_next;
	return !table || arch->link != arch->pc || binary_is_go(binary, address);
}

static uint32_t seek_rule(struct binary *binary, uint64_t address, enum site_rule kind)
{
	const bool with_saves = kind != SITE_EXACT_FEW;
	const uint64_t next = address + (kind == SITE_CALL);
	const uint32_t number = binary_rule(binary, address, with_saves);
	const struct cfi_rule *table = binaries_rule(binary->all, number);

	if (table && table->signal)
		return number;

	const bool reads = needs_code(binary, address, table, kind);
	/* The byte before a signal's return may be some other function's. */
	uint32_t better =
		reads || kind == SITE_CALL ? binary_signal_rule(binary, next) : INTERN_NONE;

	if (better == INTERN_NONE && reads)
		better = forward_rule(binary, (struct forward_request){next, kind == SITE_CALL,
								       table && !table->switches,
								       with_saves});
	return better == INTERN_NONE ? number : better;
}

void sites_seek_rule(struct sites *sites, uint32_t frame, enum site_rule kind)
{
	uint64_t address = 0;
	struct binary *binary = sites_binary(sites, frame, &address);

	sites->at[frame].rules[kind] =
		(binary ? seek_rule(binary, address, kind) : INTERN_NONE) + 2;
}

static enum site_return seek_return(struct sites *sites, uint32_t frame)
{
	const struct unwind_arch *arch = sites->binaries.arch;
	const struct cfi_rule *rule = sites_rule(sites, frame, SITE_CALL);
	uint64_t address = 0;
	const struct binary *binary = sites_binary(sites, frame, &address);

	if (!binary)
		return RETURN_UNREAD;
	if (rule && rule->signal)
		return RETURN_TO_SIGNAL;

	const enum binary_call call = binary_call_before(binary, address + 1, &(uint64_t){0});

	if (call != CALL_NONE)
		return call == CALL_UNREAD ? RETURN_UNREAD : RETURN_TO_CALL;
	/* With a link register, a made-up call also leaves a frame that no table describes. */
	return rule && (rule->outermost || arch->link == arch->pc) && binary_is_go(binary, address)
		       ? RETURN_EXACT
		       : RETURN_FALSE;
}

void sites_seek_return(struct sites *sites, uint32_t frame)
{
	const enum site_return found = seek_return(sites, frame);

	sites->at[frame].returns = (uint8_t)found;
}
