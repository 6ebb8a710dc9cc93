/* Tells the launcher of each library before its code runs, so that a kill can hide none. */
#include "agent/patches.h"

#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

enum {
	KNOWN_BYTES = 1 << 19,
	PATIENCE_MS = 2000,
};

/*
 * Only callbacks of dl_iterate_phdr() write these, under the linker's lock. A forked child may find
 * that lock held for ever, so it logs the copies in `known` and does not ask the linker.
 */
static struct {
	unsigned long long adds;
	bool needs_barriers; /* before the next mapping that is logged */
	bool stalled;        /* the launcher let us down once, and is not waited for again */
	bool is_forked;
	size_t known_size;
	_Alignas(struct agent_mapping) char known[KNOWN_BYTES];
	union {
		struct agent_mapping mapping;
		char bytes[sizeof(struct agent_mapping) + 2 * PATH_MAX + 8];
	} scratch;
} modules;

/* Never contended. ThreadSanitizer sees our copying but not the linker's lock, so it gets this. */
static pthread_mutex_t visible_lock = PTHREAD_MUTEX_INITIALIZER;

/* Recursive, since a signal handler may fork. */
static pthread_mutex_t update_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static void log_record(const struct agent_record *record)
{
	const struct channel_part whole = {record, record->size};

	/* The launcher takes the slot back once every thread that it knew of has ended. */
	if (!agent.log.slot || agent.log.slot->serial != agent.log.serial)
		return;
	for (int waited = 0; !channel_write(&agent.log, &whole, 1); waited++) {
		modules.stalled |= waited == PATIENCE_MS || agent_is_closed();
		if (modules.stalled) {
			agent_note(NOTE_LOG_FULL, 0, NULL);
			return;
		}
		syscall(SYS_nanosleep, &(struct timespec){0, 1000000}, NULL);
	}
	modules.stalled = false;
}

/* Only a thread that has taken samples since its last barrier needs another. */
static void log_barriers(void)
{
	for (uint32_t i = 0; i < agent.config.slots && i < agent.header->slots_used; i++) {
		struct agent_slot *slot = &agent.header->slots[i];

		if (__atomic_load_n(&slot->state, __ATOMIC_ACQUIRE) != SLOT_THREAD ||
		    slot->process_serial != agent.log.serial)
			continue;

		struct agent_barrier barrier = {
			{RECORD_BARRIER, sizeof(barrier)}, i, slot->serial, 0};

		barrier.head = __atomic_load_n(&slot->head, __ATOMIC_ACQUIRE);
		if (barrier.head != slot->barrier)
			log_record(&barrier.record);
		slot->barrier = barrier.head;
	}
}

static struct agent_mapping *known_at(size_t offset)
{
	return (void *)(modules.known + offset);
}

/* Whether the same library, by its build ID, has been logged at this address already. */
static bool is_known(const struct agent_mapping *added)
{
	for (size_t at = 0; added->build_id_size && at < modules.known_size;
	     at += known_at(at)->record.size) {
		const struct agent_mapping *old = known_at(at);

		if (old->start == added->start)
			return old->size == added->size && old->offset == added->offset &&
			       memcmp(old->build_id, added->build_id, AGENT_BUILD_ID) == 0 &&
			       strcmp(old->path, added->path) == 0;
	}
	return false;
}

static void remember(const struct agent_mapping *added)
{
	for (size_t at = 0; at < modules.known_size;) {
		struct agent_mapping *old = known_at(at);
		const size_t size = old->record.size;

		if (old->start < added->start + added->size &&
		    added->start < old->start + old->size) {
			modules.known_size -= size;
			memmove(old, known_at(at + size), modules.known_size - at);
		} else {
			at += size;
		}
	}
	if (modules.known_size + added->record.size > KNOWN_BYTES) {
		agent_note(NOTE_LOG_FULL, 0, NULL);
		return;
	}
	memcpy(known_at(modules.known_size), added, added->record.size);
	modules.known_size += added->record.size;
}

static void read_notes(const struct dl_phdr_info *info, const Elf64_Phdr *segment, uint8_t *id,
		       uint64_t *size)
{
	const size_t mask = segment->p_align == 8 ? 7 : 3;
	const char *notes = (const char *)(info->dlpi_addr + segment->p_vaddr);

	for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= segment->p_filesz;) {
		const Elf64_Nhdr *note = (const void *)(notes + at);
		const size_t body = (at + sizeof(*note) + note->n_namesz + mask) & ~mask;

		at = (body + note->n_descsz + mask) & ~mask;
		if (at <= segment->p_filesz && note->n_type == NT_GNU_BUILD_ID &&
		    note->n_namesz == sizeof("GNU") &&
		    memcmp(note + 1, "GNU", sizeof("GNU")) == 0 &&
		    note->n_descsz <= AGENT_BUILD_ID) {
			*size = note->n_descsz;
			memcpy(id, notes + body, note->n_descsz);
		}
	}
}

/* Tools that edit programs sometimes leave a note's segment pointing at nothing. */
static bool is_readable(const struct dl_phdr_info *info, const Elf64_Phdr *part)
{
	for (const Elf64_Phdr *load = info->dlpi_phdr; load < info->dlpi_phdr + info->dlpi_phnum;
	     load++) {
		if (load->p_type == PT_LOAD && load->p_flags & PF_R &&
		    part->p_vaddr >= load->p_vaddr &&
		    part->p_vaddr + part->p_filesz <= load->p_vaddr + load->p_filesz)
			return true;
	}
	return false;
}

bool modules_hold(const struct dl_phdr_info *info, uintptr_t address)
{
	return is_readable(info,
			   &(Elf64_Phdr){.p_vaddr = address - info->dlpi_addr, .p_filesz = 1});
}

/* Gives its size, which is 0 if there is none. */
static uint64_t find_build_id(const struct dl_phdr_info *info, uint8_t *id)
{
	uint64_t size = 0;

	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		if (info->dlpi_phdr[i].p_type == PT_NOTE && is_readable(info, &info->dlpi_phdr[i]))
			read_notes(info, &info->dlpi_phdr[i], id, &size);
	}
	return size;
}

static uint64_t inode_of(const char *path)
{
	struct stat file;

	return stat(path, &file) ? 0 : file.st_ino;
}

static void find_path(const struct dl_phdr_info *info, char *path)
{
	const uintptr_t vdso = getauxval(AT_SYSINFO_EHDR);
	const char *name = *info->dlpi_name ? info->dlpi_name : "/proc/self/exe";

	if (vdso && (uintptr_t)info->dlpi_phdr - vdso < (uintptr_t)getpagesize()) {
		stpcpy(path, AGENT_VDSO);
		return;
	}

	/* Such a link would mean something else to the launcher. */
	const ssize_t len = strncmp(name, "/proc/", 6) == 0 ? readlink(name, path, PATH_MAX) : -1;

	if (len > 0) {
		path[len] = '\0';
		return;
	}
	if (*name != '/' && syscall(SYS_getcwd, path, PATH_MAX) > 0)
		path = stpcpy(path + strlen(path), "/");
	*(char *)mempcpy(path, name, strnlen(name, PATH_MAX)) = '\0';
}

static void log_module(const struct dl_phdr_info *info)
{
	const Elf64_Phdr *const end = info->dlpi_phdr + info->dlpi_phnum;
	const uint64_t page_mask = (uint64_t)getpagesize() - 1;
	struct agent_mapping *mapping = &modules.scratch.mapping;
	struct timespec now = {0};

	*mapping = (struct agent_mapping){.record.type = RECORD_MAPPING};
	find_path(info, mapping->path);
	mapping->record.size = (uint32_t)(sizeof(*mapping) + (strlen(mapping->path) | 7) + 1);
	mapping->inode = inode_of(mapping->path);
	clock_gettime(CLOCK_REALTIME, &now);
	mapping->time_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
	mapping->build_id_size = find_build_id(info, mapping->build_id);
	for (const Elf64_Phdr *segment = info->dlpi_phdr; segment < end; segment++) {
		const uint64_t lead = segment->p_vaddr & page_mask;

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		mapping->start = info->dlpi_addr + segment->p_vaddr - lead;
		mapping->size = (lead + segment->p_memsz + page_mask) & ~page_mask;
		mapping->offset = segment->p_offset - lead;
		if (is_known(mapping))
			continue;
		if (modules.needs_barriers)
			log_barriers();
		modules.needs_barriers = false;
		remember(mapping);
		log_record(&mapping->record);
	}
}

void modules_describe(const struct dl_phdr_info *info, struct request_module *module)
{
	find_path(info, module->path);
	module->inode = inode_of(module->path);
	module->build_id_size = find_build_id(info, module->build_id);
	module->bias = info->dlpi_addr;
	for (size_t i = info->dlpi_phnum; i--;) {
		if (info->dlpi_phdr[i].p_type == PT_LOAD)
			module->address = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;
	}
}

static int count_module(struct dl_phdr_info *info __attribute__((unused)),
			size_t size __attribute__((unused)), void *count)
{
	++*(unsigned long long *)count;
	return 0;
}

static int log_unless_old(struct dl_phdr_info *info, size_t size __attribute__((unused)), void *arg)
{
	unsigned long long *old = arg;

	if (*old) {
		--*old;
		return 0;
	}
	log_module(info);
	openmp_gnu_attach(info);
	openmp_llvm_attach(info);
	markers_attach(info);
	python_attach(info);
	patches_attach(info);
	return 0;
}

/*
 * This runs for the first module only, and holds the linker's recursive lock for two more walks.
 *
 * It blocks signals, since a child that a handler forked would go on with its parent's log and
 * request. That is not done before the lock is ours: its holder may be waiting for a signal of its
 * own to stop this thread, as some garbage collectors do.
 */
static int update_locked(struct dl_phdr_info *info, size_t size __attribute__((unused)), void *mask)
{
	const unsigned long long added = info->dlpi_adds - modules.adds;
	const bool at_start = !modules.adds;
	unsigned long long old = 0;

	if (!added)
		return 1;
	*(uint64_t *)mask = signal_block_all();
	/* A new library may lie where an unloaded one did. */
	modules.needs_barriers = info->dlpi_subs != 0;
	modules.adds = info->dlpi_adds;
	/* The linker appends to its list, so every new module is among the last `added`. */
	dl_iterate_phdr(count_module, &old);
	old -= old < added ? old : added;
	pthread_mutex_lock(&visible_lock);
	patches_request(old, at_start);
	dl_iterate_phdr(log_unless_old, &old);
	pthread_mutex_unlock(&visible_lock);
	return 1;
}

void modules_update(void)
{
	KEEP_ERRNO;
	MUTE_FUNCTIONS;

	if (!agent.trigger || !agent_is_home())
		return;

	uint64_t mask = UINT64_MAX; /* no thread's, since SIGKILL cannot be blocked */

	modules_hold_updates(true);
	dl_iterate_phdr(update_locked, &mask);
	modules_hold_updates(false);
	if (mask != UINT64_MAX)
		signal_mask(SIG_SETMASK, mask);
}

/* Only the wait for patches makes an update long. */
void modules_hold_updates(bool hold)
{
	if (agent.config.functions)
		(hold ? pthread_mutex_lock : pthread_mutex_unlock)(&update_lock);
}

void modules_at_exit(void)
{
	if (!agent.trigger || !agent.config.functions)
		return;
	if (!modules.is_forked)
		modules_update();
	/* From glibc 2.35, that says that there is a second list of modules. */
	if (_r_debug.r_version > 1)
		agent_note(NOTE_FUNCTION_UNPATCHED, EXDEV, NULL);
}

void modules_after_fork(void)
{
	size_t at = 0;

	/* Another thread may have been moving the records when the process forked. */
	visible_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	update_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	modules.is_forked = true;
	for (size_t size; at < modules.known_size; at += size) {
		size = known_at(at)->record.size;
		if (known_at(at)->record.type != RECORD_MAPPING || !size || size % 8 ||
		    size > modules.known_size - at)
			break;
		log_record(&known_at(at)->record);
	}
	modules.known_size = at;
}

/* Gives 1 if the address is in a library that must not be called before the agent has seen it. */
static int check_urgent(struct dl_phdr_info *info, size_t size __attribute__((unused)),
			void *address)
{
	if (!modules_hold(info, (uintptr_t)address))
		return 0;
	return openmp_llvm_is_runtime(info) || markers_is_library(info) ? 1 : -1;
}

/*
 * The start-up code of every shared library calls this hook of gprof's, if it is defined, before
 * the library's constructors. That also covers what libc loads by itself. A wrapper for dlopen()
 * would not, and would make the linker search our RUNPATH and $ORIGIN in place of the caller's.
 */
void __gmon_start__(void);
EXPORTED void __gmon_start__(void)
{
	/* The constructors of the libraries that use it would otherwise run before ours. */
	if (!agent.trigger && (agent_is_wanted_early() ||
			       dl_iterate_phdr(check_urgent, __builtin_return_address(0)) > 0))
		agent_start();
	modules_update();
}
