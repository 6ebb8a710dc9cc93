/* Scenarios of processes and threads. */
#include "tests/programs/scenario.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <threads.h>

/* An older libc has none of these for the agent to stand in front of, so their nearest kin do. */
#if !__GLIBC_PREREQ(2, 34)
#define _Fork fork
#define execveat(folder, name, argv, envp, flags) execve(SELF, argv, envp)
#define closefrom(first) \
	for (int each = first; each < 4096; each++) \
	close(each)
#endif

#define SELF "/proc/self/exe"

static char *const child_argv[] = {(char *)"family", (char *)"child", NULL};

static void print_descriptors(void)
{
	for (int fd = 0; fd < 64; fd++) {
		if (fcntl(fd, F_GETFD) >= 0)
			printf("%d ", fd);
	}
	puts("are open");
}

static void print_inheritance(void)
{
	sigset_t mask;

	for (char **entry = environ; *entry; entry++) {
		if (strstr(*entry, "PRELOAD") || strstr(*entry, "PMUTOOL"))
			puts(*entry);
	}
	print_descriptors();
	sigprocmask(SIG_BLOCK, NULL, &mask);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;

		if (sigaction(number, NULL, &action) == 0 &&
		    (action.sa_handler != SIG_DFL || sigismember(&mask, number)))
			printf("%d:%d%d ", number, action.sa_handler == SIG_IGN,
			       sigismember(&mask, number));
	}
	puts("are set");
}

static void child(void)
{
	print_inheritance();
	work(in_child);
	exit(7);
}

static void exec_by(const char *way)
{
	char *bare[] = {NULL, NULL};

	must(asprintf(&bare[0], "BURN=%f", burn_time()) > 0);
	if (strcmp(way, "execv") == 0)
		execv(SELF, child_argv);
	if (strcmp(way, "execve") == 0)
		execve(SELF, child_argv, bare);
	if (strcmp(way, "execvp") == 0)
		execvp("family", child_argv);
	if (strcmp(way, "execvpe") == 0)
		execvpe("family", child_argv, bare);
	if (strcmp(way, "execl") == 0)
		execl(SELF, "family", "child", NULL);
	if (strcmp(way, "execle") == 0)
		execle(SELF, "family", "child", NULL, bare);
	if (strcmp(way, "execlp") == 0)
		execlp("family", "family", "child", NULL);
	if (strcmp(way, "fexecve") == 0)
		fexecve(open(SELF, O_RDONLY | O_CLOEXEC), child_argv, environ);
	if (strcmp(way, "execveat") == 0)
		execveat(open("/proc/self", O_PATH | O_CLOEXEC), "exe", child_argv, environ, 0);
	must(false);
}

static void start_by(const char *way)
{
	char line[256];
	pid_t pid = 0;

	if (strcmp(way, "system") == 0) {
		printf("status 0x%x\n", system("echo \"$0\" 'it'\\''s'; family child"));
		return;
	}
	if (strcmp(way, "popen") == 0) {
		FILE *pipe = popen("family child", "r");

		if (!pipe)
			abort();
		while (fgets(line, sizeof(line), pipe))
			printf("> %s", line);
		printf("status 0x%x\n", pclose(pipe));
		return;
	}
	if (strcmp(way, "posix_spawn") == 0) {
		must(posix_spawn(&pid, SELF, NULL, NULL, child_argv, environ) == 0);
	} else if (strcmp(way, "posix_spawnp") == 0) {
		must(posix_spawnp(&pid, "family", NULL, NULL, child_argv, environ) == 0);
	} else if (strcmp(way, "fork") == 0 || strcmp(way, "_Fork") == 0) {
		if (!(pid = *way == '_' ? _Fork() : fork()))
			child();
	} else if (strcmp(way, "clone") == 0) {
		if (!(pid = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)))
			exec_by("execv");
	} else if (strcmp(way, "vfork") == 0) {
		/* NOLINTBEGIN(clang-analyzer-*fork): shells and Python do all this after vfork. */
		if (!(pid = vfork())) {
			signal(SIGURG, SIG_DFL);
			sigprocmask(SIG_SETMASK, &(sigset_t){0}, NULL);
			execv(SELF, child_argv);
			_exit(99);
		}
		/* NOLINTEND(clang-analyzer-*fork) */
	} else {
		exec_by(way);
	}
	print_status_of(pid);
}

/* start WAY */
static void start(void)
{
	sigset_t some;

	sigemptyset(&some);
	sigaddset(&some, SIGILL);
	sigaddset(&some, SIGPROF);
	sigprocmask(SIG_BLOCK, &some, NULL);
	if (strncmp(scenario_argument, "exec", 4) == 0 || strstr(scenario_argument, "fork"))
		signal(SIGURG, SIG_IGN);
	work(in_parent);
	start_by(scenario_argument);
	print_inheritance();
	work(afterwards);
}

static void failed_exec(void)
{
	pid_t pid;

	work(in_parent);
	must(close(creat("not-a-program", 0755)) == 0);
	must(execv("./not-a-program", child_argv) < 0 && errno == ENOEXEC);
	must(execv("./missing", child_argv) < 0 && errno == ENOENT);
	must(execvp("missing-everywhere", child_argv) < 0 && errno == ENOENT);
	must(posix_spawn(&pid, "./missing", NULL, NULL, child_argv, environ) == ENOENT);
	must(system(NULL) != 0);
	print_inheritance();
	work(afterwards);
}

/* The new program must not meet its timer or handler. */
static void raw_exec(void)
{
	work(in_parent);
	syscall(SYS_execve, SELF, child_argv, environ);
}

static void big_fork(void)
{
	const size_t size = (size_t)300 << 20;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(memory != MAP_FAILED);
	for (size_t at = 0; at < size; at += (size_t)getpagesize())
		memory[at] = 1;
	start_by("fork");
	work(in_parent);
}

/* end exit|segv|kill|ill */
static void end(void)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){0});
	work(in_parent);
	if (strcmp(scenario_argument, "segv") == 0)
		*(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 0;
	if (strcmp(scenario_argument, "exit") == 0)
		_exit(3);
	raise(*scenario_argument == 'k' ? SIGKILL : SIGILL);
}

static void *posix_thread(void *arg)
{
	pthread_setname_np(pthread_self(), "worker");
	work(in_child);
	return arg;
}

static int c11_thread(void *arg __attribute__((unused)))
{
	work(afterwards);
	return -5;
}

static void threads(void)
{
	pthread_t posix;
	thrd_t c11;
	void *pointer;
	int number;

	must(pthread_create(&posix, NULL, posix_thread, &c11) == 0);
	must(thrd_create(&c11, c11_thread, NULL) == thrd_success);
	work(in_parent);
	must(pthread_join(posix, &pointer) == 0 && pointer == &c11);
	must(thrd_join(c11, &number) == thrd_success && number == -5);
}

static void main_leaves_first(void)
{
	pthread_t thread;

	must(pthread_create(&thread, NULL, posix_thread, NULL) == 0);
	pthread_exit(NULL);
}

static void close_all(void)
{
	pthread_t thread;

	closefrom(0);

	const int fd = open("victim", O_RDWR | O_CREAT | O_TRUNC, 0644);

	work(afterwards);
	must(pthread_create(&thread, NULL, posix_thread, NULL) == 0);
	must(pthread_join(thread, NULL) == 0);
	must(fd == 0 && lseek(fd, 0, SEEK_END) == 0 && dup(fd) == 1);
}

static void *short_thread(void *arg)
{
	in_child(2000);
	return arg;
}

static int count_lines(const char *path)
{
	FILE *file = fopen(path, "r");
	int count = 0;

	for (int c; file && (c = getc(file)) != EOF;)
		count += c == '\n';
	if (file)
		fclose(file);
	return count;
}

/* many_threads COUNT: whatever a thread held must be freed. */
static void many_threads(void)
{
	int mappings = 0, timers = 0;

	for (long i = strtol(scenario_argument, NULL, 10); i--;) {
		pthread_t thread;

		must(pthread_create(&thread, NULL, short_thread, NULL) == 0);
		must(pthread_join(thread, NULL) == 0);
		if (!mappings) {
			mappings = count_lines("/proc/self/maps");
			timers = count_lines("/proc/self/timers");
		}
	}
	must(count_lines("/proc/self/maps") <= mappings + 2);
	must(count_lines("/proc/self/timers") == timers);
	work(afterwards);
}

/* The child waits until the file "go" appears, and then writes "survived". */
static void daemonise(void)
{
	work(in_parent);

	int ready[2];
	char byte;

	must(pipe(ready) == 0);
	if (fork()) {
		close(ready[1]);
		must(read(ready[0], &byte, 1) == 0);
		return;
	}
	closefrom(0);
	for (int waited = 0; access("go", F_OK) && waited < 3000; waited++)
		usleep(10000);
	must(creat("survived.tmp", 0644) == 0 && dup(0) == 1 && dup(0) == 2);
	work(in_child);
	threads();
	start_by("fork");
	start_by("system");
	start_by("posix_spawn");
	must(rename("survived.tmp", "survived") == 0);
}

/* As above, but the launcher is killed first. */
static void orphan(void)
{
	signal_launcher(SIGKILL);
	daemonise();
}

static void *exec_child(void *unused)
{
	execv(SELF, child_argv);
	return unused;
}

static void thread_execs(void)
{
	pthread_t thread;

	must(pthread_create(&thread, NULL, exec_child, NULL) == 0);
	pthread_join(thread, NULL);
}

static void drop_privileges(void)
{
	must(setgid(65534) == 0 && setuid(65534) == 0);
	threads();
	execlp("echo", "echo", "dropped", NULL);
}

static void change_root(void)
{
	must(chroot(".") == 0);
	threads();
	start_by("fork");
}

RUN_SCENARIOS(SCENARIO(child), SCENARIO(start), SCENARIO(failed_exec), SCENARIO(raw_exec),
	      SCENARIO(thread_execs), SCENARIO(big_fork), SCENARIO(end), SCENARIO(threads),
	      SCENARIO(main_leaves_first), SCENARIO(close_all), SCENARIO(many_threads),
	      SCENARIO(daemonise), SCENARIO(orphan), SCENARIO(drop_privileges),
	      SCENARIO(change_root))
