/* Runs the objdump that knows a module's processor. */
#include "symbol/disassembly.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	LARGEST_LISTING = 256 << 20
};

/* Distributions name a cross objdump by its triplet. Debian does so for the native one too. */
static const struct objdump_kind {
	GElf_Half machine;
	const char *program, *package;
} KINDS[] = {
	{EM_X86_64, "x86_64-linux-gnu-objdump", "binutils-x86-64-linux-gnu"},
	{EM_386, "x86_64-linux-gnu-objdump", "binutils-x86-64-linux-gnu"},
	{EM_AARCH64, "aarch64-linux-gnu-objdump", "binutils-aarch64-linux-gnu"},
	{EM_PPC64, "powerpc64le-linux-gnu-objdump", "binutils-powerpc64le-linux-gnu"},
};

static const struct objdump_kind *find_kind(const struct module *module)
{
	GElf_Ehdr header = {0};

	gelf_getehdr(module->elf, &header);
	for (size_t i = 0; i < ARRAY_LEN(KINDS); i++) {
		if (KINDS[i].machine == header.e_machine)
			return &KINDS[i];
	}
	return NULL;
}

/* Copies the module's bytes from `from` up to `to`, to the same place. The vDSO has no file. */
static bool copy_range(const struct module *module, int copy, off_t from, off_t to)
{
	if (module->fd < 0)
		return from >= to ||
		       TEMP_FAILURE_RETRY(pwrite(copy, elf_rawfile(module->elf, NULL) + from,
						 (size_t)(to - from), from)) == to - from;
	while (from < to) {
		if (lseek(copy, from, SEEK_SET) < 0 ||
		    TEMP_FAILURE_RETRY(sendfile(copy, module->fd, &from, (size_t)(to - from))) <= 0)
			return false;
	}
	return true;
}

static bool is_for_debugging(const struct module *module, const GElf_Shdr *section)
{
	size_t names = 0;

	elf_getshdrstrndx(module->elf, &names);

	const char *name = elf_strptr(module->elf, names, section->sh_name) ?: "";

	return !fnmatch("@(*.?(z)debug_*|.gnu_debug*|.note.gnu.build-id)", name, FNM_EXTMATCH);
}

/*
 * Some releases of objdump open the debug files that a module names, and no option stops all of
 * them. So objdump gets a copy in which those sections have blank headers, and take no memory.
 */
static bool copy_code(const struct module *module, int copy)
{
	static const char blank[sizeof(Elf64_Shdr)];
	const size_t entry = gelf_fsize(module->elf, ELF_T_SHDR, 1, EV_CURRENT);
	scoped(indexes_free) struct indexes hidden = {0};
	size_t size = module->stamp.size;
	GElf_Ehdr file = {0};
	GElf_Shdr header;
	size_t done = 0;

	if (module->fd < 0)
		elf_rawfile(module->elf, &size);
	gelf_getehdr(module->elf, &file);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));) {
		if (!gelf_getshdr(section, &header) || !is_for_debugging(module, &header))
			continue;
		vec_push(&hidden, elf_ndxscn(section));
		if (header.sh_type == SHT_NOBITS || header.sh_offset < done ||
		    header.sh_offset > size || header.sh_size > size - header.sh_offset)
			continue;
		if (!copy_range(module, copy, (off_t)done, (off_t)header.sh_offset))
			return false;
		done = header.sh_offset + header.sh_size;
	}
	if (!copy_range(module, copy, (off_t)done, (off_t)size))
		return false;
	vec_each(index, &hidden) {
		if (TEMP_FAILURE_RETRY(
			    pwrite(copy, blank, entry, (off_t)(file.e_shoff + *index * entry))) < 0)
			return false;
	}
	return true;
}

/* Gives 0 or an error's number. The signals that we hold while sampling must reach the child. */
static int spawn(char *const *argv, int input, int output, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;

	sigemptyset(&none);
	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

	const int failure = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO)
				    ?: posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO)
				    ?: posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO)
				    ?: posix_spawnp(pid, argv[0], &actions, &attributes, argv, environ);

	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return failure;
}

static const char *last_line(struct bytes *output)
{
	while (output->len && output->at[output->len - 1] == '\n')
		output->at[--output->len] = '\0';

	const char *newline = strrchr(output->at, '\n');

	return newline ? newline + 1 : output->at;
}

/* The copy has no name, so objdump gets it as its standard input. */
static struct error *run(const char *program, int file, uint64_t start, uint64_t end,
			 struct disassembly *code)
{
	scoped(freep) char *from = xasprintf("--start-address=0x%" PRIx64, start);
	scoped(freep) char *to = xasprintf("--stop-address=0x%" PRIx64, end);
	const char *const argv[] = {program,           "-dzCw", "--no-show-raw-insn", from, to,
				    "/proc/self/fd/0", NULL};
	scoped(bytes_free) struct bytes output = {0};
	int ends[2];
	pid_t pid = 0;
	int status = 0;

	if (pipe2(ends, O_CLOEXEC))
		return error_errno(errno, "cannot run %s", program);

	const int failure = spawn((char *const *)argv, file, ends[1], &pid);

	closep(&ends[1]);

	struct error *error = failure ? error_errno(failure, "cannot run %s", program)
				      : file_read_fd(ends[0], program, LARGEST_LISTING, &output);

	closep(&ends[0]);
	if (!failure)
		TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	TRY(error);
	if (!status)
		disassembly_parse(output.at, code);
	return code->len ? NULL
			 : error_new(ERROR_UNSUPPORTED, "%s gave no instructions%s%.200s", program,
				     output.len ? ": " : "", output.len ? last_line(&output) : "");
}

struct error *disassembly_read(const struct module *module, uint64_t start, uint64_t end,
			       const char *objdump, struct disassembly *code)
{
	const struct objdump_kind *kind = find_kind(module);
	scoped(closep) int file = memfd_create("code", MFD_CLOEXEC);

	if (file < 0 || !copy_code(module, file))
		return error_errno(errno, "cannot copy %s", module->path);

	struct error *error = run(objdump ?: "objdump", file, start, end, code);

	if (error && !objdump && kind) {
		struct error *cross = run(kind->program, file, start, end, code);

		if (cross && cross->errnum == ENOENT) {
			error_free(cross);
		} else {
			error_free(error);
			error = cross;
		}
	}
	return error ? error_hint(error,
				  "install binutils for that processor (in Debian, %s), or "
				  "name its objdump with --objdump",
				  kind ? kind->package : "binutils-multiarch")
		     : NULL;
}
