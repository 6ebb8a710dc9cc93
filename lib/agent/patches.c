/* Stubs and patches in the program's memory, and leading an unwinder out of the stubs. */
#include "agent/patches.h"

#include <string.h>
#include <sys/param.h>

#ifndef PROT_BTI
#define PROT_BTI 0x10
#endif
#ifndef PT_GNU_PROPERTY
#define PT_GNU_PROPERTY 0x6474e553
#endif

enum {
	MOST_PATCHED = 1024,
	FIRST_STEP = 64 << 10,
};

/* Only callbacks of dl_iterate_phdr() write these, under the linker's lock. */
static struct patched_module {
	char *stubs; /* NULL if the entry is free */
	size_t size;
	const void *unwind_entry;
	uint64_t first_island, last_island;
	/* The module is known by this patch, since another may be loaded at its address. */
	struct code_patch first;
} patched[MOST_PATCHED];
static size_t patched_count;

/* Not libc's functions, whose own code may be half patched. */
static bool is_same(const volatile uint8_t *a, const uint8_t *b, size_t size)
{
	while (size && a[size - 1] == b[size - 1])
		size--;
	return !size;
}

/* POWER's compilers make nothing of the builtin. */
static void flush(char *start, size_t size)
{
#ifdef __powerpc64__
	for (char *at = start; at < start + size; at += sizeof(uint32_t))
		__asm__ volatile("dcbst 0,%0; sync; icbi 0,%0" : : "r"(at) : "memory");
	__asm__ volatile("sync; isync");
#else
	__builtin___clear_cache(start, start + size);
#endif
}

static void copy(volatile uint8_t *to, const uint8_t *from, size_t size)
{
	while (size--)
		to[size] = from[size];
}

static const Elf64_Phdr *code_segment(const struct dl_phdr_info *module,
				      const struct code_patch *patch)
{
	const uint64_t at = patch->address - module->dlpi_addr;

	for (const Elf64_Phdr *load = module->dlpi_phdr;
	     load < module->dlpi_phdr + module->dlpi_phnum; load++) {
		if (load->p_type == PT_LOAD && load->p_flags & PF_X && load->p_flags & PF_R &&
		    patch->length <= MIN(PATCH_LONGEST, load->p_filesz) &&
		    at - load->p_vaddr <= load->p_filesz - patch->length)
			return load;
	}
	return NULL;
}

static bool holds(const struct dl_phdr_info *module, const struct patched_module *each)
{
	return code_segment(module, &each->first) &&
	       is_same((const uint8_t *)each->first.address, each->first.after, each->first.length);
}

bool patches_are_in(const struct dl_phdr_info *module)
{
	for (size_t i = 0; i < patched_count; i++) {
		if (patched[i].stubs && holds(module, &patched[i]))
			return true;
	}
	return false;
}

static int check_holds(struct dl_phdr_info *module, size_t size __attribute__((unused)), void *each)
{
	return holds(module, each);
}

void patches_forget_unloaded(void)
{
	for (struct patched_module *each = patched; each < patched + patched_count; each++) {
		if (each->stubs && !dl_iterate_phdr(check_holds, each))
			munmap(__atomic_exchange_n(&each->stubs, NULL, __ATOMIC_ACQ_REL),
			       each->size);
	}
}

static char *map_at(uint64_t address, const struct patch_order *order)
{
	if (address < order->low || address > order->high)
		return NULL;

	char *start =
		(char *)syscall(SYS_mmap, address, order->size, (long)(PROT_READ | PROT_WRITE),
				(long)(MAP_PRIVATE | MAP_ANONYMOUS), -1L, 0L);

	if ((uintptr_t)start >= order->low && (uintptr_t)start <= order->high)
		return start;
	if (start != MAP_FAILED)
		munmap(start, order->size);
	return NULL;
}

/* Below the module first, since the heap and the stack grow in the room above. */
char *patches_map(const struct patch_order *order)
{
	const uint64_t near = (order->address - order->size) & -(uint64_t)FIRST_STEP;
	const uint64_t farthest = MAX(order->address - MIN(order->low, order->address),
				      order->high - MIN(order->address, order->high)) +
				  order->size;
	char *start = NULL;

	for (int sign = -1; sign <= 1; sign += 2) {
		for (uint64_t distance = 0; !start && distance <= farthest;
		     distance += MAX(distance / 32 & -(uint64_t)FIRST_STEP, FIRST_STEP))
			start = map_at(near + (uint64_t)sign * distance, order);
	}
	return start;
}

/* PROT_BTI if the dynamic linker has set that for the module, since mprotect() would clear it. */
static int guard_of(const struct dl_phdr_info *module __attribute__((unused)))
{
#ifdef __aarch64__
	enum {
		HAS_BTI = 1 << 17,
		FEATURES = 0xc0000000,
	};

	for (size_t i = 0; i < module->dlpi_phnum && getauxval(AT_HWCAP2) & HAS_BTI; i++) {
		const Elf64_Phdr *note = &module->dlpi_phdr[i];
		const uint32_t *words = (const void *)(module->dlpi_addr + note->p_vaddr);

		/* After the note's header, each property has a type, a size and its data. */
		for (size_t at = 4;
		     note->p_type == PT_GNU_PROPERTY && 4 * (at + 3) <= note->p_filesz;
		     at += 2 + roundup((size_t)words[at + 1], 8UL) / 4) {
			if (words[at] == FEATURES && words[at + 2] & 1)
				return PROT_BTI;
		}
	}
#endif
	return 0;
}

/* The code stays executable, since it may be libc's. Gives 0 or an errno. */
static int open_code(const struct dl_phdr_info *module, bool writable)
{
	const uintptr_t page_mask = (uintptr_t)getpagesize() - 1;

	for (const Elf64_Phdr *load = module->dlpi_phdr;
	     load < module->dlpi_phdr + module->dlpi_phnum; load++) {
		const uintptr_t start = module->dlpi_addr + load->p_vaddr;

		if (load->p_type == PT_LOAD &&
		    (load->p_flags & (PF_R | PF_W | PF_X)) == (PF_R | PF_X) &&
		    mprotect((void *)(start & ~page_mask), (start & page_mask) + load->p_memsz,
			     PROT_READ | PROT_EXEC | guard_of(module) |
				     (writable ? PROT_WRITE : 0)))
			return errno;
	}
	return 0;
}

static const struct stub_islands *islands_of(const struct patched_module *module)
{
	const uint32_t *length = module->unwind_entry;

	return (const void *)((const char *)(length + 1) + *length);
}

static struct patched_module *free_entry(void)
{
	for (size_t i = 0; i < patched_count; i++) {
		if (!patched[i].stubs)
			return &patched[i];
	}
	return patched_count < MOST_PATCHED ? &patched[patched_count++] : NULL;
}

static int install(const struct dl_phdr_info *module, const struct patch_order *order,
		   const char *request)
{
	const struct code_patch *patches = (const void *)(request + order->patches);
	const struct code_patch *end = patches + order->patch_count;
	struct patched_module *entry = free_entry();
	char *stubs = (char *)order->address;

	for (const struct code_patch *patch = patches; patch < end; patch++) {
		if (!code_segment(module, patch) ||
		    !is_same((const uint8_t *)patch->address, patch->before, patch->length))
			return ESTALE;
	}
	if (!entry)
		return ENOMEM;
	memcpy(stubs, request + order->stubs, order->size);
	flush(stubs, order->unwind_entry);

	const int errnum = mprotect(stubs, order->size, PROT_READ | PROT_EXEC)
				   ? errno
				   : open_code(module, true);

	if (!errnum) {
		*entry = (struct patched_module){NULL, order->size, stubs + order->unwind_entry,
						 .first = *patches};

		const struct stub_islands *islands = islands_of(entry);

		entry->first_island = islands->count ? islands->at[0].address : UINT64_MAX;
		entry->last_island = islands->count ? islands->at[islands->count - 1].address : 0;
		__atomic_store_n(&entry->stubs, stubs, __ATOMIC_RELEASE);
		/* One patch may lead to another, so this loop calls nothing, and signals wait. */
		for (const struct code_patch *patch = patches; patch < end; patch++) {
			copy((uint8_t *)patch->address, patch->after, patch->length);
			flush((char *)patch->address, patch->length);
		}
	}
	open_code(module, false);
	return errnum;
}

int patches_install(const struct dl_phdr_info *module, const struct patch_order *order,
		    const char *request)
{
	const int errnum = install(module, order, request);

	if (errnum)
		munmap((void *)order->address, order->size);
	return errnum;
}

/* What libgcc's _Unwind_Find_FDE() gives beside a frame description. */
struct unwind_bases {
	void *text, *data, *function;
};

static const void *(*find_description)(void *address, struct unwind_bases *bases);

static const struct stub_island *find_island(const struct patched_module *module, uintptr_t address)
{
	/* The table is unmapped with its module, so it is read only for that module's code. */
	if (address < module->first_island || address > module->last_island)
		return NULL;

	const struct stub_islands *islands = islands_of(module);

	for (size_t low = 0, high = islands->count; low < high;) {
		const size_t middle = (low + high) / 2;

		if (islands->at[middle].address == address)
			return &islands->at[middle];
		if (islands->at[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

/*
 * An island is unwound by the rule of the stub that it jumps to. To get that, the unwinder is told
 * that the stubs start as far before the island as they do before that stub.
 */
static const void *find_with_stubs(void *address, struct unwind_bases *bases)
{
	for (size_t i = 0; i < __atomic_load_n(&patched_count, __ATOMIC_RELAXED); i++) {
		char *stubs = __atomic_load_n(&patched[i].stubs, __ATOMIC_ACQUIRE);
		const struct stub_island *island =
			stubs ? find_island(&patched[i], (uintptr_t)address) : NULL;

		if (island || (stubs && (size_t)((char *)address - stubs) < patched[i].size)) {
			*bases = (struct unwind_bases){
				.function = island ? (char *)address - island->offset : stubs};
			return patched[i].unwind_entry;
		}
	}
	return find_description(address, bases);
}

/* __register_frame() would make libgcc take a lock for every frame, even in a signal handler. */
void patches_attach(const struct dl_phdr_info *module)
{
	static const struct redirection lookup = {"_Unwind_Find_FDE", find_with_stubs};
	static const void *unwinder;
	void *found = redirect_find(module, lookup.name);

	/* Some builds of glibc export a copy of their own, for old programs. */
	if (!agent.config.functions || !found || !redirect_find(module, "_Unwind_RaiseException") ||
	    redirect_place(module, &unwinder, 1))
		return;
	find_description = found;
	redirect(module, &lookup, 1);
}
