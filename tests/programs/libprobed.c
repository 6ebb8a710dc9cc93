/* What tests/programs/probed.c loads late. Its constructor makes the first call. */
#include <sys/mman.h>
#include <unistd.h>

void plugin_touch(void);

static volatile char *page;

__attribute__((noipa)) void plugin_touch(void)
{
	*page = 1;
}

__attribute__((constructor)) static void begin(void)
{
	const size_t size = (size_t)getpagesize();

	for (int i = 0; i < 3; i++) {
		page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		plugin_touch();
	}
}
