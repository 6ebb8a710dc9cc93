/* Runs functions before and after they are patched. Nothing but the hook may tell the difference.
 */
#include "arch/patch.h"
#include "tests/support/unit.h"

#ifdef __x86_64__

#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
	CODE_SIZE = 4096,
	MAP_SIZE = 16 * CODE_SIZE,
	ARGUMENTS = 4,
	MOST_STEPS = 1024,
	TRAP_FLAG = 0x100,
};

/* A function, its padding, and whatever it calls or reads. */
struct sample {
	const uint8_t *bytes;
	size_t end, padded_end, size;
};

/* After it come a callee, which gives its return address, and a datum. */
#define SAMPLE(function, padding) \
	({ \
		const uint8_t *start_, *end_, *padded_, *last_; \
		__asm__(".pushsection .rodata\n.Lstart%=: " function "\n.Lend%=: .fill " #padding \
			", 1, 0xcc\n.Lpadded%=:\n" \
			"8: mov (%%rsp), %%rax; ret\n9: .quad 1234\n.Llast%=: .popsection\n" \
			"lea .Lstart%=(%%rip), %0; lea .Lend%=(%%rip), %1\n" \
			"lea .Lpadded%=(%%rip), %2; lea .Llast%=(%%rip), %3" \
			: "=r"(start_), "=r"(end_), "=r"(padded_), "=r"(last_)); \
		(struct sample){start_, (size_t)(end_ - start_), (size_t)(padded_ - start_), \
				(size_t)(last_ - start_)}; \
	})
#define CALLEE " 8f;"
#define DATUM " 9f(%%rip)"

static uint8_t *code; /* and after it the stubs */

static __attribute__((used)) volatile struct {
	uint64_t count;
	struct {
		uint64_t code, frame;
	} calls[8];
} hooked;

void hook(void);
uint64_t call_with_flags(uint64_t argument, const void *function, uint64_t flags);

__asm__(".pushsection .text\n"
	"hook:	pushf; push %rax; push %rcx\n"
	"	incq hooked(%rip); mov hooked(%rip), %rax; dec %eax; and $7, %eax; shl $4, %eax\n"
	"	lea hooked + 8(%rip), %rcx; add %rcx, %rax\n"
	"	mov 32(%rsp), %rcx; mov %rcx, (%rax)\n"
	"	lea 24 + 144(%rsp), %rcx; mov %rcx, 8(%rax)\n"
	"	pop %rcx; pop %rax; popf; ret\n"
	/* The function gets the argument in rax, rcx and rdi, and a function to call in rsi. */
	"call_with_flags: mov %rsi, %r8; lea 2f(%rip), %rsi; mov %rdi, %rax; mov %rdi, %rcx\n"
	"	cmp $1, %edi; pushf; or %rdx, (%rsp); xor %edx, %edx; popf\n"
	"	call *%r8\n"
	"	pushf; andq $~0x100, (%rsp); popf; ret\n"
	"2:	mov (%rsp), %rax; ret\n"
	".popsection");

static struct trace {
	size_t count;
	struct {
		uint64_t pc, sp;
	} steps[MOST_STEPS];
} * tracing;

static void on_step(int signal, siginfo_t *info, void *context)
{
	const greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
	const uint64_t pc = (uint64_t)regs[REG_RIP] - (uintptr_t)code;

	(void)signal;
	if (info->si_code != TRAP_TRACE)
		abort();
	if (pc < MAP_SIZE && tracing->count < MOST_STEPS) {
		tracing->steps[tracing->count].pc = pc;
		tracing->steps[tracing->count++].sp = (uint64_t)regs[REG_RSP];
	}
}

static const uint8_t *bytes_at(void *arg, uint64_t address)
{
	return (const uint8_t *)arg + address;
}

enum {
	START = 256 /* of the function, in the file's addresses */
};

static void add_site(struct code_sites *sites, uint64_t address, enum site_kind kind)
{
	vec_push(sites, {address, .code.kind = kind & 7});
}

static void find_sites(struct code_body *body, struct code_sites *sites)
{
	uint8_t branches[CODE_SIZE] = {0};
	bool is_entered[CODE_SIZE] = {[START] = true};

	add_site(sites, START, SITE_ENTRY);
	for (uint64_t address = START; address < body->end;) {
		struct decoded each = {0};

		instruction_x86_64(code + address, &each);
		vec_push(&body->steps, {.address = address});

		const uint64_t to = address + (uint64_t)each.distance;

		if (each.flow == FLOW_RETURN) {
			add_site(sites, address, SITE_RETURN);
		} else if (each.flow == FLOW_JUMP_POINTER) {
			add_site(sites, address, SITE_LANDING);
		} else if (each.flow == FLOW_BRANCH || each.flow == FLOW_JUMP) {
			branches[to]++;
			if (to == START || to >= body->end)
				add_site(sites, address, to == START ? SITE_LOOP : SITE_LEAVE);
		}
		address += each.length;
		is_entered[address] = each.flow == FLOW_CALL || each.flow == FLOW_CALL_POINTER;
	}
	sites->at[0].has_loop = branches[START];
	vec_each(step, &body->steps) {
		step->is_target = is_entered[step->address] || branches[step->address];
		step->branches = is_entered[step->address] ? 0 : branches[step->address];
	}
}

/* Wherever a signal comes in the stubs, the rows must give a state that the function really had. */
static void check_rows(const struct patch_job *job, const struct trace *alone,
		       const struct trace *patched)
{
	for (size_t i = 0; i < patched->count; i++) {
		if (patched->steps[i].pc < job->stubs)
			continue;

		const size_t rows = count_up_to(job->rows.at, job->rows.len, offset,
						patched->steps[i].pc - job->stubs);
		bool found = false;

		assert_true(rows);
		for (size_t j = 0; j < alone->count; j++)
			found |= alone->steps[j].pc == job->rows.at[rows - 1].address &&
				 alone->steps[j].sp ==
					 patched->steps[i].sp +
						 (uint64_t)job->rows.at[rows - 1].pushed;
		assert_true(found);
	}
}

static void apply(const struct patch_job *job)
{
	memcpy(code + job->stubs, job->code.at, job->code.len);
	vec_each(patch, &job->patches) {
		assert_in_range(patch->address, job->lowest, job->highest);
		assert_memory_equal(code + patch->address, patch->before, patch->length);
		memcpy(code + patch->address, patch->after, patch->length);
	}
}

/* Gives the reason if the sample cannot be patched, and otherwise NULL. */
static const char *compare(struct sample sample, uint64_t flags)
{
	static struct trace traces[2][ARGUMENTS];
	struct code_body body = {START, START + sample.end,
				 .padded_end = START + sample.padded_end};
	struct code_sites sites = {0};
	const struct code_bodies bodies = {(const struct code_body *[]){&body}, 1, 1};
	uint64_t results[2][ARGUMENTS];

	code = code
		       ?: mmap(NULL, MAP_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_true(code != MAP_FAILED);
	sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO},
		  NULL);
	memcpy(code + START, sample.bytes, sample.size);
	find_sites(&body, &sites);

	struct patch_job job = {&sites,
				&bodies,
				bytes_at,
				code,
				.bias = (uintptr_t)code,
				.stubs = CODE_SIZE,
				.hook = (uintptr_t)hook - (uintptr_t)code};

	patch_x86_64(&job);

	const char *reason = job.failures.len ? job.failures.at->reason : NULL;

	for (size_t i = 0; !reason && i < (size_t)2 * ARGUMENTS; i++) {
		const size_t is_patched = i / ARGUMENTS, argument = i % ARGUMENTS;

		if (i == ARGUMENTS)
			apply(&job);
		tracing = &traces[is_patched][argument];
		tracing->count = hooked.count = 0;
		results[is_patched][argument] = call_with_flags(argument, code + START, flags);
		if (!is_patched)
			continue;

		const union site_code last = {(uint32_t)hooked.calls[1].code};

		assert_int_equal(results[1][argument], results[0][argument]);
		assert_int_equal(hooked.count, 2);
		assert_int_equal(hooked.calls[0].code, sites.at->code.word);
		assert_int_not_equal(last.kind, SITE_ENTRY);
		assert_int_equal(last.has_popped, last.kind == SITE_LANDING);
		assert_int_equal(hooked.calls[1].frame,
				 hooked.calls[0].frame + 8 * (uint64_t)last.has_popped);
		assert_true(!flags || tracing->count > traces[0][argument].count);
		check_rows(&job, &traces[0][argument], tracing);
	}
	patch_job_free(&job);
	vec_free(&sites);
	vec_free(&body.steps);
	return reason;
}

#define assert_patches(function, padding) \
	assert_string_equal(compare(SAMPLE(function, padding), TRAP_FLAG) ?: "", "")
#define assert_refuses(function, padding, reason) \
	assert_string_equal(compare(SAMPLE(function, padding), 0) ?: "", reason)
/* Twelve bytes that can make room for an island. */
#define ROOM "lea 1(%%rax), %%rax; lea 2(%%rax), %%rax; lea 3(%%rax), %%rax;"

TEST(a_window_holds_one_site_or_several)
{
	assert_patches("ret", 4);
	assert_patches(ROOM "ret", 0);
	assert_patches("jc 1f; ret; 1: inc %%eax; ret", 7);
	assert_patches("mov %%rdi, -8(%%rsp); 1: adc -8(%%rsp), %%rax; ret", 0);
	assert_patches("pop %%rdx; notrack jmp *%%rdx", 1);
}

TEST(what_is_relative_is_moved_with_care)
{
	assert_patches("add" DATUM ", %%rax; ret", 0);
	assert_patches("imul $3," DATUM ", %%rax; ret", 0);
	assert_patches("jz" CALLEE "ret", 2);
	assert_patches("jrcxz" CALLEE "ret", 2);
	assert_patches("jrcxz 2f; 1: add %%ecx, %%eax; loop 1b; 2: ret", 16);
	assert_patches("inc %%eax; jmp" CALLEE, 1);
}

TEST(a_short_jump_goes_by_an_island)
{
	assert_patches("mov $39, %%al; syscall; xor %%eax, %%eax; ret", 12);
	assert_patches(ROOM "push %%rbx; call" CALLEE "pop %%rbx; ret", 0);
}

TEST(a_call_keeps_its_return_address)
{
	assert_patches("push %%rbx; call" CALLEE "pop %%rbx; ret", 3);
	assert_patches("call" CALLEE "ret", 4);
	assert_patches("endbr64; push %%rbx; call" CALLEE "pop %%rbx; ret", 3);
	assert_patches("sub $8, %%rsp; call *%%rsi; pop %%rdx; ret", 3);
}

TEST(a_target_in_the_way_is_bypassed)
{
	assert_patches(ROOM ROOM "cmp $5, %%edi; jc 1f; inc %%eax; 1: ret", 0);
	assert_patches(
		"%{disp32%} jz 1f; push %%rax; %{disp32%} jc 2f; not %%eax; 2: pop %%rdx; 1: ret",
		0);
	assert_patches("nop; 1: add %%edi, %%eax; dec %%edi; jg 1b;" ROOM "ret", 0);
	assert_patches(ROOM "jz 1f; call" CALLEE "ret; 1:" ROOM "ret", 0);
}

TEST(a_loop_to_the_entry_is_no_call)
{
	assert_patches("1: add %%edi, %%eax; dec %%edi; jg 1b; ret", 0);
	assert_patches("1:" ROOM ROOM "dec %%edi; jg 1b; ret", 16);
	assert_patches("endbr64; 1:" ROOM "dec %%edi; %{disp32%} jg 1b; ret", 4);
	assert_memory_equal(code + START, "\xf3\x0f\x1e\xfa", 4);
}

TEST(a_loop_stays_in_its_place_if_there_is_other_room)
{
	assert_patches(ROOM ROOM "1: dec %%edi; jg 1b; inc %%eax; ret", 0);
	assert_memory_equal(code + START + 24, "\xff\xcf\x7f\xfc", 4);
}

TEST(what_cannot_be_patched_says_why)
{
	assert_refuses("ret", 0, "there is no room for a jump at its entry");
	assert_refuses("syscall; ret", 16, "its first instruction cannot be moved");
	assert_refuses("xbegin 1f; 1: ret", 16, "its first instruction cannot be moved");
	assert_refuses("push %%rsi; call *0x100(%%rsp); ret", 4,
		       "there is no room for a jump at its entry");
	assert_refuses(ROOM "call" CALLEE "ret", 0,
		       "there is no room for a jump at one of its returns");
}

/* Short instructions, and branches that all lead forwards, so that every run ends. */
static struct sample make_up(uint8_t *bytes, unsigned int *seed)
{
	static const char *const choices[] = {
		"\xf5" /* cmc */,
		"\x91" /* xchg %ecx, %eax */,
		"\x11\xc8" /* adc */,
		"\x48\xd1\xd0" /* rcl */,
		"\x6b\xc0\x25" /* imul */,
		"\x48\x8d\x44\x48\x07" /* lea */,
		"\x72\x01" /* jc */,
		"\x7a\x01" /* jp */,
		"\x0f\x83\x01\x01\x01\x01" /* jnc */,
		"\xeb\x01" /* jmp */,
		"\xff\xd6" /* call */,
		"\xc3" /* ret */,
		"\xc3\x0f\x1f\x40\x01" /* ret, nop */,
	};
	const size_t count = 1 + (size_t)rand_r(seed) % 60;
	size_t starts[64] = {0};

	for (size_t i = 0; i <= count; i++) {
		const char *choice =
			i < count ? choices[(size_t)rand_r(seed) % ARRAY_LEN(choices)] : "\xc3";

		starts[i + 1] =
			(size_t)((uint8_t *)stpcpy((char *)bytes + starts[i], choice) - bytes);
	}
	for (size_t i = 0; i < count; i++) {
		const uint8_t opcode = bytes[starts[i]];
		const size_t size = opcode == 0x0f ? 4 : opcode == 0xeb || opcode >> 4 == 7;
		const size_t distance =
			starts[i + 1 + (size_t)rand_r(seed) % MIN(count - i, 16)] - starts[i + 1];

		memcpy(bytes + starts[i + 1] - size, &distance, size);
	}

	const size_t end = starts[count + 1], padding = (size_t)rand_r(seed) % 8;

	memset(bytes + end, 0xcc, padding);
	return (struct sample){bytes, end, end + padding, end + padding};
}

TEST(crowded_functions_run_as_before)
{
	uint8_t bytes[CODE_SIZE];
	unsigned int seed = 1, patched = 0;

	for (int i = 0; i < 3000; i++)
		patched += !compare(make_up(bytes, &seed), 0);
	assert_in_range(patched, 1000, 3000);
}

RUN_TESTS(cmocka_unit_test(a_window_holds_one_site_or_several),
	  cmocka_unit_test(what_is_relative_is_moved_with_care),
	  cmocka_unit_test(a_short_jump_goes_by_an_island),
	  cmocka_unit_test(a_call_keeps_its_return_address),
	  cmocka_unit_test(a_target_in_the_way_is_bypassed),
	  cmocka_unit_test(a_loop_to_the_entry_is_no_call),
	  cmocka_unit_test(a_loop_stays_in_its_place_if_there_is_other_room),
	  cmocka_unit_test(what_cannot_be_patched_says_why),
	  cmocka_unit_test(crowded_functions_run_as_before))

#else

TEST(x86_code_runs_only_on_x86)
{
	skip_because("needs another architecture");
}

RUN_TESTS(cmocka_unit_test(x86_code_runs_only_on_x86))

#endif
