/*
 * A word of options, some words of stack, and then a program: either an ELF file with its call
 * frame information, or bare machine code.
 */
#include "tests/support/fuzz.h"

#include "tests/support/libelf_leak.h"
#include "unwind/unwinder.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	WORDS = 32,
	START = 0x10000,
	SP = 0x7000,
	PID = 1,
};

struct fuzzed_head {
	Elf64_Ehdr file;
	Elf64_Phdr segment;
};

static int make_program(const uint8_t *code, size_t size)
{
	const size_t all = sizeof(struct fuzzed_head) + size;
	const struct fuzzed_head head = {
		{{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
		 ET_DYN,
		 EM_X86_64,
		 EV_CURRENT,
		 .e_phoff = sizeof(Elf64_Ehdr),
		 .e_ehsize = sizeof(Elf64_Ehdr),
		 .e_phentsize = sizeof(Elf64_Phdr),
		 .e_phnum = 1},
		{PT_LOAD, PF_R | PF_X, .p_filesz = all, .p_memsz = all, .p_align = 1}};
	const int fd = memfd_create("code", MFD_CLOEXEC);
	const bool is_file = size > SELFMAG && memcmp(code, ELFMAG, SELFMAG) == 0;

	if (write(fd, &head, is_file ? 0 : sizeof(head)) < 0 || write(fd, code, size) < 0)
		abort();
	return fd;
}

/* Most random words would be neither an address in the code nor one on the stack. */
static uint64_t word_of(const uint8_t *bytes, size_t code_size)
{
	const uint64_t number = bytes[0] | (uint64_t)(bytes[1] & 0x3f) << 8;

	switch (bytes[1] >> 6) {
	case 0:
		return number;
	case 1:
		return SP + number % WORDS * sizeof(uint64_t);
	case 2:
		return -number;
	default:
		return START + sizeof(struct fuzzed_head) + number % code_size;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct unwind_arch *const arches[] = {&unwind_x86_64, &unwind_arm64,
							   &unwind_ppc64};
	static uint32_t frames[UNWIND_MAX_DEPTH];
	const size_t skipped = 8 + 2 * WORDS;

	if (size <= skipped)
		return 0;

	const struct unwind_arch *arch = arches[data[0] % ARRAY_LEN(arches)];
	scoped(closep) int fd = make_program(data + skipped, size - skipped);
	scoped(freep) char *path = xasprintf("/proc/self/fd/%d", fd);
	struct processes *processes = processes_new(&(struct sample_host){arch, .live = true});
	struct unwinder *unwinder = unwinder_new(processes);
	uint64_t words[WORDS], regs[UNWIND_MAX_REGS] = {0};

	for (size_t i = 0; i < WORDS; i++)
		words[i] = word_of(data + 8 + 2 * i, size - skipped);
	regs[arch->frame] = word_of(data + 2, size - skipped);
	regs[arch->link] = word_of(data + 4, size - skipped);
	regs[arch->pc] = word_of(data + 6, size - skipped);
	regs[arch->sp] = SP;
	processes_change(processes, &(struct sink_change){SINK_MAP, PID,
							  .mapping = &(struct sink_mapping){
								  START, 1 << 20, .path = path}});

	const uint64_t known = UINT64_C(1) << arch->sp | UINT64_C(1) << arch->pc;
	const struct sink_stack stack = {regs, words, sizeof(words) / 2, data[1] & 1 ? ~known : 0};
	const struct sink_chain chain = {regs[arch->link], words, WORDS, data[1] & 1};
	const struct sink_sample sample = {.address = regs[arch->pc],
					   .stack = data[1] & 2 ? &stack : NULL,
					   .chain = data[1] & 4 && arch->return_in_next ? &chain
											: NULL,
					   .user_returns = {words + WORDS / 2, data[1] >> 4, false},
					   .by_returns = data[1] & 8};
	const size_t depth = unwinder_walk(unwinder, processes_find(processes, PID, PID).process,
					   &sample, frames);

	if (!depth || depth > UNWIND_MAX_DEPTH)
		abort();
	unwinder_free(unwinder);
	processes_free(processes);
	return 0;
}
