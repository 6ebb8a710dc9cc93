/* Scenarios that only EBB has. */
#include "tests/programs/scenario.h"

#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

struct registers {
	uint64_t gprs[32]; /* r1, r13 and r31 are not compared */
	uint64_t lr, ctr, xer, cr, fpscr, padding;
	uint32_t vscr[4];
	uint64_t vsrs[64][2];
	uint64_t zone[64]; /* the 512 bytes below r1 */
};

/* Loads every register from `in`, counts r31 down from `steps`, and stores them all to `out`. */
void hold(const struct registers *in, struct registers *out, unsigned long steps);

/* The loop's only state is r31, and cr7, which it leaves as it was given: "equal". */
__asm__(".macro gprs op, at, base\n"
	" .irp n,0,2,3,4,5,6,7,8,9,10,11,12,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"
	"  \\op \\n,\\at+8*\\n(\\base)\n"
	" .endr\n"
	".endm\n"
	".macro vsrs op, at, base\n"
	" .irp n,0,8,16,24,32,40,48,56\n .irp m,0,1,2,3,4,5,6,7\n"
	"  li 3,\\at+16*(\\n+\\m)\n \\op \\n+\\m,\\base,3\n"
	" .endr\n .endr\n"
	".endm\n"
	".macro copy from, source, to, target\n"
	" .irp n,0,8,16,24,32,40,48,56\n .irp m,0,1,2,3,4,5,6,7\n"
	"  ld 3,\\from+8*(\\n+\\m)(\\source)\n std 3,\\to+8*(\\n+\\m)(\\target)\n"
	" .endr\n .endr\n"
	".endm\n"
	".text\n .globl hold\n .type hold,@function\n"
	"hold: stdu 1,-1440(1)\n"
	" gprs std,32,1\n std 31,280(1)\n mflr 0\n std 0,288(1)\n mfcr 0\n std 0,296(1)\n"
	" mr 31,3\n vsrs stxvd2x,320,1\n"
	" copy 1344,31,-512,1\n"
	" ld 3,256(31)\n mtlr 3\n ld 3,264(31)\n mtctr 3\n ld 3,272(31)\n mtxer 3\n"
	" ld 3,280(31)\n mtcr 3\n lfd 0,288(31)\n mtfsf 0xff,0\n li 3,304\n lvx 0,31,3\n mtvscr 0\n"
	" vsrs lxvd2x,320,31\n gprs ld,0,31\n ld 31,32+8*5(1)\n"
	"1: addi 31,31,-1\n cmpdi 7,31,0\n bne 7,1b\n"
	" ld 31,32+8*4(1)\n gprs std,0,31\n vsrs stxvd2x,320,31\n"
	" mflr 3\n std 3,256(31)\n mfctr 3\n std 3,264(31)\n mfxer 3\n std 3,272(31)\n"
	" mfcr 3\n std 3,280(31)\n mffs 0\n stfd 0,288(31)\n mfvscr 0\n li 3,304\n stvx 0,31,3\n"
	" copy -512,1,1344,31\n"
	" xxlxor 0,0,0\n mtfsf 0xff,0\n vsrs lxvd2x,320,1\n"
	" ld 0,288(1)\n mtlr 0\n ld 0,296(1)\n mtcr 0\n gprs ld,32,1\n ld 31,280(1)\n"
	" addi 1,1,1440\n blr\n"
	" .size hold,.-hold\n");

/* registers ROUNDS: each round holds other values for three million instructions. */
static void registers(void)
{
	static _Alignas(16) struct registers in, out;

	for (long round = strtol(scenario_argument, NULL, 10); round--;) {
		for (size_t i = 0; i < sizeof(in); i++)
			((unsigned char *)&in)[i] = (unsigned char)(random() >> 8);
		in.gprs[1] = in.gprs[13] = in.gprs[31] = in.padding = 0;
		in.xer &= 0x6000007f;
		in.cr = (in.cr & 0xfffffff0) | 2;
		in.fpscr &= 0x1f003;
		in.vscr[0] &= 0x10001;
		in.vscr[1] = in.vscr[2] = in.vscr[3] = 0;
		errno = EDOM;
		hold(&in, &out, 1000000);
		must(errno == EDOM);
		for (size_t at = 0; at < sizeof(in); at += 8) {
			if (memcmp((char *)&in + at, (char *)&out + at, 8) != 0)
				printf("changed: offset %zu\n", at);
		}
	}
	puts("held");
}

/* The back chain leads nowhere, to itself, and downwards. */
static void bad_chain(void)
{
	uint64_t *volatile frame = __builtin_frame_address(0);
	const uint64_t good = *frame;
	const uint64_t bad[] = {0x7fffffffffff0, (uint64_t)frame, 16, good + 4, -UINT64_C(16)};

	for (size_t i = 0; i < sizeof(bad) / sizeof(bad[0]); i++) {
		*(volatile uint64_t *)frame = bad[i];
		work(in_parent);
	}
	*(volatile uint64_t *)frame = good;
}

static void move_to_first_cpu(void)
{
	must(sched_setaffinity(0, sizeof(cpu_set_t), &(cpu_set_t){{1}}) == 0);
}

/* A pinned event for the whole CPU goes before any task's. */
static int take_pmu(void)
{
	struct perf_event_attr attr = {.size = sizeof(attr), .pinned = 1};
	const long fd = syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);

	must(fd >= 0);
	return (int)fd;
}

/* Another process takes the PMU that many times, a little more than a watchdog's tick apart. */
static pid_t start_rival(int times)
{
	move_to_first_cpu();

	const pid_t rival = fork();

	if (rival)
		return rival;
	while (times--) {
		usleep(11003);

		const int fd = take_pmu();

		usleep(300);
		close(fd);
	}
	_exit(0);
}

static void evicted(void)
{
	const pid_t rival = start_rival(6);
	sigset_t all;

	sigfillset(&all);
	signal(SIGILL, SIG_DFL);
	sigprocmask(SIG_BLOCK, &all, NULL);
	while (waitpid(rival, NULL, WNOHANG) == 0)
		in_parent(100000);
	burn(afterwards, 0.015 + burn_time());
}

static void *doze(void *arg)
{
	pause();
	return arg;
}

/* Here it is glibc that blocks every signal. */
static void evicted_in_kill(void)
{
	const pid_t rival = start_rival(30);
	pthread_t thread;

	must(pthread_create(&thread, NULL, doze, NULL) == 0);
	while (waitpid(rival, NULL, WNOHANG) == 0) {
		for (int i = 0; i < 100; i++)
			must(pthread_kill(thread, SIGWINCH) == 0);
	}
	burn(afterwards, 0.025 + burn_time());
}

static void *leave(void *arg)
{
	return arg;
}

int old_pthread_kill(pthread_t thread, int number);
__asm__(".symver old_pthread_kill, pthread_kill@GLIBC_2.17");

/* Programs built before glibc 2.34 wait for a thread in this way. */
static void kill_versions(void)
{
	pthread_t thread;

	must(pthread_create(&thread, NULL, leave, NULL) == 0);
	for (int i = 0; i < 1000 && old_pthread_kill(thread, 0) == 0; i++)
		usleep(1000);
	printf("old %d, new %d\n", old_pthread_kill(thread, 0), pthread_kill(thread, 0));
}

/* holds_pmu COMMAND */
static void holds_pmu(void)
{
	move_to_first_cpu();
	take_pmu();
	exit(WEXITSTATUS(system(scenario_argument)));
}

/* What an escape from the handler leaves behind: branches off. */
static void branches_off(void)
{
	__asm__ volatile("mtspr 806,%0" : : "r"(0L));
	burn(afterwards, 0.025 + burn_time());
}

static void forbid(unsigned int number, bool by_prctl)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
	const struct sock_fprog filter = {4, rules};

	must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	must((by_prctl ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)
		       : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter)) == 0);
}

/* As a sandbox does once it has started, in both of the ways. */
static void forbids_events(void)
{
	const pid_t child = fork();
	int status;

	forbid(SYS_perf_event_open, child);
	burn(in_parent, 0.025);
	work(afterwards);
	must(!child || (waitpid(child, &status, 0) == child && !status));
}

/* A container has a filter of its own, so the sandbox's is the second. */
static void contained(void)
{
	forbid(SYS_reboot, true);
	must(execl("/proc/self/exe", "ebb_traps", "forbids_events", NULL) == 0);
}

/* It leaves one descriptor free, and must find that it is still free. */
static void one_descriptor(void)
{
	const int lowest = dup(1);

	close(lowest);
	must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)lowest + 1, (rlim_t)lowest + 1}) ==
	     0);
	burn(in_parent, 0.025);
	work(afterwards);
	must(dup(1) == lowest);
}

/* As an allocator or an MPI library does. */
static pthread_mutex_t unmapping = PTHREAD_MUTEX_INITIALIZER;

int munmap(void *addr, size_t len)
{
	pthread_mutex_lock(&unmapping);

	const long result = syscall(SYS_munmap, addr, len);

	pthread_mutex_unlock(&unmapping);
	return (int)result;
}

static void own_munmap(void)
{
	struct sigevent end = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
	timer_t timer;

	/* A deadlock in the agent's handler would block any other signal. */
	must(timer_create(CLOCK_MONOTONIC, &end, &timer) == 0 &&
	     timer_settime(timer, 0, &(struct itimerspec){.it_value = {2}}, NULL) == 0);
	pthread_mutex_lock(&unmapping);
	burn(in_parent, 0.025);
	pthread_mutex_unlock(&unmapping);
}

static bool has_worked;

/* It forks as soon as it sees a descriptor of the agent's. The child outlasts the work. */
static void *fork_at_a_turn(void *child)
{
	const int lowest = dup(1);

	close(lowest);
	must(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}) == 0);
	while (!__atomic_load_n(&has_worked, __ATOMIC_RELAXED) && fcntl(lowest, F_GETFD) < 0)
		usleep(40);
	if (!(*(pid_t *)child = fork()))
		_exit(pause());
	return NULL;
}

static void forks_in_turn(void)
{
	pthread_t thread;
	pid_t child;

	must(pthread_create(&thread, NULL, fork_at_a_turn, &child) == 0);
	burn(in_parent, 0.15);
	__atomic_store_n(&has_worked, true, __ATOMIC_RELAXED);
	must(pthread_join(thread, NULL) == 0 && kill(child, SIGKILL) == 0 && wait(NULL) == child);
}

RUN_SCENARIOS(SCENARIO(own_munmap), SCENARIO(forks_in_turn), SCENARIO(registers),
	      SCENARIO(bad_chain), SCENARIO(evicted), SCENARIO(evicted_in_kill),
	      SCENARIO(kill_versions), SCENARIO(holds_pmu), SCENARIO(branches_off),
	      SCENARIO(forbids_events), SCENARIO(contained), SCENARIO(one_descriptor))
