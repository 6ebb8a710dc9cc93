/* Known work in regions, and every way of getting regions wrong. */
#include "tests/programs/scenario.h"

#include "agent/pmutool.h"
#include "tests/programs/spin.h"
#include "tests/programs/touch.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>

#define begin pmutool_region_begin
#define end pmutool_region_end

enum {
	THREADS = 3,
};

static unsigned long number(unsigned long usual)
{
	return scenario_argument ? strtoul(scenario_argument, NULL, 10) : usual;
}

static void region(const char *name, int pages)
{
	begin(name);
	touch(pages);
	end(name);
}

static void on_threads(void *(*run)(void *))
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		must(pthread_create(&threads[i], NULL, run, NULL) == 0);
	for (int i = 0; i < THREADS; i++)
		must(pthread_join(threads[i], NULL) == 0);
}

static void *fault_steps(void *unused)
{
	touch(1);
	usleep(1);
	for (int i = 0; i < 10; i++) {
		begin("step");
		touch(5);
		region("solve", 20);
		usleep(100);
		region("a name of more than eight bytes", 3);
		end("step");
	}
	region("solve", 7);
	return unused;
}

static void faults(void)
{
	on_threads(fault_steps);
}

static void *spin_steps(void *unused)
{
	for (int i = 0; i < 4; i++) {
		begin("step");
		spin(number(20000000));
		begin("solve");
		spin(number(20000000));
		sched_yield();
		spin(number(20000000));
		end("solve");
		end("step");
		usleep(100);
	}
	return unused;
}

static void spins(void)
{
	on_threads(spin_steps);
}

static void one_spin(void)
{
	begin("outer");
	begin("long");
	spin(number(20000000));
	end("long");
	end("outer");
}

static void pairs(void)
{
	const unsigned long count = number(1000);

	begin("all");
	for (unsigned long i = 0; i < count; i++) {
		begin("pair");
		end("pair");
	}
	end("all");
}

static void recurse(int depth)
{
	begin("r");
	touch(1);
	if (depth > 1)
		recurse(depth - 1);
	end("r");
}

static void recursive(void)
{
	recurse((int)number(3));
	region("after", 9);
}

/* One buffer holds every name. */
static void many(void)
{
	char name[32];

	for (unsigned long i = 0; i < 2 * number(3); i++) {
		snprintf(name, sizeof(name), "n%lu", i % number(3));
		region(name, 1);
	}
}

static int count_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	int lines = 0;

	must(maps);
	for (int byte; (byte = getc(maps)) != EOF;)
		lines += byte == '\n';
	fclose(maps);
	return lines;
}

/* Prints how many mappings the regions have added. */
static void mappings(void)
{
	const int before = count_mappings();

	many();
	printf("%d\n", count_mappings() - before);
}

static void named(void)
{
	region(scenario_argument, 4);
	region("after", 9);
}

/* Paths that would be the same if their names were only joined. */
static void slashes(void)
{
	static const char *const pairs[][2] = {
		{"io", "read"}, {"io\\", "read"}, {"io/", "read"}, {"io", "/read"}};

	for (int i = 0; i < 4; i++) {
		begin(pairs[i][0]);
		region(pairs[i][1], i + 1);
		end(pairs[i][0]);
	}
	region("io/read", 5);
}

static void forks(void)
{
	begin("parent");

	const pid_t child = fork();

	if (!child) {
		region("warm", 1);
		region("child", 11);
		end("parent");
		_exit(0);
	}
	must(waitpid(child, NULL, 0) == child);
	end("parent");
}

static void execs(void)
{
	region("before", 6);
	execl("/dev/null", "null", NULL);
	region("before", 6);
	execl("/proc/self/exe", "regions", "named", "later", NULL);
}

static void paused(void)
{
	begin("outer");
	touch(10);
	pmutool_pause();
	touch(5000);
	region("inside", 50);
	pmutool_resume();
	touch(10);
	end("outer");
}

static void crash(void)
{
	region("done", 8);
	begin("open");
	region("inner", 2);
	raise(SIGKILL);
}

static void unbegun(void)
{
	for (int i = 0; i < 3; i++)
		end("stray");
	region("after", 9);
}

static void mismatch(void)
{
	begin("outer");
	for (int i = 0; i < 300; i++) {
		begin("solve");
		end("slove");
	}
	end("outer");
	region("after", 9);
}

static void jumps(void)
{
	static jmp_buf back;

	begin("outer");
	if (!setjmp(back)) {
		begin("left");
		longjmp(back, 1);
	}
	end("outer");
	region("after", 9);
}

/* The number of a counter's descriptor comes to mean the program's own pipe. */
static void closes(void)
{
	struct rlimit limit;
	int pipe_ends[2];
	char byte;

	begin("across");
	touch(1);
	must(getrlimit(RLIMIT_NOFILE, &limit) == 0);
	limit.rlim_cur = limit.rlim_max;
	must(setrlimit(RLIMIT_NOFILE, &limit) == 0 && pipe2(pipe_ends, O_NONBLOCK) == 0);
	for (int fd = pipe_ends[1] + 1; fd < 20000; fd++) {
		if (fcntl(fd, F_GETFD) >= 0)
			must(dup2(pipe_ends[0], fd) == fd);
	}
	must(write(pipe_ends[1], "x", 1) == 1);
	end("across");
	must(read(pipe_ends[0], &byte, 1) == 1);
	region("after", 9);
}

static void descriptors(void)
{
	int count = 0;

	region("first", 1);
	while (open("/dev/null", O_RDONLY) >= 0)
		count++;
	printf("%d\n", count);
}

static volatile sig_atomic_t handled;

static void in_handler(int number __attribute__((unused)))
{
	begin("handler");
	handled++;
	end("handler");
}

/* Prints how many pairs it made, and how many its signal handler did. */
static void interrupted(void)
{
	unsigned long count = 0;

	signal(SIGALRM, in_handler);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
	for (; handled < 500; count++)
		region("pair", 0);
	signal(SIGALRM, SIG_IGN);
	printf("%lu %d\n", count, (int)handled);
}

static void on_alarm(void (*handler)(int))
{
	must(!sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler}, NULL));
}

static void touch_in_handler(int number __attribute__((unused)))
{
	region("handler", 1);
}

/* Most of the signals come while the agent is making the record of a new path. */
static void busy_handler(void)
{
	on_alarm(touch_in_handler);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
	for (int i = 0; i < 1500; i++) {
		char name[32];

		snprintf(name, sizeof(name), "n%d", i);
		region(name, 0);
	}
	signal(SIGALRM, SIG_IGN);
}

static sigjmp_buf out_of_handler;

static void jump_back(int number __attribute__((unused)))
{
	siglongjmp(out_of_handler, 1);
}

/* A time limit cuts short whatever it finds, the agent's own work included. */
static void timeouts(void)
{
	static volatile int names;

	on_alarm(jump_back);
	for (volatile int i = 0; i < 20; i++) {
		begin("limited");
		if (!sigsetjmp(out_of_handler, true)) {
			setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 100}}, NULL);
			for (char name[32];;) {
				snprintf(name, sizeof(name), "n%d", names++ % 3000);
				region(name, 0);
			}
		}
		end("limited");
	}
	region("after", 9);
}

/* After each jump, the program cannot know whether it is paused, and so resumes. */
static void pause_timeouts(void)
{
	on_alarm(jump_back);
	for (volatile int i = 0; i < 100; i++) {
		if (!sigsetjmp(out_of_handler, true)) {
			setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 100}}, NULL);
			for (;;) {
				pmutool_pause();
				pmutool_resume();
			}
		}
		pmutool_resume();
	}
	region("warm", 1);
	region("after", 9);
}

static volatile sig_atomic_t is_child;

static void fork_and_return(int number __attribute__((unused)))
{
	const pid_t pid = fork();
	int status = -1;

	is_child = !pid;
	must(!pid || (waitpid(pid, &status, 0) == pid && !status));
	handled++;
}

/* Each child goes on with the begin or the end that the signal interrupted. */
static void fork_in_handler(void)
{
	on_alarm(fork_and_return);
	begin("outer");
	for (int seen = -1; handled < 30 && !is_child; region("pair", 0)) {
		if (seen != handled) {
			seen = handled;
			setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 200}}, NULL);
		}
	}
	signal(SIGALRM, SIG_IGN);
	end("outer");
	region("warm", 1);
	region("after", 9);
}

static void warm_region(void *name)
{
	region("warm", 1);
	region(name, 5);
}

static void *set_key(void *key)
{
	must(!pthread_setspecific(*(pthread_key_t *)key, "destructor"));
	return NULL;
}

static void on_timer(union sigval done)
{
	warm_region((char[]){"timer"});
	sem_post(done.sival_ptr);
}

static void run_in_libc_thread(void (*notify)(union sigval done))
{
	static sem_t done;
	struct sigevent event = {.sigev_notify = SIGEV_THREAD,
				 .sigev_notify_function = notify,
				 .sigev_value.sival_ptr = &done};
	timer_t timer;

	must(!sem_init(&done, false, 0) && !timer_create(CLOCK_MONOTONIC, &event, &timer));
	must(!timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1}}, NULL));
	must(!TEMP_FAILURE_RETRY(sem_wait(&done)));
}

/* Regions in code that libc calls: as a thread ends, and in a thread of libc's own. */
static void callbacks(void)
{
	pthread_key_t key;
	pthread_t thread;

	must(!pthread_key_create(&key, warm_region));
	must(!pthread_create(&thread, NULL, set_key, &key) && !pthread_join(thread, NULL));
	run_in_libc_thread(on_timer);
}

static void work_unmarked(union sigval done)
{
	for (const clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 20;)
		spin(1000000);
	sem_post(done.sival_ptr);
}

static void *fill_stack(void *arg)
{
	char frame[1 << 20];

	explicit_bzero(frame, sizeof(frame));
	return arg;
}

static void unseen_thread(void)
{
	region("main", 0);
	run_in_libc_thread(work_unmarked);
}

/* Much of the CPU time goes in the threads' exits. */
static void short_threads(void)
{
	pthread_t thread;

	for (unsigned long i = number(200); i; i--)
		must(!pthread_create(&thread, NULL, fill_stack, NULL) &&
		     !pthread_join(thread, NULL));
}

static void sampled(void)
{
	begin("step");
	work(in_parent);
	begin("solve");
	work(in_child);
	end("solve");
	end("step");
	work(afterwards);
}

/* In the middle region, a CPU-wide event takes the whole PMU for a while. It needs one CPU. */
static void evicted(void)
{
	static const char *const names[] = {"before", "during", "after"};
	struct perf_event_attr rival = {.size = sizeof(rival), .pinned = 1, .exclusive = 1};

	begin("all");
	for (int i = 0; i < 3; i++) {
		begin(names[i]);
		spin(40000000);
		if (i == 1) {
			const long fd = syscall(SYS_perf_event_open, &rival, -1, 0, -1, 0);

			must(fd >= 0);
			usleep(1000);
			begin("meanwhile");
			spin(1000000);
			end("meanwhile");
			close((int)fd);
		}
		spin(40000000);
		end(names[i]);
	}
	end("all");
	puts("done");
}

static void *linger(void *barrier)
{
	region("worker", 0);
	spin(40000000);
	pthread_barrier_wait(barrier);
	pause();
	return NULL;
}

/* As under OpenMP, a thread is still alive when the process exits. */
static void lingering(void)
{
	static pthread_barrier_t worked;
	pthread_t thread;

	pthread_barrier_init(&worked, NULL, 2);
	must(pthread_create(&thread, NULL, linger, &worked) == 0);
	pthread_barrier_wait(&worked);
}

static void sampled_slashes(void)
{
	begin("io");
	begin("read");
	work(in_child);
	end("read");
	end("io");
	begin("io/read");
	work(in_parent);
	end("io/read");
}

__attribute__((constructor)) static void warm_up(void)
{
	touch(1);
}

RUN_SCENARIOS(SCENARIO(faults), SCENARIO(spins), SCENARIO(one_spin), SCENARIO(pairs),
	      SCENARIO(recursive), SCENARIO(many), SCENARIO(mappings), SCENARIO(named),
	      SCENARIO(forks), SCENARIO(execs), SCENARIO(paused), SCENARIO(crash),
	      SCENARIO(unbegun), SCENARIO(mismatch), SCENARIO(jumps), SCENARIO(closes),
	      SCENARIO(descriptors), SCENARIO(interrupted), SCENARIO(sampled), SCENARIO(evicted),
	      SCENARIO(lingering), SCENARIO(slashes), SCENARIO(sampled_slashes),
	      SCENARIO(busy_handler), SCENARIO(timeouts), SCENARIO(fork_in_handler),
	      SCENARIO(callbacks), SCENARIO(pause_timeouts), SCENARIO(unseen_thread),
	      SCENARIO(short_threads))
