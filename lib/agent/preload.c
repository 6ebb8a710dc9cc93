#include "agent/preload.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD"

enum {
	SCRIPT_DEPTH = 5, /* the kernel's limits */
	SCRIPT_LINE = 256,
	MOST_SEGMENTS = 64,
};

extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));

const char *preload_explain(enum obstacle obstacle)
{
	static const char *const texts[OBSTACLE_COUNT] = {
		[OBSTACLE_MISSING] = "could not be found beforehand",
		[OBSTACLE_UNREADABLE] = "cannot be read",
		[OBSTACLE_STATIC] = "is statically linked",
		[OBSTACLE_FOREIGN] = "is built for another machine or C library",
		[OBSTACLE_OLD_LINKER] = "has its own dynamic linker, older than the agent needs",
		[OBSTACLE_PRIVILEGED] = "gains privileges (setuid, setgid or capabilities)",
		[OBSTACLE_UNREACHABLE] = "ran as another user or under another root",
		[OBSTACLE_NO_ROOM] = "has too large a command line or environment",
		[OBSTACLE_NESTED] = "ran under another pmutool",
		[OBSTACLE_GO] = "holds Go code, whose stacks have no room for EBB",
	};

	return texts[obstacle];
}

const char *preload_search(const char *name, char *buffer)
{
	const char *folders = getenv("PATH") ?: "/bin:/usr/bin";
	struct stat file;

	if (strchr(name, '/'))
		return name;
	for (const char *at = folders, *end;; at = end + 1) {
		end = strchrnul(at, ':');

		const size_t len = (size_t)(end - at);

		if (len + strlen(name) + 2 <= PATH_MAX) {
			stpcpy(stpcpy(mempcpy(buffer, at, len), len ? "/" : ""), name);
			if (stat(buffer, &file) == 0 && S_ISREG(file.st_mode) &&
			    access(buffer, X_OK) == 0)
				return buffer;
		}
		if (!*end)
			return "";
	}
}

/* libc's open(), pread() and close() are cancellation points, which exec is not. */
static bool read_at(long fd, void *buffer, size_t size, uint64_t offset)
{
	return syscall(SYS_pread64, fd, buffer, size, offset) == (long)size;
}

/* The dynamic linker that runs us, and so can load the agent. */
static struct stat own_linker;

/* Not left for later, when the process may have another root. */
__attribute__((constructor)) static void find_own_linker(void)
{
	const int errnum = errno;

	for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
		if (map->l_addr == _r_debug.r_ldbase)
			stat(map->l_name, &own_linker);
	}
	errno = errnum;
}

/* The N of glibc 2.N, which a linker holds as text; or 0 if it is too old to. */
static long linker_version(long fd)
{
	static const char mark[] = "release version 2.";
	char text[2048];
	const long overlap = sizeof(mark) + 4;

	for (long at = 0, got;
	     (got = syscall(SYS_pread64, fd, text, sizeof(text) - 1, at)) > overlap;
	     at += got - overlap) {
		const char *found = memmem(text, (size_t)got - 4, mark, strlen(mark));

		text[got] = '\0';
		if (found)
			return strtol(found + strlen(mark), NULL, 10);
	}
	return 0;
}

/* One that lacks a symbol's version ends the program, where it would only skip a missing file. */
static enum obstacle check_linker(const char *path)
{
	struct stat file;

	/* glibc's linker has one of these names on every machine that we run on. */
	if (!strstr(path, "/ld-linux") && !strstr(path, "/ld64.so"))
		return OBSTACLE_FOREIGN;
	if (stat(path, &file) || !S_ISREG(file.st_mode))
		return OBSTACLE_MISSING;
	if (file.st_dev == own_linker.st_dev && file.st_ino == own_linker.st_ino)
		return OBSTACLE_NONE;

	const long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return OBSTACLE_UNREADABLE;

	const long version = linker_version(fd);

	syscall(SYS_close, fd);
	return version >= __GLIBC_MINOR__ ? OBSTACLE_NONE : OBSTACLE_OLD_LINKER;
}

static enum obstacle check_elf(long fd, const Elf64_Ehdr *header)
{
	if (memcmp(header->e_ident, __ehdr_start.e_ident, EI_VERSION) != 0 ||
	    header->e_machine != __ehdr_start.e_machine)
		return OBSTACLE_FOREIGN;
	for (size_t i = 0; i < header->e_phnum && i < MOST_SEGMENTS; i++) {
		char linker[SCRIPT_LINE] = "";
		Elf64_Phdr segment;

		if (!read_at(fd, &segment, sizeof(segment), header->e_phoff + i * sizeof(segment)))
			return OBSTACLE_UNREADABLE;
		if (segment.p_type != PT_INTERP)
			continue;
		if (segment.p_filesz >= sizeof(linker) ||
		    !read_at(fd, linker, segment.p_filesz, segment.p_offset))
			return OBSTACLE_UNREADABLE;
		return check_linker(linker);
	}
	return OBSTACLE_STATIC;
}

static bool gains_privilege(const char *path, const struct stat *file)
{
	return (file->st_mode & S_ISUID ? file->st_uid : geteuid()) != getuid() ||
	       (file->st_mode & S_ISGID ? file->st_gid : getegid()) != getgid() ||
	       (getuid() && getxattr(path, "security.capability", NULL, 0) > 0);
}

static enum obstacle check_file(const char *path, int depth)
{
	union {
		Elf64_Ehdr elf;
		char text[SCRIPT_LINE + 1];
	} start = {.text = ""};
	struct stat file;

	if (depth > SCRIPT_DEPTH || stat(path, &file) || !S_ISREG(file.st_mode))
		return OBSTACLE_MISSING;

	const long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	enum obstacle obstacle = OBSTACLE_NONE;

	if (fd < 0)
		return OBSTACLE_UNREADABLE;
	if (syscall(SYS_pread64, fd, start.text, SCRIPT_LINE, 0) < 0)
		obstacle = OBSTACLE_UNREADABLE;
	else if (memcmp(start.text, ELFMAG, SELFMAG) == 0)
		obstacle = gains_privilege(path, &file) ? OBSTACLE_PRIVILEGED
							: check_elf(fd, &start.elf);
	syscall(SYS_close, fd);
	if (memcmp(start.text, "#!", 2) != 0)
		return obstacle;

	char *interpreter = start.text + 2 + strspn(start.text + 2, " \t");

	interpreter[strcspn(interpreter, " \t\n")] = '\0';
	return check_file(interpreter, depth + 1);
}

enum obstacle preload_check(const char *path)
{
	return check_file(path, 0);
}

static size_t count_entries(char *const *environment)
{
	size_t count = 0;

	while (environment && environment[count])
		count++;
	return count;
}

char **preload_find(char *const *environment, const char *name)
{
	const size_t len = strlen(name);

	for (size_t i = count_entries(environment); i--;) {
		if (strncmp(environment[i], name, len) == 0 && environment[i][len] == '=')
			return (char **)&environment[i];
	}
	return NULL;
}

size_t preload_size(char *const *environment, const char *library)
{
	char **own = preload_find(environment, PRELOAD);

	return (count_entries(environment) + 3) * sizeof(char *) + strlen(own ? *own : PRELOAD) +
	       strlen(library) + 2;
}

/* The agent goes last, next to libc, so that it also sees what the other libraries call. */
char **preload_add(char *const *environment, const char *library, const char *setting, void *room)
{
	const size_t count = count_entries(environment);
	char **own = preload_find(environment, PRELOAD);
	char **entries = room;
	char *preload = (char *)&entries[count + 3];

	stpcpy(stpcpy(stpcpy(preload, own ? *own : PRELOAD), own ? ":" : "="), library);
	for (size_t i = 0; i < count; i++)
		entries[i] = environment[i];
	entries[count] = preload;
	entries[count + 1] = (char *)setting;
	entries[count + 2] = NULL;
	return entries;
}

static void remove_entry(char **entry)
{
	for (; *entry; entry++)
		entry[0] = entry[1];
}

static void remove_library(char **environment, const char *library)
{
	char **entry = preload_find(environment, PRELOAD);

	if (!entry)
		return;

	char *text = *entry;
	char *separator = strrchr(text, ':') ?: strchr(text, '=');

	if (strcmp(separator + 1, library) != 0)
		return;
	*entry = NULL;

	const bool has_original = preload_find(environment, PRELOAD);

	*entry = text;
	if (has_original || *separator == '=')
		remove_entry(entry);
	else
		*separator = '\0';
}

void preload_remove(char **environment, const char *library)
{
	const size_t before = count_entries(environment);
	char **setting = preload_find(environment, AGENT_VARIABLE);

	if (setting)
		remove_entry(setting);
	remove_library(environment, library);
	/* Some runtimes look for the auxiliary vector after the end. The gap becomes an entry of
	 * it. */
	if (count_entries(environment) + 2 == before)
		environment[before - 1] = (char *)AT_IGNORE;
}
