/* Any file is safe to look at before it is run: its sections, its symbols and its libraries. */
#include "tests/support/fuzz.h"

#include "launch/closure.h"

#include <sys/mman.h>
#include <unistd.h>

static bool visit(const char *path, const struct sections *sections, void *arg)
{
	(void)path, (void)arg;
	if (sections->len * sizeof(*sections->at) > sections->file_size)
		abort();
	return sections_have(sections, ".pmutool.pause");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped(closep) int fd = memfd_create("file", MFD_CLOEXEC);

	if (write(fd, data, size) < 0)
		abort();

	scoped(freep) char *path = xasprintf("/proc/self/fd/%d", fd);

	sections_export(path, "main");
	closure_search(&(struct closure){.visit = visit, .with_system = true},
		       (char *[]){path, NULL});
	return 0;
}
