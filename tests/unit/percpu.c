/* Per-CPU variables in made-up kernels: a kallsyms, a kcore and a vmlinux linked on the spot. */
#include "kernel/percpu.h"
#include "base/sysroot.h"
#include "tests/support/tree.h"
#include "tests/support/unit.h"

#include <elf.h>
#include <endian.h>
#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <unistd.h>

#define TEXT UINT64_C(0xffff800008000000)
#define DATA (TEXT + 0x10000)
#define SECTION (TEXT + 0x20000)
#define AREAS UINT64_C(0xffff000040000000)
#define SLIDE UINT64_C(0x2d4386400000)

enum {
	CPUS = 6,
	/* Places in the section, which the linker script repeats. */
	COUNTS = 0x10,
	SMALL = 0x18,
	QUEUE = 0x40,
	SECTION_SIZE = 0x100,
	AREA_BYTES = 0x8000,
};

/* CPUs 2 and 3 are not possible, and the others' areas are neither evenly spaced nor in order. */
static const uint64_t areas[CPUS] = {0x1000, 0x2000, [4] = 0x7000, [5] = 0x4000};
static const int64_t counts[CPUS] = {41, -3, [4] = 0, [5] = 1000};

struct machine {
	uint16_t arch;
	bool zero_based;
	uint64_t slide;
};

static const struct machine arm64 = {EM_AARCH64, false, SLIDE}, x86 = {EM_X86_64, true, SLIDE},
			    power = {EM_PPC64, false, 0};

static uint64_t section_of(const struct machine *machine)
{
	return machine->zero_based ? 0 : SECTION + machine->slide;
}

struct core {
	Elf64_Ehdr header;
	Elf64_Phdr segments[3];
	uint64_t offsets[CPUS];
	unsigned char memory[AREA_BYTES];
};

static void write_kcore(const char *tree, const struct machine *machine)
{
	scoped(freep) struct core *core = xcalloc(1, sizeof(*core));

	core->header = (Elf64_Ehdr){
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
			    BYTE_ORDER == LITTLE_ENDIAN ? ELFDATA2LSB : ELFDATA2MSB, EV_CURRENT},
		.e_type = ET_CORE,
		.e_machine = machine->arch,
		.e_version = EV_CURRENT,
		.e_phoff = offsetof(struct core, segments),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = ARRAY_LEN(core->segments),
	};
	core->segments[0].p_type = PT_NOTE;
	core->segments[1] =
		(Elf64_Phdr){PT_LOAD, .p_offset = offsetof(struct core, offsets),
			     .p_vaddr = DATA + machine->slide, .p_filesz = sizeof(core->offsets)};
	core->segments[2] = (Elf64_Phdr){PT_LOAD, .p_offset = offsetof(struct core, memory),
					 .p_vaddr = AREAS, .p_filesz = AREA_BYTES};
	for (int cpu = 0; cpu < CPUS; cpu++) {
		if (!areas[cpu])
			continue;
		core->offsets[cpu] = AREAS + areas[cpu] - section_of(machine);
		memcpy(&core->memory[areas[cpu] + COUNTS], &counts[cpu], sizeof(counts[cpu]));
		memset(&core->memory[areas[cpu] + QUEUE], 0xff, SECTION_SIZE - QUEUE);
	}
	tree_write_bytes(tree, "proc/kcore", core, sizeof(*core));
}

static void write_kallsyms(const char *tree, const struct machine *machine)
{
	const uint64_t section = section_of(machine), slide = machine->slide;
	const struct kernel_symbol symbols[] = {
		{.name = "__per_cpu_start", section},
		{.name = "counts", section + COUNTS},
		{.name = "small", section + SMALL},
		{.name = "hits.7", section + SMALL + 2},
		{.name = "twice", section + SMALL + 4},
		{.name = "twice", section + SMALL + 8},
		{.name = "queue", section + QUEUE},
		{.name = "__per_cpu_end", section + SECTION_SIZE},
		{.name = "_stext", TEXT + slide},
		{.name = "__per_cpu_offset", DATA + slide},
		{.name = "init_task", DATA + slide + 0x100},
		{.name = "counts", DATA + slide + 0x200},
		{.name = "in_module\t[driver]", section + SECTION_SIZE + 8},
	};
	scoped(strings_free) struct strings lines = {0};

	for (size_t i = 0; i < ARRAY_LEN(symbols); i++)
		strings_add(&lines, "%016" PRIx64 " D %s\n", symbols[i].address, symbols[i].name);

	scoped(freep) char *text = strings_join(&lines, "");

	tree_write(tree, "proc/kallsyms", text);
}

static char *boot(const struct machine *machine)
{
	static const struct {
		Elf64_Nhdr other;
		char other_name[4], other_data[4];
		Elf64_Nhdr id;
		char id_name[4], id_data[4];
	} notes = {{4, 3, NT_GNU_BUILD_ID}, "Xen", "abc",
		   {4, 4, NT_GNU_BUILD_ID}, "GNU", {0x12, 0x34, 0x56, 0x78}};
	char *tree = tree_new();

	write_kcore(tree, machine);
	write_kallsyms(tree, machine);
	tree_write(tree, SYSROOT_CPU "/possible", "0-1,4-5\n");
	tree_write_bytes(tree, "sys/kernel/notes", &notes, sizeof(notes));
	sysroot_set(tree);
	return tree;
}

static char *link_vmlinux(const char *tree, const struct machine *machine, const char *flags)
{
	scoped(freep) char *script = xasprintf(
		"SECTIONS { .text 0x%" PRIx64
		" : { _stext = .; BYTE(0) } .notes : { *(.note.gnu*) }"
		" .data 0x%" PRIx64 " : { *(.offsets) *(.data .bss) }"
		" .percpu 0x%" PRIx64 " : { __per_cpu_start = .; . = 0x10; *(.counts) . = 0x40;"
		" *(.queue) . = 0x100; __per_cpu_end = .; } }",
		TEXT, DATA, machine->zero_based ? 0 : SECTION);
	scoped(freep) char *command = xasprintf(
		"cd '%s' && cc -nostdlib -static -Wl,-e0,-T,script,--build-id=0x12345678 %s "
		"kernel.c -o vmlinux",
		tree, flags);

	tree_write(tree, "script", script);
	tree_write(tree, "kernel.c",
		   "#define IN(name) __attribute__((section(name)))\n"
		   "typedef struct { unsigned long weight; short bias; } load_t;\n"
		   "struct queue { int lock; unsigned running; const load_t load;\n"
		   "  union { void *current; struct { char low; unsigned char high; }; };\n"
		   "  int flag : 1; long slots[3]; };\n"
		   "extern struct queue queue;\n"
		   "IN(\".offsets\") unsigned long __per_cpu_offset[6];\n"
		   "IN(\".counts\") long counts;\n"
		   "IN(\".queue\") struct queue queue;\n"
		   "int init_task = 1;\n");
	assert_int_equal(system(command), 0); // NOLINT(cert-env33-c): the text is ours.
	return xasprintf("%s/vmlinux", tree);
}

static struct error *try_open(const char *vmlinux)
{
	scoped(percpu_close) struct percpu_kernel kernel = {0};

	return percpu_open(&kernel, vmlinux);
}

static struct error *try_find(struct percpu_kernel *kernel, const char *symbol, uint64_t offset,
			      uint64_t length)
{
	struct percpu_variable variable;

	return percpu_find(kernel, &(struct percpu_request){symbol, offset, length}, &variable);
}

/* Finds a variable, and checks every possible CPU's address against its place in the section. */
static struct percpu_variable expect_at(struct percpu_kernel *kernel, struct percpu_request request,
					uint64_t place, uint64_t length)
{
	struct percpu_variable variable = {0};

	assert_ok(percpu_find(kernel, &request, &variable));
	assert_int_equal(variable.length, length);
	assert_int_equal(cpuset_count(&kernel->possible), 4);
	cpuset_each(cpu, &kernel->possible)
		assert_int_equal(percpu_address(kernel, &variable, cpu),
				 AREAS + areas[cpu] + place);
	return variable;
}

static struct percpu_variable expect(struct percpu_kernel *kernel, const char *symbol,
				     uint64_t place, uint64_t length)
{
	return expect_at(kernel, (struct percpu_request){.symbol = symbol}, place, length);
}

static int64_t value_of(const struct percpu_kernel *kernel, struct percpu_variable variable,
			int cpu)
{
	uint64_t value = 0;

	assert_ok(percpu_read(kernel, &variable, cpu, &value));
	return (int64_t)value;
}

static void expect_counts(const struct machine *machine, const char *vmlinux_flags)
{
	scoped(tree_remove) char *tree = boot(machine);
	scoped(freep) char *vmlinux =
		vmlinux_flags ? link_vmlinux(tree, machine, vmlinux_flags) : NULL;
	scoped(percpu_close) struct percpu_kernel kernel = {0};

	assert_ok(percpu_open(&kernel, vmlinux));

	const struct percpu_variable variable = expect(&kernel, "counts", COUNTS, 8);

	assert_int_equal(variable.length_guessed, !vmlinux);
	cpuset_each(cpu, &kernel.possible)
		assert_int_equal(value_of(&kernel, variable, cpu), counts[cpu]);
}

TEST(follows_uneven_offsets_of_sparse_cpus)
{
	expect_counts(&arm64, NULL);
}

TEST(reads_zero_based_symbols)
{
	expect_counts(&x86, NULL);
}

TEST(slides_a_vmlinux_but_not_its_zero_based_symbols)
{
	expect_counts(&arm64, "-g");
	expect_counts(&x86, "-g");
	expect_counts(&power, "-g0");
}

TEST(guesses_lengths_from_kallsyms)
{
	scoped(tree_remove) char *tree = boot(&arm64);
	scoped(percpu_close) struct percpu_kernel kernel = {0};

	assert_ok(percpu_open(&kernel, NULL));
	expect(&kernel, "small", SMALL, 2);
	expect(&kernel, "hits.7", SMALL + 2, 2);
	expect(&kernel, "in_module", SECTION_SIZE + 8, 8);
	expect_at(&kernel, (struct percpu_request){"queue", 4, 0}, QUEUE + 4, 4);
	expect_at(&kernel, (struct percpu_request){"__per_cpu_start", 0x1c, 1}, SMALL + 4, 1);
}

TEST(explains_names_that_do_not_fit)
{
	scoped(tree_remove) char *tree = boot(&x86);
	scoped(percpu_close) struct percpu_kernel kernel = {0};

	assert_ok(percpu_open(&kernel, NULL));
	assert_fails(try_find(&kernel, "init_task", 0, 0), "not a per-CPU variable");
	assert_fails(try_find(&kernel, "cuonts", 0, 0), "did you mean 'counts'");
	assert_fails(try_find(&kernel, "nothing_like_it", 0, 0), "DEFINE_PER_CPU");
	assert_fails(try_find(&kernel, "twice", 0, 0), "__per_cpu_start+0x1c or");
	assert_fails(try_find(&kernel, "queue.lock", 0, 0), "--vmlinux");
	assert_fails(try_find(&kernel, "queue", 0xbc, 8), "end of the per-CPU area");
	assert_fails(try_find(&kernel, "queue", UINT64_MAX, 2), "past the end");
	assert_fails(try_find(&kernel, "queue", 1, UINT64_MAX), "past the end");
}

static void expect_members(const char *flags)
{
	scoped(tree_remove) char *tree = boot(&arm64);
	scoped(freep) char *vmlinux = link_vmlinux(tree, &arm64, flags);
	scoped(percpu_close) struct percpu_kernel kernel = {0};

	assert_ok(percpu_open(&kernel, vmlinux));
	expect(&kernel, "queue", QUEUE, 64);
	expect(&kernel, "queue.slots", QUEUE + 40, 24);
	expect_at(&kernel, (struct percpu_request){"queue.slots", 8, 8}, QUEUE + 48, 8);
	assert_int_equal(expect(&kernel, "queue.current", QUEUE + 24, 8).kind, VALUE_POINTER);
	assert_int_equal(value_of(&kernel, expect(&kernel, "queue.lock", QUEUE, 4), 5), -1);
	assert_int_equal(value_of(&kernel, expect(&kernel, "queue.running", QUEUE + 4, 4), 5),
			 UINT32_MAX);
	assert_int_equal(value_of(&kernel, expect(&kernel, "queue.load.bias", QUEUE + 16, 2), 0),
			 -1);
	assert_int_equal(value_of(&kernel, expect(&kernel, "queue.high", QUEUE + 25, 1), 1), 255);

	assert_fails(try_find(&kernel, "queue.lod", 0, 0), "lock, running, load, current, low");
	assert_fails(try_find(&kernel, "queue.current.pid", 0, 0), "pointers are not followed");
	assert_fails(try_find(&kernel, "queue.", 0, 0), "no member ''");
	assert_fails(try_find(&kernel, "queue.flag", 0, 0), "bit-field");
	assert_fails(try_find(&kernel, "queue.lock", 2, 4), "past the end of queue.lock");
	assert_fails(try_find(&kernel, "init_task", 0, 0), "not a per-CPU variable");
}

TEST(finds_members_in_dwarf)
{
	expect_members("-gdwarf-4");
	expect_members("-gdwarf-5");
}

TEST(refuses_the_wrong_vmlinux)
{
	scoped(tree_remove) char *tree = boot(&arm64);
	scoped(freep) char *vmlinux = link_vmlinux(tree, &arm64, "-g0");
	scoped(percpu_close) struct percpu_kernel kernel = {0};

	assert_ok(percpu_open(&kernel, vmlinux));
	assert_fails(try_find(&kernel, "queue.lock", 0, 0), "has no DWARF");
	assert_fails(try_open("/no/such/vmlinux"), "cannot open /no/such/vmlinux");
	assert_fails(try_open("/dev/zero"), "not a regular file");
	assert_fails(try_open("/etc/passwd"), "not an ELF file");
	free(link_vmlinux(tree, &arm64, "-Wl,--build-id=0xabcdef01"));
	assert_fails(try_open(vmlinux), "build ID is abcdef01, not 12345678");
	free(link_vmlinux(tree, &arm64, "-s"));
	assert_fails(try_open(vmlinux), "stripped");
	tree_write(tree, "sys/kernel/notes", "too short for what its header says");
	assert_fails(try_open(vmlinux), "gives no build ID");
}

TEST(explains_what_the_kernel_withholds)
{
	scoped(tree_remove) char *tree = boot(&arm64);
	scoped(freep) char *kcore = sysroot_path("/proc/kcore");
	scoped(freep) char *kallsyms = sysroot_path("/proc/kallsyms");

	assert_int_equal(truncate(kcore, offsetof(struct core, offsets) + 8), 0);
	assert_fails(try_open(NULL), "does not hold address");
	tree_write(tree, "proc/kcore", "");
	assert_fails(try_open(NULL), "containers mask");
	assert_int_equal(unlink(kcore), 0);
	assert_fails(try_open(NULL), "CONFIG_PROC_KCORE");
	tree_write(tree, "proc/kallsyms", "ffff800008000000 D init_task");
	assert_fails(try_open(NULL), "CONFIG_SMP");
	tree_write(tree, "proc/kallsyms", "ffff800008000000 T _stext\n");
	assert_fails(try_open(NULL), "no data symbols");
	tree_write(tree, "proc/kallsyms", "0000000000000000 T _stext\n");
	assert_fails(try_open(NULL), "CAP_SYSLOG");
	tree_write(tree, "proc/sys/kernel/kptr_restrict", "2\n");
	assert_fails(try_open(NULL), "kptr_restrict=1");
	tree_write(tree, "proc/kallsyms", "ffff800008000000 T _stext\nffff \n");
	assert_fails(try_open(NULL), "line 2 is not");
	assert_int_equal(unlink(kallsyms), 0);
	assert_fails(try_open(NULL), "CONFIG_KALLSYMS");
	assert_int_equal(symlink("/dev/zero", kallsyms), 0);
	assert_fails(try_open(NULL), "kallsyms");
}

static struct event *add_watch(struct event_list *events, uint64_t offset, uint64_t length,
			       uint32_t access)
{
	const struct event_percpu percpu = {.symbol = xstrdup("queue"), .offset = offset};

	return vec_push(events, {.name = xstrdup("watch"),
				 .config[2] = length,
				 .bp_type = access,
				 .percpu = xmemdup(&percpu, sizeof(percpu))});
}

static struct error *try_watch(const struct machine *machine, uint64_t offset, uint64_t length,
			       uint32_t access)
{
	scoped(tree_remove) char *tree = boot(machine);
	scoped(event_list_free) struct event_list events = {0};

	add_watch(&events, offset, length, access);
	return percpu_resolve_events(&events, NULL);
}

TEST(gives_events_an_address_on_each_cpu)
{
	scoped(event_list_free) struct event_list events = {0};

	vec_push(&events, {.name = xstrdup("cycles")});
	assert_ok(percpu_resolve_events(&events, "/never/opened"));

	scoped(tree_remove) char *tree = boot(&arm64);
	const struct event *event = add_watch(&events, 4, 0, HW_BREAKPOINT_W);

	assert_ok(percpu_resolve_events(&events, NULL));
	assert_int_equal(event->config[2], 4);
	assert_int_equal(event->percpu->address_count, CPUS);
	for (int cpu = 0; cpu < CPUS; cpu++)
		assert_int_equal(event->percpu->addresses[cpu],
				 areas[cpu] ? AREAS + areas[cpu] + QUEUE + 4 : 0);
}

TEST(knows_what_each_cpu_can_watch)
{
	assert_ok(try_watch(&x86, 2, 2, HW_BREAKPOINT_RW));
	assert_fails(try_watch(&x86, 0, 8, HW_BREAKPOINT_R), "reads alone");
	assert_fails(try_watch(&x86, 0, 3, HW_BREAKPOINT_W), "cannot watch 3 bytes");
	assert_fails(try_watch(&x86, 2, 4, HW_BREAKPOINT_W), "misaligned");
	assert_ok(try_watch(&arm64, 3, 5, HW_BREAKPOINT_R));
	assert_fails(try_watch(&arm64, 6, 4, HW_BREAKPOINT_W), "one aligned 8-byte word");
	assert_fails(try_watch(&arm64, 0, 16, HW_BREAKPOINT_W), "watch: this CPU cannot watch 16");
	assert_ok(try_watch(&power, 6, 100, HW_BREAKPOINT_W));
	assert_ok(try_watch(&(struct machine){.arch = EM_S390}, 1, 100, HW_BREAKPOINT_W));
}

RUN_TESTS(cmocka_unit_test(follows_uneven_offsets_of_sparse_cpus),
	  cmocka_unit_test(reads_zero_based_symbols),
	  cmocka_unit_test(slides_a_vmlinux_but_not_its_zero_based_symbols),
	  cmocka_unit_test(guesses_lengths_from_kallsyms),
	  cmocka_unit_test(explains_names_that_do_not_fit),
	  cmocka_unit_test(finds_members_in_dwarf), cmocka_unit_test(refuses_the_wrong_vmlinux),
	  cmocka_unit_test(explains_what_the_kernel_withholds),
	  cmocka_unit_test(gives_events_an_address_on_each_cpu),
	  cmocka_unit_test(knows_what_each_cpu_can_watch))
