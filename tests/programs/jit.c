/*
 * Acts as a JIT compiler. It prints the path of each map that it makes, and takes steps in order:
 *
 *   map, dump     start such a file; `counter` is a dump with the CPU's clock
 *   buffered      write files that start from now on only at exit
 *   memory=KIND   take new memory for code: private, shared, memfd or deleted
 *   load=NAME     put a function at the start of that memory; in a dump, it is line 7 of made.src
 *   move          move it to where no code has been, or back to the start
 *   run=MS        run it, which spins
 *   call=MS       have it call native(), which spins
 *   fork=NAME     leave the rest to a child, load that function and wait
 *   brief=MS      have a child run it, and wait
 *   again=N       take all the steps since `mark` N times in all
 *   ready         make a file of that name
 */
#include "arch/counter.h"
#include "tests/programs/burn.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	CODE_SIZE = 256,
	MEMORY_SIZE = 1 << 16,
	BUFFER_SIZE = 1 << 20,
};

typedef void burner(unsigned long steps);

static struct {
	FILE *map, *dump;
	bool buffered, counter;
	char *memory, *code;
	uint64_t index;
	char name[64];
} jit;

BURNER(native)

/* It is copied, so it refers to nothing. */
DISTINCT static void model(unsigned long steps, burner *callee)
{
	if (callee)
		callee(steps);
	for (unsigned long value = 3; steps && !callee; steps--) {
		value *= value;
		__asm__ volatile("" : "+r"(value));
	}
}

static void check(bool worked, const char *what)
{
	if (!worked) {
		perror(what);
		exit(1);
	}
}

static FILE *create(const char *path)
{
	unlink(path);

	FILE *file = fopen(path, "w+x");

	check(file, path);
	return file;
}

static void flush(void)
{
	if (!jit.buffered)
		fflush(NULL);
}

static uint64_t pair(uint32_t first, uint64_t second)
{
	return first | second << 32;
}

static uint64_t now(void)
{
	return jit.counter ? arch_counter() : (uint64_t)(clock_seconds(CLOCK_MONOTONIC) * 1e9);
}

#define PUT(...) fwrite((uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}), 1, jit.dump)

static void start_map(void)
{
	static char buffer[BUFFER_SIZE];
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	jit.map = create(path);
	setvbuf(jit.map, buffer, _IOFBF, sizeof(buffer));
	dprintf(STDOUT_FILENO, "%s\n", path);
}

static void start_dump(bool counter)
{
	static char buffer[BUFFER_SIZE];
	char path[64];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	jit.dump = create(path);
	setvbuf(jit.dump, buffer, _IOFBF, sizeof(buffer));
	jit.counter = counter;
	PUT(pair(0x4a695444, 1), 40, pair(0, (uint64_t)getpid()), now(), counter);
	check(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(jit.dump), 0) != MAP_FAILED,
	      path);
}

static void take_memory(const char *kind)
{
	int flags = strcmp(kind, "private") ? MAP_SHARED : MAP_PRIVATE;
	int fd = -1;

	if (strcmp(kind, "memfd") == 0)
		fd = memfd_create("code", 0);
	else if (strcmp(kind, "deleted") == 0)
		fd = open("code", O_RDWR | O_CREAT, 0600);
	else
		flags |= MAP_ANONYMOUS;
	check(flags & MAP_ANONYMOUS || !ftruncate(fd, MEMORY_SIZE), kind);
	jit.memory = mmap(NULL, MEMORY_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC, flags, fd, 0);
	check(jit.memory != MAP_FAILED, kind);
	if (strcmp(kind, "deleted") == 0)
		unlink("code");
}

static void place(char *code)
{
	jit.code = memcpy(code, (const void *)model, CODE_SIZE);
	__builtin___clear_cache(code, code + CODE_SIZE);
	if (jit.map)
		fprintf(jit.map, "%lx %x %s\n", (unsigned long)code, CODE_SIZE, jit.name);
}

static void load(const char *name)
{
	static const char source[16] = "made.src";

	if (!jit.memory)
		take_memory("private");
	snprintf(jit.name, sizeof(jit.name), "%s", name);
	place(jit.memory);
	jit.index++;

	const uint64_t at = (uintptr_t)jit.code;

	if (jit.dump) {
		PUT(pair(2, 48 + sizeof(source)), now(), at, 1, at, 7);
		fwrite(source, sizeof(source), 1, jit.dump);
		PUT(pair(0, 56 + strlen(name) + 1 + CODE_SIZE), now(),
		    pair((uint32_t)getpid(), (uint64_t)getpid()), at, at, CODE_SIZE, jit.index);
		fwrite(name, strlen(name) + 1, 1, jit.dump);
		fwrite(jit.code, CODE_SIZE, 1, jit.dump);
	}
	flush();
}

static void move(void)
{
	const uint64_t from = (uintptr_t)jit.code;

	place(jit.code == jit.memory ? jit.memory + MEMORY_SIZE / 2 : jit.memory);
	if (jit.dump)
		PUT(pair(1, 64), now(), pair((uint32_t)getpid(), (uint64_t)getpid()),
		    (uintptr_t)jit.code, from, (uintptr_t)jit.code, CODE_SIZE, jit.index);
	flush();
}

DISTINCT static void run(const char *ms, burner *callee)
{
	for (const double end = cpu_seconds() + strtod(ms, NULL) / 1000; cpu_below(end);)
		((__typeof__(model) *)jit.code)(100000, callee);
}

static void hand_over(const char *name)
{
	fflush(NULL);

	const pid_t child = fork();

	check(child >= 0, "fork");
	if (!child) {
		jit.map = jit.dump = NULL;
		return;
	}
	/* A file's time may be a tick early, and that of a fork a tick late. */
	usleep(40000);
	load(name);
	exit(waitpid(child, NULL, 0) != child);
}

static void run_in_child(const char *ms)
{
	const pid_t child = fork();

	if (!child) {
		run(ms, NULL);
		_exit(0);
	}
	check(waitpid(child, NULL, 0) == child, "fork");
}

static bool take_step(const char *step, const char *value)
{
	if (strcmp(step, "map") == 0)
		start_map();
	else if (strcmp(step, "dump") == 0 || strcmp(step, "counter") == 0)
		start_dump(*step == 'c');
	else if (strcmp(step, "buffered") == 0)
		jit.buffered = true;
	else if (strcmp(step, "memory") == 0)
		take_memory(value);
	else if (strcmp(step, "load") == 0)
		load(value);
	else if (strcmp(step, "move") == 0)
		move();
	else if (strcmp(step, "run") == 0 || strcmp(step, "call") == 0)
		run(value, *step == 'c' ? native : NULL);
	else if (strcmp(step, "fork") == 0)
		hand_over(value);
	else if (strcmp(step, "brief") == 0)
		run_in_child(value);
	else if (strcmp(step, "ready") == 0)
		fclose(create(step));
	else
		return false;
	return true;
}

int main(int argc, char **argv)
{
	long rounds = 0;

	/* What starts with a dash is for a profiler that takes us for some runtime. */
	for (int i = 1, mark = 0; i < argc; i++) {
		char step[16] = "";
		const char *value = argv[i] + strcspn(argv[i], "=");

		snprintf(step, sizeof(step), "%.*s", (int)(value - argv[i]), argv[i]);
		value += *value == '=';
		if (strcmp(step, "mark") == 0)
			mark = i;
		else if (strcmp(step, "again") == 0)
			i = ++rounds < strtol(value, NULL, 10) ? mark : i;
		else
			check(*step == '-' || take_step(step, value), argv[i]);
	}
	return 0;
}
