/* The per-CPU areas of the running kernel. */
#include "kernel/percpu.h"

#include "base/sysroot.h"

static struct error *address_of(const struct kernel_symbols *symbols, const char *source,
				const char *name, uint64_t *address)
{
	const struct kernel_symbol *symbol = kernel_symbols_find(symbols, name);

	if (!symbol)
		return error_hint(error_new(ERROR_UNSUPPORTED, "%s has no symbol %s", source, name),
				  "per-CPU areas exist only in a kernel built with CONFIG_SMP");
	*address = symbol->address;
	return NULL;
}

/* KASLR moves the whole image by one distance, which any symbol in both tables gives. */
static struct error *use_vmlinux(struct percpu_kernel *kernel, const char *path, uint64_t *slide)
{
	scoped(kernel_symbols_free) struct kernel_symbols running = {0};
	uint64_t linked = 0, loaded = 0;

	TRY(vmlinux_open(&kernel->vmlinux, path));
	TRY(vmlinux_symbols(&kernel->vmlinux, &kernel->symbols));
	TRY(kallsyms_read(&running));
	TRY(address_of(&kernel->symbols, path, "_stext", &linked));
	TRY(address_of(&running, "/proc/kallsyms", "_stext", &loaded));
	*slide = loaded - linked;
	return NULL;
}

static struct error *use_kallsyms(struct percpu_kernel *kernel)
{
	TRY(kallsyms_read(&kernel->symbols));
	/* Every kernel has this variable, so without it the table holds only functions. */
	if (kernel_symbols_find(&kernel->symbols, "init_task"))
		return NULL;
	return error_hint(error_new(ERROR_UNSUPPORTED,
				    "/proc/kallsyms lists no data symbols: this kernel was built "
				    "without CONFIG_KALLSYMS_ALL"),
			  "give --vmlinux FILE; on Debian the package linux-image-$(uname -r)-dbg "
			  "puts it in /usr/lib/debug/boot");
}

static struct error *read_offsets(struct percpu_kernel *kernel, uint64_t table)
{
	TRY(sysroot_read_cpus(&kernel->possible, SYSROOT_CPU "/possible"));
	cpuset_each(cpu, &kernel->possible)
		kernel->offset_count = (size_t)cpu + 1;
	kernel->offsets = xcalloc(kernel->offset_count, sizeof(*kernel->offsets));
	TRY(kcore_open(&kernel->kcore));
	return kcore_read(kernel->kcore, table, kernel->offsets,
			  kernel->offset_count * sizeof(*kernel->offsets));
}

struct error *percpu_open(struct percpu_kernel *kernel, const char *vmlinux)
{
	const char *source = vmlinux ?: "/proc/kallsyms";
	uint64_t slide = 0, table = 0;

	TRY(vmlinux ? use_vmlinux(kernel, vmlinux, &slide) : use_kallsyms(kernel));
	TRY(address_of(&kernel->symbols, source, "__per_cpu_offset", &table));
	TRY(address_of(&kernel->symbols, source, "__per_cpu_start", &kernel->start));
	TRY(address_of(&kernel->symbols, source, "__per_cpu_end", &kernel->end));
	/* Before Linux 6.15, x86-64 links the section at 0, and there it stays. */
	kernel->slide = kernel->start ? slide : 0;
	return read_offsets(kernel, table + slide);
}

void percpu_close(struct percpu_kernel *kernel)
{
	free(take(kernel->offsets));
	kernel_symbols_free(&kernel->symbols);
	vmlinux_close(&kernel->vmlinux);
	kcore_freep(&kernel->kcore);
}

struct error *percpu_read(const struct percpu_kernel *kernel,
			  const struct percpu_variable *variable, int cpu, uint64_t *value)
{
	const uint64_t sign = UINT64_C(1) << (8 * variable->length - 1);
	union {
		uint8_t u8;
		uint16_t u16;
		uint32_t u32;
		uint64_t u64;
	} raw = {.u64 = 0};

	TRY(kcore_read(kernel->kcore, percpu_address(kernel, variable, cpu), &raw,
		       variable->length));
	switch (variable->length) {
	case 1:
		*value = raw.u8;
		break;
	case 2:
		*value = raw.u16;
		break;
	case 4:
		*value = raw.u32;
		break;
	default:
		*value = raw.u64;
	}
	if (variable->kind != VALUE_UNSIGNED)
		*value = (*value ^ sign) - sign;
	return NULL;
}
