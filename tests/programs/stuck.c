/*
 * stuck read|syscall: makes the file `ready`, and blocks for good. A frame on the way is found only
 * by its frame pointer, and holds the frames of earlier calls. syscall() has no frame at all.
 *
 * stuck coroutine: spins for a while on a stack that leads nowhere.
 */
#include <alloca.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

static int ends[2];

APART static void wait_in_set(const char *mode, size_t size)
{
	char *room = alloca(size);

	if (strcmp(mode, "read") == 0)
		KEEP(read(ends[0], room, 1));
	else if (strcmp(mode, "syscall") == 0)
		KEEP(syscall(SYS_read, ends[0], room, 1));
	KEEP(room);
}

APART static void look_first(void)
{
	wait_in_set("", 16);
	KEEP(snprintf(NULL, 0, "%d", open("ready", O_WRONLY | O_CREAT, 0600)));
}

APART static void wait_for_lock(const char *mode)
{
	look_first();
	wait_in_set(mode, 4096);
	KEEP(mode);
}

APART static void roomy(const char *mode)
{
	char room[1000 << 10];

	KEEP(room);
	wait_for_lock(mode);
	KEEP(room);
}

static void spin(void)
{
	while (clock() < CLOCKS_PER_SEC / 4) {
		for (int i = 0; i < 1000000; i++)
			KEEP(i);
	}
}

int main(int argc, char **argv)
{
	static char stack[1 << 16];
	static ucontext_t here, there;

	if (argc != 2 || pipe(ends) || getcontext(&there))
		return 2;
	if (strcmp(argv[1], "coroutine") != 0) {
		roomy(argv[1]);
		return 1;
	}
	there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
	there.uc_link = &here;
	makecontext(&there, spin, 0);
	return swapcontext(&here, &there);
}
