/* What tests/programs/probed.c loads late. Its constructor makes the first call. */
#include <sys/mman.h>
#include <unistd.h>

void plugin_touch(void);

static volatile char *page;

__attribute__((noinline)) void plugin_touch(void)
{
	*page = 1;
}

/* It writes to the page unless that is NULL. Then it leaves by a conditional jump, or returns. */
void plugin_choose(volatile char *to);
#ifdef __x86_64__
__asm__(".text\n"
	".type plugin_choose, @function\n"
	"plugin_choose: .cfi_startproc\n"
	"	test %rdi, %rdi\n"
	"	jz getpid@PLT\n"
	"	movb $1, (%rdi)\n"
	"	ret\n"
	".cfi_endproc\n"
	".size plugin_choose, . - plugin_choose\n");
#else
__attribute__((noinline)) void plugin_choose(volatile char *to)
{
	if (to)
		*to = 1;
}
#endif

__attribute__((constructor)) static void begin(void)
{
	const size_t size = (size_t)getpagesize();

	for (int i = 0; i < 3; i++) {
		page = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			    0);
		plugin_touch();
		plugin_choose(NULL);
		plugin_choose(page + size);
	}
}
