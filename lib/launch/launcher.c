#include "launch/launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIBRARY "libpmutool-agent.so"

/* Our descriptor as other processes can name it. /proc may number us differently from getpid(). */
static char *descriptor_path(int fd)
{
	scoped(freep) char *own = realpath("/proc/self", NULL);

	return xasprintf("%s/fd/%d", own ?: "/proc/self", fd);
}

static struct error *find_library(struct launcher *launcher)
{
	scoped(freep) char *binary = realpath("/proc/self/exe", NULL);

	if (!binary)
		return error_hint(error_new(ERROR_UNSUPPORTED,
					    "the agent cannot be found without /proc/self/exe"),
				  "mount /proc");

	const char *folder = dirname(binary);
	scoped(freep) char *beside = xasprintf("%s/" LIBRARY, folder);
	scoped(freep) char *installed = xasprintf("%s/" PMUTOOL_AGENT_DIR "/" LIBRARY, folder);

	launcher->library = realpath(beside, NULL) ?: realpath(installed, NULL);
	if (!launcher->library || access(launcher->library, R_OK))
		return error_hint(error_new(ERROR_UNSUPPORTED, "cannot read the agent at %s or %s",
					    beside, installed),
				  "build or install pmutool again");
	/* LD_PRELOAD has no way to quote these. */
	if (strpbrk(launcher->library, " :$")) {
		launcher->library_fd = open(launcher->library, O_RDONLY | O_CLOEXEC);
		if (launcher->library_fd < 0)
			return error_errno(errno, "cannot open %s", launcher->library);
		free(launcher->library);
		launcher->library = descriptor_path(launcher->library_fd);
	}
	return NULL;
}

struct error *launcher_open(struct launcher *launcher, const struct agent_config *config)
{
	struct stat memory;

	*launcher = (struct launcher){.library_fd = -1};
	TRY(find_library(launcher));
	TRY(rings_open(&launcher->rings, config));
	if (fstat(launcher->rings.fd, &memory))
		return error_errno(errno, "cannot examine the agent's shared memory");

	scoped(freep) char *path = descriptor_path(launcher->rings.fd);

	launcher->setting = xasprintf(AGENT_VARIABLE "=%s:%ju%s", path, (uintmax_t)memory.st_ino,
				      config->functions ? AGENT_EARLY : "");
	launcher->room = xcalloc(1, preload_size(environ, launcher->library));
	launcher->environment =
		preload_add(environ, launcher->library, launcher->setting, launcher->room);
	return NULL;
}

void launcher_close(struct launcher *launcher)
{
	rings_close(&launcher->rings);
	if (launcher->library)
		closep(&launcher->library_fd);
	free(launcher->library);
	free(launcher->setting);
	free(launcher->room);
	*launcher = (struct launcher){0};
}

struct agent_note launcher_note(const struct launcher *launcher, unsigned int kind)
{
	struct agent_note note = launcher->rings.header->notes[kind];

	note.subject[sizeof(note.subject) - 1] = '\0';
	return note;
}

static char *explain_region(enum region_note_kind kind, const struct agent_note *note)
{
	const char *name = note->subject;

	switch (kind) {
	case NOTE_REGION_UNBEGUN:
		return xasprintf("the end of region '%s' had no begin, and was ignored", name);
	case NOTE_REGION_MISMATCH:
		return xasprintf("the end of region '%s' was the innermost, and was ignored", name);
	case NOTE_REGION_ABANDONED:
		return xasprintf("region '%s' was left without its end, as by longjmp() or an "
				 "exception, so that call is not counted",
				 name);
	case NOTE_REGION_NAME:
		return xasprintf(
			"region '%s' was skipped with all inside it: a name has 1 to %d bytes",
			name, REGION_NAME_MAX);
	case NOTE_REGION_DEPTH:
		return xasprintf(
			"region '%s' was skipped with all inside it: regions nest at most %d deep",
			name, REGION_DEPTH_MAX);
	case NOTE_REGION_COUNT:
		return xasprintf("region '%s' was skipped with all inside it: a thread has at most "
				 "%d regions",
				 name, REGION_PATHS_MAX);
	case NOTE_REGION_UNSEEN:
		return xasprintf("a call of region '%s' is not counted: the agent was not in its "
				 "thread, which was starting or ending, or is one that libc starts "
				 "by itself",
				 name);
	case NOTE_REGION_NO_MEMORY:
		return xasprintf(
			"region '%s' was skipped with all inside it: the agent has had its "
			"share of memory; raise 'ulimit -v', -d, -f or vm.max_map_count",
			name);
	case NOTE_FUNCTION_NO_MEMORY:
		return xasprintf("a function's call in %s is not counted: the agent has had its "
				 "share of memory; raise 'ulimit -v', -d, -f or vm.max_map_count",
				 name);
	case NOTE_FUNCTION_UNSEEN:
		return xasprintf("a function's call in %s is not counted: the agent was not in its "
				 "thread, which was starting or ending, or is one that libc starts "
				 "by itself; try --function-by probe",
				 name);
	case NOTE_FUNCTION_BORROWED:
		return xasprintf("a function's call in a child of %s is not counted: it came "
				 "between vfork() or posix_spawn() and the exec",
				 name);
	case NOTE_FUNCTION_UNPATCHED:
		return xasprintf(
			"some of the functions of %s are not counted: %s", name,
			note->errnum == E2BIG ? "it loaded too many libraries at once"
			: note->errnum == EXDEV
				? "the agent cannot see what dlmopen() loads; try --function-by "
				  "probe"
				: "the agent had no room to patch them; raise 'ulimit -v'");
	default:
		return xasprintf("a thread of %s could not open its counters: %s", name,
				 note->errnum == EBUSY ? "another program holds the PMU"
				 : note->errnum == EMFILE
					 ? "too many descriptors; raise 'ulimit -n'"
					 : strerror(note->errnum));
	}
}

struct strings launcher_region_warnings(const struct launcher *launcher,
					const struct region_tree *tree)
{
	struct strings warnings = {0};

	for (enum region_note_kind kind = NOTE_REGION_UNBEGUN; kind < NOTE_ALL_KINDS; kind++) {
		const struct agent_note note = launcher_note(launcher, kind);
		scoped(freep) char *text = note.count ? explain_region(kind, &note) : NULL;

		if (note.count > 1)
			strings_add(&warnings, "%s (and %u more like it)", text, note.count - 1);
		else if (note.count)
			strings_add(&warnings, "%s", text);
	}
	if (tree->overflowed)
		strings_add(&warnings, "there are more than %d regions in all, so some are missing",
			    REGION_TREE_MAX);
	return warnings;
}
