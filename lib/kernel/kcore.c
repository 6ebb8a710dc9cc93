#include "kernel/kcore.h"

#include "base/elfutils.h"
#include "base/sysroot.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum {
	/* One for each range of RAM, and a handful more. */
	MAX_SEGMENTS = 65535,
	HOST_ORDER = BYTE_ORDER == LITTLE_ENDIAN ? ELFDATA2LSB : ELFDATA2MSB,
};

struct kcore {
	char *path;
	int fd;
	unsigned int machine;
	struct {
		VEC(GElf_Phdr);
	} segments;
};

static bool locked_down(void)
{
	scoped(freep) char *modes = NULL;

	return !error_discard(sysroot_read(&modes, "/sys/kernel/security/lockdown")) &&
	       strstr(modes, "[confidentiality]");
}

static struct error *explain_open(const char *path, int errnum)
{
	if (errnum == ENOENT)
		return error_hint(error_new(ERROR_UNSUPPORTED, "this kernel has no %s", path),
				  "the CPUs' offsets can be read nowhere else: boot a kernel built "
				  "with CONFIG_PROC_KCORE");
	if (errnum != EPERM && errnum != EACCES)
		return error_errno(errnum, "cannot open %s", path);
	if (locked_down())
		return error_hint(error_new(ERROR_PERMISSION,
					    "kernel lockdown forbids reading %s, even to root",
					    path),
				  "boot with lockdown=integrity or lockdown=none");
	return error_hint(
		error_errno(errnum, "cannot open %s", path),
		"run as root: it takes CAP_SYS_RAWIO, and a kernel that is not locked down");
}

static bool read_segments(struct kcore *kcore, Elf *elf)
{
	GElf_Ehdr header;
	size_t count;

	if (!gelf_getehdr(elf, &header) || header.e_type != ET_CORE ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != HOST_ORDER ||
	    elf_getphdrnum(elf, &count) != 0 || count > MAX_SEGMENTS)
		return false;
	kcore->machine = header.e_machine;
	for (int i = 0; i < (int)count; i++) {
		GElf_Phdr segment;

		if (!gelf_getphdr(elf, i, &segment))
			return false;
		if (segment.p_type == PT_LOAD)
			vec_push(&kcore->segments, segment);
	}
	return true;
}

struct error *kcore_open(struct kcore **result)
{
	scoped(kcore_freep) struct kcore *kcore = xcalloc(1, sizeof(*kcore));

	kcore->path = sysroot_path("/proc/kcore");
	kcore->fd = open(kcore->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (kcore->fd < 0)
		return explain_open(kcore->path, errno);

	elf_version(EV_CURRENT);
	/* The file is as large as the address space, and cannot be mapped. */
	Elf *elf = elf_begin(kcore->fd, ELF_C_READ, NULL);
	const bool valid = read_segments(kcore, elf);

	elf_end(elf);
	if (!valid)
		return error_hint(
			error_new(ERROR_UNSUPPORTED,
				  "%s is not a 64-bit ELF core in this machine's byte order",
				  kcore->path),
			"containers mask that file: run pmutool on the host");
	*result = take(kcore);
	return NULL;
}

void kcore_freep(struct kcore **kcore)
{
	if (!*kcore)
		return;
	closep(&(*kcore)->fd);
	vec_free(&(*kcore)->segments);
	free((*kcore)->path);
	free(take(*kcore));
}

unsigned int kcore_machine(const struct kcore *kcore)
{
	return kcore->machine;
}

struct error *kcore_read(const struct kcore *kcore, uint64_t address, void *bytes, size_t size)
{
	vec_each(segment, &kcore->segments) {
		const uint64_t into = address - segment->p_vaddr;

		if (into >= segment->p_filesz || size > segment->p_filesz - into)
			continue;

		const ssize_t got = TEMP_FAILURE_RETRY(
			pread(kcore->fd, bytes, size, (off_t)(segment->p_offset + into)));

		if (got < 0)
			return error_errno(errno, "cannot read 0x%" PRIx64 " from %s", address,
					   kcore->path);
		if ((size_t)got == size)
			return NULL;
	}
	return error_hint(error_new(ERROR_NOT_FOUND, "%s does not hold address 0x%" PRIx64,
				    kcore->path, address),
			  "the symbols and that file must come from the same boot of one kernel");
}
