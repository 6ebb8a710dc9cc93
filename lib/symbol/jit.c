#include "symbol/jit.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The shortest useful line in practice; it bounds the table at about twice the file's limit. */
enum {
	MOST_ENTRIES = JIT_MAX_BYTES / 16
};

static bool scan_field(const char **cursor, uint64_t *value)
{
	*cursor = text_after(*cursor, "0x") ?: *cursor;
	if (!number_scan(cursor, 16, value) || **cursor != ' ')
		return false;
	*cursor += strspn(*cursor, " ");
	return true;
}

void jit_parse(struct bytes text, struct jit_map *map)
{
	char *line = text.at;

	map->text = text;
	/* A last line with no newline was cut short when the program died. */
	for (char *end; map->ranges.len < MOST_ENTRIES &&
			(end = memchr(line, '\n', (size_t)(text.at + text.len - line)));
	     line = end + 1) {
		const char *name = line;
		uint64_t start = 0;
		uint64_t size = 0;

		*end = '\0';
		if (!scan_field(&name, &start) || !scan_field(&name, &size) || !*name)
			continue;
		if (end - name > JIT_MAX_NAME)
			line[name - line + JIT_MAX_NAME] = '\0';
		ranges_add(&map->ranges, start, size, (uint64_t)(name - text.at));
	}
	ranges_seal(&map->ranges);
}

static const char *why_distrusted(const struct stat *status, uint64_t since_ns)
{
	if (!S_ISREG(status->st_mode))
		return "it is not a regular file";
	if (status->st_uid != geteuid() && status->st_uid != 0)
		return "it belongs to another user";
	if (status->st_nlink > 1)
		return "it is a link to another file";
	if (status->st_size > JIT_MAX_BYTES)
		return "it is larger than the limit of 64 MiB";
	/* File times come from a coarser clock. */
	if ((uint64_t)status->st_mtime + 1 < since_ns / NS_PER_SECOND)
		return "it is older than this run";
	return NULL;
}

struct error *jit_read(const char *path, uint64_t since_ns, struct jit_map *map)
{
	scoped(closep) int fd = (int)TEMP_FAILURE_RETRY(
		open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW | O_NONBLOCK));
	struct stat status;
	struct bytes text = {0};

	if (fd < 0 && errno == ENOENT)
		return NULL;
	if (fd < 0 && errno == ELOOP)
		return error_new(ERROR_INPUT, "%s was not read: it is a symbolic link", path);
	if (fd < 0 || fstat(fd, &status))
		return error_errno(errno, "cannot open %s", path);

	const char *why = why_distrusted(&status, since_ns);

	if (why)
		return error_new(ERROR_INPUT, "%s was not read: %s", path, why);
	TRY(file_read_fd(fd, path, JIT_MAX_BYTES, &text));
	jit_parse(text, map);
	return NULL;
}

const char *jit_find(const struct jit_map *map, uint64_t address)
{
	const struct range *range = ranges_find(&map->ranges, address);

	return range ? map->text.at + range->value : NULL;
}

void jit_free(struct jit_map *map)
{
	bytes_free(&map->text);
	vec_free(&map->ranges);
}
