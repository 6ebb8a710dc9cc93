/*
 * entries LIST COMMAND...: the kernel's own count of how often each function is entered, to check
 * stat --function by. A line of LIST is a file, a tab, and a symbol or FILE+0xOFFSET. It prints
 * "COUNT NAME" on descriptor 3 for each one that the kernel will probe.
 */
#include "symbol/module.h"

#include <err.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	MOST = 256
};

static uint64_t address_of(const struct module *module, const char *name)
{
	for (int i = 0; i < dwfl_module_getsymtab(module->handle); i++) {
		GElf_Sym symbol;
		GElf_Addr address = 0;
		const char *each = dwfl_module_getsym_info(module->handle, i, &symbol, &address,
							   NULL, NULL, NULL);

		if (each && symbol.st_shndx != SHN_UNDEF &&
		    GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
		    strcspn(each, "@") == strlen(name) && !strncmp(each, name, strlen(name)))
			return address;
	}
	return 0;
}

static uint64_t offset_of(const char *path, const char *name)
{
	scoped(module_freep) struct module *module =
		module_new(path, "", module_stamp(path, (struct module_user){0}, 0));
	const char *unnamed = strstr(name, "+0x");
	uint64_t offset = unnamed ? strtoull(unnamed + 1, NULL, 16) : 0;
	uint32_t word = 0;

	if (!module_open(module) ||
	    (!unnamed && !module_offset(module, address_of(module, name) - module->low, &offset)) ||
	    pread(module->fd, &word, sizeof(word), (off_t)offset) != sizeof(word))
		errx(1, "no %s in %s", name, path);
#ifdef __powerpc64__
	/* Its own module calls it past the two instructions that set r2. */
	return offset + (word >> 21 == (15 << 5 | 2) ? 8 : 0);
#else
	return offset + (word == 0xfa1e0ff3 ? 4 : 0); /* endbr64 cannot be probed */
#endif
}

int main(int argc, char **argv)
{
	FILE *list = argc > 2 ? fopen(argv[1], "re") : NULL;
	FILE *type = fopen("/sys/bus/event_source/devices/uprobe/type", "re");
	static char paths[MOST][512], names[MOST][512];
	char number[16];
	int fds[MOST], count = 0, status = 0;

	if (!list || !type || !fgets(number, sizeof(number), type))
		errx(2, "usage: entries LIST COMMAND..., on a kernel with uprobes");

	int go[2];

	if (pipe(go))
		err(1, "pipe");

	const pid_t child = fork();

	if (!child) {
		close(go[1]);
		if (read(go[0], number, 1) == 0)
			execvp(argv[2], argv + 2);
		_exit(127);
	}
	for (; count < MOST &&
	       fscanf(list, "%511[^\t]\t%511[^\n]\n", paths[count], names[count]) == 2;
	     count++) {
		struct perf_event_attr attr = {.type = (uint32_t)strtoul(number, NULL, 10),
					       .size = sizeof(attr),
					       .config1 = (uintptr_t)paths[count],
					       .config2 = offset_of(paths[count], names[count]),
					       .disabled = 1,
					       .enable_on_exec = 1};

		fds[count] = (int)syscall(SYS_perf_event_open, &attr, child, -1, -1, 0);
	}
	close(go[1]);
	waitpid(child, &status, 0);
	for (int i = 0; i < count; i++) {
		uint64_t entries = 0;

		if (read(fds[i], &entries, sizeof(entries)) == sizeof(entries))
			dprintf(3, "%ju %s\n", (uintmax_t)entries, names[i]);
	}
	fclose(list);
	fclose(type);
	return status != 0;
}
