#include "profile/naming_kernel.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/zlib.h"
#include "kernel/vmlinux.h"
#include "symbol/search.h"

#include <unistd.h>

enum {
	LARGEST_MODULES = 1 << 20,
	/* If the source cannot tell when BPF programs come and go. A reading takes 50 ms. */
	FRESH_MS = 1000,
};

static uint64_t address_of(const struct kernel_symbols *symbols, const char *name)
{
	const struct kernel_symbol *symbol = kernel_symbols_find(symbols, name);

	return symbol ? symbol->address : 0;
}

static bool is_running_kernel(const struct sample_host *host, const struct recorded_kernel *kernel)
{
	scoped(freep) char *running = NULL;

	if (host->live || !kernel->build_id)
		return host->live || host->local;
	return !error_discard(vmlinux_running_build_id(&running)) &&
	       text_equal(running, kernel->build_id);
}

static struct error *read_kernel_symbols(const struct sample_host *host,
					 const struct recorded_kernel *kernel,
					 struct kernel_symbols *symbols)
{
	scoped(strings_free) struct strings copies = {0};
	scoped(freep) char *cache = module_perf_cache();

	if (is_running_kernel(host, kernel))
		return kallsyms_read(symbols);
	if (host->symfs) {
		strings_add(&copies, "%s/proc/kallsyms", host->symfs);
		strings_add(&copies, "%s/kallsyms", host->symfs);
	}
	if (kernel->build_id)
		strings_add(&copies, "%s/[kernel.kallsyms]/%s/kallsyms", cache, kernel->build_id);
	vec_each(copy, &copies) {
		if (access(*copy, F_OK) == 0)
			return kallsyms_read_copy(*copy, symbols);
	}
	if (!kernel->build_id && !host->name)
		return error_hint(
			error_new(ERROR_NOT_FOUND, "the file does not say which kernel ran"),
			"if it is the one that runs here, give --symfs /");
	return error_hint(error_new(ERROR_NOT_FOUND, "it is not the kernel that runs here"),
			  "give --symfs a folder with a copy of its /proc/kallsyms");
}

/* Each boot puts the kernel at a new address. Gives how far the symbols are from the samples. */
static struct error *find_shift(const struct recorded_kernel *kernel,
				const struct kernel_symbols *symbols, uint64_t *shift)
{
	const uint64_t now = kernel->anchor ? address_of(symbols, kernel->anchor) : 0;

	if (!now || !kernel->address)
		return error_hint(error_new(ERROR_INPUT, "the recording does not say where it lay"),
				  "record as root");
	*shift = now - kernel->address;
	return NULL;
}

/* Each line starts with a name, and has an address after counts that change. */
static uint32_t hash_modules(void)
{
	scoped(bytes_free) struct bytes text = {0};
	uLong hash = 0;

	if (error_discard(file_read("/proc/modules", LARGEST_MODULES, &text)))
		return 0;
	for (char *rest = text.at; rest;) {
		const char *line = strsep(&rest, "\n");
		const char *address = strstr(line, " 0x") ?: "";

		hash = crc32(hash, (const Bytef *)line, (uInt)strcspn(line, " "));
		hash = crc32(hash, (const Bytef *)address, (uInt)strlen(address));
	}
	return (uint32_t)hash;
}

void kernel_names_read(struct kernel_names *names, const struct processes *processes)
{
	const struct sample_host *host = processes_host(processes);
	const struct recorded_kernel *kernel = processes_kernel(processes);
	struct kernel_symbols *symbols = &names->symbols;

	kernel_names_free(names);
	names->read_ns = clock_ns(CLOCK_MONOTONIC);
	names->modules = host->live ? hash_modules() : 0;
	names->failure = read_kernel_symbols(host, kernel, symbols);
	if (!names->failure && !host->live)
		names->failure = find_shift(kernel, symbols, &names->shift);
	if (names->failure)
		kernel_symbols_free(symbols);
	kernel_symbols_sort(symbols);
	names->scheduler = address_of(symbols, "__sched_text_start");
	names->scheduler_end = address_of(symbols, "__sched_text_end");
}

void kernel_names_free(struct kernel_names *names)
{
	kernel_symbols_free(&names->symbols);
	error_free(names->failure);
	*names = (struct kernel_names){0};
}

bool kernel_names_are_stale(const struct kernel_names *names, const struct processes *processes)
{
	bool in_module = false, generated = false;

	for (uint32_t i = 0; i < processes_frame_count(processes) && !names->failure; i++) {
		const struct frame *frame = processes_frame_at(processes, i);

		if (processes_code_at(processes, frame->code)->kind != CODE_KERNEL ||
		    processes_kernel_name_at(processes, frame->offset))
			continue;

		const struct kernel_symbol *symbol =
			kernel_symbols_at(&names->symbols, frame->offset);

		in_module |= !symbol || symbol->module;
		generated |= !symbol || text_equal(symbol->module ?: "", "[bpf]");
	}
	return (in_module && (!names->read_ns || names->modules != hash_modules())) ||
	       (generated && !processes_host(processes)->tells_kernel_functions &&
		clock_ns(CLOCK_MONOTONIC) - names->read_ns > FRESH_MS * NS_PER_MS);
}
