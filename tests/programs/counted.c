/*
 * Functions for stat --function. Each scenario prints the same whether or not they are counted,
 * and its functions take known numbers of page faults.
 */
#include "agent/pmutool.h"
#include "tests/programs/spin.h"
#include "tests/programs/touch.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <sys/auxv.h>
#include <sys/time.h>
#include <ucontext.h>

/* Keeps the call before it from being a tail call. */
#define AND_RETURN __asm__ volatile("")

static long argument(long otherwise)
{
	return scenario_argument ? strtol(scenario_argument, NULL, 10) : otherwise;
}

DISTINCT static void inner(void)
{
	touch(7);
	AND_RETURN;
}

DISTINCT static void outer(void)
{
	touch(3);
	inner();
	inner();
	AND_RETURN;
}

/* As in any real function, its entry and its return are two instructions. */
DISTINCT static void empty(void)
{
	__asm__ volatile("" : : "r"(1L));
}

DISTINCT static void last(void)
{
	touch(9);
	AND_RETURN;
}

static void *call_ten(void *arg)
{
	touch(1);
	for (int i = 0; i < 10; i++) {
		outer();
		empty();
	}
	inner();
	return arg;
}

static void in_threads(void *(*routine)(void *), int count)
{
	pthread_t threads[3];

	for (int i = 0; i < count; i++)
		must(!pthread_create(&threads[i], NULL, routine, NULL));
	for (int i = 0; i < count; i++)
		must(!pthread_join(threads[i], NULL));
}

static void faults(void)
{
	in_threads(call_ten, 3);
}

volatile long watched;

DISTINCT static void write_watched(int times)
{
	while (times--)
		watched++;
}

static void watch(void)
{
	for (int i = 1; i <= 10; i++) {
		write_watched(i);
		watched = 0;
	}
}

static void empties(void)
{
	for (long left = argument(1000); left; left--)
		empty();
}

DISTINCT static void spin_inner(void)
{
	spin(100000);
	AND_RETURN;
}

DISTINCT static void spin_outer(void)
{
	spin(50000);
	spin_inner();
	AND_RETURN;
}

static void spins(void)
{
	for (long left = argument(1000); left; left--)
		spin_outer();
}

DISTINCT static void tail_callee(void)
{
	touch(5);
}

DISTINCT static void tail_caller(void)
{
	touch(2);
	tail_callee();
}

static void (*volatile pointer)(void) = tail_callee;

DISTINCT static void pointer_caller(void)
{
	touch(1);
	pointer();
}

static void tails(void)
{
	touch(1);
	for (int i = 0; i < 4; i++) {
		tail_caller();
		tail_callee();
		pointer_caller();
	}
	last();
}

static bool is_odd(long number);

DISTINCT static bool is_even(long number)
{
	return number ? is_odd(number - 1) : true;
}

DISTINCT static bool is_odd(long number)
{
	return number ? is_even(number - 1) : false;
}

DISTINCT static void recurse(int depth)
{
	touch(1);
	if (depth > 1)
		recurse(depth - 1);
	AND_RETURN;
}

/* Its first instruction is also the head of its loop. */
DISTINCT static long count_down(volatile long *left)
{
	long value;

	do
		value = --*left;
	while (value > 0);
	return value;
}

static void recursion(void)
{
	recurse(300); /* past the deepest region; and the stack is in memory from now on */
	recurse(300);
	printf("%d\n", is_even(1001));
	printf("%ld\n", count_down(&(long){1000}));
	last();
}

static sigjmp_buf landing;

DISTINCT static void jump_inner(void)
{
	touch(2);
	siglongjmp(landing, 1);
}

DISTINCT static void jump_outer(void)
{
	touch(1);
	jump_inner();
	AND_RETURN;
}

/* So that last() is called from below the frames that were left. */
DISTINCT static void from_below(void)
{
	volatile char room[512];

	room[0] = 0;
	last();
	(void)room[0];
}

static void jumps(void)
{
	touch(1);
	if (!sigsetjmp(landing, 0))
		siglongjmp(landing, 1);
	for (volatile int i = 0; i < 5; i++) {
		if (!sigsetjmp(landing, 0))
			jump_outer();
		touch(20);
		from_below();
	}
}

static volatile long handled, looped;

DISTINCT static void in_loop(void)
{
	looped++;
}

DISTINCT static void in_handler(void)
{
	handled++;
}

static void every_100_us(void (*handler)(int), int flags)
{
	must(!sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags},
			NULL));
	must(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL));
}

static void stop_signals(void)
{
	must(signal(SIGALRM, SIG_IGN) != SIG_ERR);
}

static void call_in_handler(int number __attribute__((unused)))
{
	if (handled < 300)
		in_handler();
	else
		stop_signals();
}

/* The signal stack lies above the frames that it interrupts. */
static void signals(void)
{
	char stack[128 << 10];

	must(!sigaltstack(&(stack_t){stack, .ss_size = sizeof(stack)}, NULL));
	every_100_us(call_in_handler, argument(0) ? SA_ONSTACK : 0);
	while (handled < 300)
		in_loop();
	stop_signals();
	must(!sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL));
	fprintf(stderr, "%ld\n", looped);
}

static void jump_from_handler(int number __attribute__((unused)))
{
	if (++handled == 300)
		stop_signals();
	siglongjmp(landing, 1);
}

static void signal_jumps(void)
{
	touch(1);
	if (!sigsetjmp(landing, 1))
		every_100_us(jump_from_handler, 0);
	while (handled < 300)
		in_loop();
	last();
}

/* Where the frames return to, as far as they are this program's; and how many there are. */
DISTINCT static void print_stack(void)
{
	void *frames[32];
	const int count = backtrace(frames, 32);

	for (int i = 0; i < 3; i++)
		printf("%ld ", (long)((char *)frames[i] - (char *)print_stack));
	printf("%ld, %d frames\n",
	       (long)((char *)__builtin_return_address(0) - (char *)print_stack), count);
}

DISTINCT static void stack_tail(void)
{
	print_stack();
}

DISTINCT static void stack_outer(void)
{
	print_stack();
	stack_tail();
	AND_RETURN;
}

static void *outermost;
static volatile long cut_short;

static void walk_stack(int number __attribute__((unused)))
{
	void *frames[64];
	int count = backtrace(frames, 64);
	/* Arm's has no unwind tables, so no program can walk out of it. */
	const bool in_vdso = (uintptr_t)frames[count - 1] - getauxval(AT_SYSINFO_EHDR) < 4096;

	while (count && frames[count - 1] != outermost)
		count--;
	cut_short += !count && !in_vdso;
	if (++handled == 300)
		stop_signals();
}

/* Its first instruction faults. */
DISTINCT static long load(const volatile long *address)
{
	return *address;
}

static void walk_and_jump(int number)
{
	walk_stack(number);
	siglongjmp(landing, 1);
}

DISTINCT static void backtraces(void)
{
	stack_outer();
	outermost = __builtin_return_address(0);
	every_100_us(walk_stack, 0);
	while (handled < 300)
		in_loop();
	must(!sigaction(SIGSEGV, &(struct sigaction){.sa_handler = walk_and_jump}, NULL));
	if (!sigsetjmp(landing, 1))
		load(mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	printf("%ld of %ld cut short\n", cut_short, handled);
}

static void say(void *text)
{
	puts(text);
}

DISTINCT static void wait_for_ever(int *pipe_ends)
{
	pthread_cleanup_push(say, (char[]){"cleaned up"});
	touch(4);
	must(write(pipe_ends[1], "", 1) == 1);
	for (;;)
		pause();
	pthread_cleanup_pop(0);
}

static void at_thread_end(void *arg __attribute__((unused)))
{
	last();
}

static void *wait_in_thread(void *arg)
{
	pthread_key_t key;

	touch(1);
	must(!pthread_key_create(&key, at_thread_end) && !pthread_setspecific(key, arg));
	wait_for_ever(arg);
	return NULL;
}

static pthread_t start_waiting(void)
{
	static int pipe_ends[2];
	pthread_t thread;

	must(!pipe(pipe_ends) && !pthread_create(&thread, NULL, wait_in_thread, pipe_ends));
	must(read(pipe_ends[0], &(char){0}, 1) == 1);
	return thread;
}

static void cancellation(void)
{
	const pthread_t thread = start_waiting();
	void *result = NULL;

	must(!pthread_cancel(thread) && !pthread_join(thread, &result));
	printf("cancelled: %d\n", result == PTHREAD_CANCELED);
}

DISTINCT static void call_exit(void)
{
	touch(100);
	exit(0);
}

static void exits(void)
{
	start_waiting();
	call_exit();
}

DISTINCT static pid_t split(void)
{
	const pid_t pid = fork();

	AND_RETURN;
	return pid;
}

static void forks(void)
{
	const pid_t pid = split();

	empty();
	if (!pid) {
		execl("/proc/self/exe", "counted", "empties", "5", NULL);
		_exit(99);
	}
	print_status_of(pid);
}

static ucontext_t main_context, other_context;

DISTINCT static void yield(void)
{
	must(!swapcontext(&other_context, &main_context));
}

static void coroutine(void)
{
	for (;;)
		yield();
}

DISTINCT static void resume(void)
{
	must(!swapcontext(&main_context, &other_context));
}

static void coroutines(void)
{
	static char stack[256 << 10];

	touch(1);
	must(!getcontext(&other_context));
	other_context.uc_stack = (stack_t){stack, .ss_size = sizeof(stack)};
	makecontext(&other_context, coroutine, 0);
	for (int i = 0; i < 5; i++)
		resume();
	last();
}

/* Every order of seven functions is a path of its own. */
static void permute(unsigned int used);

#define STEP(n) \
	DISTINCT static void step_##n(unsigned int used) \
	{ \
		permute(used | 1 << (n)); \
		AND_RETURN; \
	}
STEP(0)
STEP(1)
STEP(2)
STEP(3)
STEP(4)
STEP(5)
STEP(6)

DISTINCT static void permute(unsigned int used)
{
	static void (*const steps[])(unsigned int) = {step_0, step_1, step_2, step_3,
						      step_4, step_5, step_6};

	for (unsigned int i = 0; i < 7; i++) {
		if (!(used >> i & 1))
			steps[i](used);
	}
}

static void paths(void)
{
	permute(0);
}

static void load_and_call(void)
{
	void *library = dlopen("libcounted.so", RTLD_NOW);

	must(library);

	int (*function)(int) = (__typeof__(function))dlsym(library, "plugin_work");

	must(function(1) + function(2) == 9 && !dlclose(library));
}

static void late(void)
{
	for (long left = argument(3); left; left--)
		load_and_call();
}

static void launcher_killed(void)
{
	empty();
	signal_launcher(SIGKILL);
	empties();
	late();
	puts("ran on");
}

DISTINCT static void begin_phase(void)
{
	pmutool_region_begin("phase");
	AND_RETURN;
}

DISTINCT static void end_phase(void)
{
	pmutool_region_end("phase");
	AND_RETURN;
}

DISTINCT static void marking(void)
{
	pmutool_region_begin("within");
	inner();
	pmutool_region_end("within");
	pmutool_pause();
	touch(50);
	pmutool_resume();
	AND_RETURN;
}

static void marks(void)
{
	touch(1);
	pmutool_region_begin("around");
	marking();
	pmutool_region_end("around");
	begin_phase();
	last();
	end_phase();
}

RUN_SCENARIOS(SCENARIO(faults), SCENARIO(watch), SCENARIO(empties), SCENARIO(spins),
	      SCENARIO(tails), SCENARIO(recursion), SCENARIO(jumps), SCENARIO(signals),
	      SCENARIO(signal_jumps), SCENARIO(backtraces), SCENARIO(cancellation), SCENARIO(exits),
	      SCENARIO(forks), SCENARIO(coroutines), SCENARIO(paths), SCENARIO(late),
	      SCENARIO(launcher_killed), SCENARIO(marks))
