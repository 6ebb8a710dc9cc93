/* Turns percpu: events into watchpoints that the hardware accepts. */
#include "kernel/percpu.h"

#include <elf.h>
#include <inttypes.h>
#include <linux/hw_breakpoint.h>

struct watch_rules {
	unsigned int machine;
	uint64_t block;   /* a watchpoint cannot cross a multiple of this */
	bool natural;     /* its length is a power of two, and divides its address */
	bool reads_alone; /* it can ignore writes */
	const char *summary;
};

static const struct watch_rules known_rules[] = {
	{EM_X86_64, 8, true, false, "1, 2, 4 or 8 bytes, at a multiple of that length"},
	{EM_AARCH64, 8, false, true, "1 to 8 bytes, within one aligned 8-byte word"},
	{EM_PPC64, 512, false, true, "1 to 512 bytes, within one aligned 512-byte block"},
};

/* NULL leaves the verdict to the kernel. */
static const struct watch_rules *rules_for(unsigned int machine)
{
	for (size_t i = 0; i < ARRAY_LEN(known_rules); i++)
		if (known_rules[i].machine == machine)
			return &known_rules[i];
	return NULL;
}

/* Every CPU's area is page-aligned, so what holds for the symbol holds for each copy. */
static struct error *check_watchable(const struct watch_rules *rules,
				     const struct percpu_variable *variable, uint32_t access)
{
	const uint64_t length = variable->length, address = variable->address;
	struct error *error = NULL;

	if (access == HW_BREAKPOINT_R && !rules->reads_alone)
		return error_hint(error_new(ERROR_UNSUPPORTED, "this CPU cannot watch reads alone"),
				  "count :rw and :w, and subtract");
	if (length > rules->block || (rules->natural && !percpu_is_scalar(variable)))
		error = error_new(ERROR_UNSUPPORTED, "this CPU cannot watch %" PRIu64 " bytes",
				  length);
	else if (address % rules->block + length > rules->block ||
		 (rules->natural && address % length))
		error = error_new(ERROR_UNSUPPORTED,
				  "%" PRIu64 " bytes at 0x%" PRIx64 " are misaligned for this CPU",
				  length, address);
	if (!error)
		return NULL;
	return error_hint(error, "a watchpoint covers %s: choose them with +OFF/LEN or .MEMBER",
			  rules->summary);
}

static struct error *resolve(struct percpu_kernel *kernel, struct event *event)
{
	struct event_percpu *percpu = event->percpu;
	const struct percpu_request request = {percpu->symbol, percpu->offset, event->config[2]};
	const struct watch_rules *rules = rules_for(kcore_machine(kernel->kcore));
	struct percpu_variable variable;

	TRY(percpu_find(kernel, &request, &variable));
	if (rules)
		TRY(check_watchable(rules, &variable, event->bp_type));
	event->config[2] = variable.length;
	percpu->length_guessed = variable.length_guessed;
	free(percpu->addresses);
	percpu->address_count = kernel->offset_count;
	percpu->addresses = xcalloc(percpu->address_count, sizeof(*percpu->addresses));
	cpuset_each(cpu, &kernel->possible)
		percpu->addresses[cpu] = percpu_address(kernel, &variable, cpu);
	return NULL;
}

struct error *percpu_resolve_events(struct event_list *events, const char *vmlinux)
{
	scoped(percpu_close) struct percpu_kernel kernel = {0};

	vec_each(event, events) {
		if (!event->percpu)
			continue;

		struct error *error = kernel.kcore ? NULL : percpu_open(&kernel, vmlinux);

		error = error ?: resolve(&kernel, event);
		if (error)
			return error_context(error, "%s", event->name);
	}
	return NULL;
}
