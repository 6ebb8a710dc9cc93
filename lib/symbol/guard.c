/* With either of these, the headers would give open() a body or another name. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include "symbol/guard.h"

#include "base/text.h"
#include "base/untrusted.h"
#include "symbol/debugfile.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

static struct module *guarded;

struct module *guard_begin(struct module *module)
{
	return guarded = module;
}

void guard_end(struct module **module)
{
	guarded = *module = NULL;
}

/* The debuginfod client runs inside libdw's calls too, and needs our rights for its cache. */
static bool is_in_libdw(const void *address)
{
	Dl_info library;

	return dladdr(address, &library) && text_after(basename(library.dli_fname), "libdw.");
}

int open(const char *file, int oflag, ...)
{
	mode_t mode = 0;

	if ((oflag & O_ACCMODE) == O_RDONLY && is_in_libdw(__builtin_return_address(0))) {
		const int fd = guarded ? debugfile_try(guarded, AT_FDCWD, file)
				       : untrusted_open(NULL, file, &(struct stat){0});

		/* After any other error, libdw would not go on to its next place. */
		if (fd < 0 && (errno == EACCES || errno == ENOEXEC))
			errno = ENOENT;
		return fd;
	}
	if (oflag & O_CREAT || (oflag & O_TMPFILE) == O_TMPFILE) {
		va_list args;

		va_start(args, oflag);
		mode = va_arg(args, mode_t);
		va_end(args);
	}
	return openat(AT_FDCWD, file, oflag, mode);
}

int open64(const char *file, int oflag, ...) __attribute__((alias("open")));
