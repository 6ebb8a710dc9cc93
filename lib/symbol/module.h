/*
 * Names and frames for user code. A module is one ELF file that a program ran. It is opened only
 * when it is needed, and only if it is the very file that was mapped: its build ID proves that, or
 * else its stamp. It gives the function at an address, and lines.h gives the source lines.
 * search.h finds a file after the run, space.h keeps mappings, and jit.h names code with no file.
 */
#pragma once

#include "base/elfutils.h"
#include "base/error.h"
#include "base/identity.h"
#include "symbol/ranges.h"

#include <sys/stat.h>

#define MODULE_VDSO "[vdso]"

/* Enough of a file's status to tell that it was written or replaced. Zeroed if it is missing. */
struct module_stamp {
	uint64_t inode, size, modified_ns, changed_ns;
};

/*
 * A process that has the file mapped. The path is that process's, so in our own mount namespace it
 * may lead nowhere or to another file. So may any path, once the file is deleted or replaced.
 */
struct module_user {
	uint32_t pid, parent; /* 0 if not known */
	uint64_t address;
};

struct module {
	char *path;
	char *build_id;            /* in hex; "" until known, or if there is none */
	struct module_stamp stamp; /* of the file that ran */
	struct error *failure;     /* why it could not be opened */
	struct module_user user;   /* the latest that it was sought through */
	unsigned int attempts;     /* to open it through further processes */
	bool was_asked;            /* a mark for its owner, which looks at each file only once */
	struct identity *identity; /* what all who ran it may read, or NULL if none is known */
	const char *symfs;         /* a further folder for its debug file, or NULL */
	struct error *refusal;     /* the first of its debug files that was not to be read */

	/* The rest is set while it is open. Addresses are the file's own, as objdump shows them. */
	int fd;
	uid_t owner;
	Elf *elf;
	Dwfl *session;
	Dwfl_Module *handle;
	struct ranges segments; /* file offsets, each to its first address */
	uint64_t low, high;     /* the addresses that it takes when it is loaded */
	struct ranges symbols, variables;
	bool is_debug_file; /* it has the names of the code, but not the code itself */
	bool symbols_read, variables_read;
	bool has_all_symbols; /* and not only those that module_expect() asked for */
	bool is_stripped;     /* of its local symbols */
	bool symbols_lost;    /* it has a symbol table, of which some could not be read */
	const struct frame_index *index; /* of the unwind tables, or NULL */
	uint64_t index_address;
	const Elf_Data *eh_frame; /* those tables, once they are needed */
	uint64_t eh_frame_address;
	bool debug_frame_mended; /* see discarded.h */
	struct go_table *go;     /* see module_go() */
	bool go_sought;
	struct namesakes *namesakes; /* see namesakes_keep() */

	/* Addresses are named in order, so most are in the function of the one before. */
	struct {
		size_t symbol, entry;
		uint64_t no_stub; /* an address that is known to be in none */
		const struct range *named;
		const char *name;
	} latest;
};

/* The stamp of the user's file of that inode, or of any if it is 0. */
struct module_stamp module_stamp(const char *path, struct module_user user, uint64_t inode);
/* Renaming or removing a file moves its change time, so that is not compared. */
bool module_same_contents(struct module_stamp a, struct module_stamp b);
char *module_format_build_id(const uint8_t *bytes, size_t size);

/* The file must have the build ID, or if that is "" the stamp. MODULE_VDSO is our own vDSO. */
struct module *module_new(const char *path, const char *build_id, struct module_stamp stamp);
void module_free(struct module *module);
void module_freep(struct module **module);

/* Opens it on first use. If that fails, `failure` says why. */
bool module_open(struct module *module);

/* The same, and tries again if it has so far failed only through other processes. */
bool module_open_through(struct module *module, struct module_user user);

/* Opens it only by its path, and with that user's rights, as untrusted_open() does. */
struct error *module_open_as(struct module *module, const struct identity *user);

/* Notes that a user with these ids ran it. */
void module_add_identity(struct module *module, const struct identity *identity);
/* The same of a process, if that still runs and has the open file mapped. */
void module_add_process(struct module *module, struct module_user user);

/* Whose rights count for the files that an open module names. */
struct identity module_identity(const struct module *module);

/* It is opened again on its next use. */
void module_close(struct module *module);

/* Whether its path leads to the open file, so that closing it loses nothing for now. */
bool module_is_at_path(const struct module *module);

/* As module_open(), but it also notices a file that was overwritten since it was opened. */
bool module_recheck(struct module *module);

/* The same after the run, when a large file may be mapped. */
bool module_reopen(struct module *module);

/* The address of a file offset in an open module. */
bool module_address(const struct module *module, uint64_t offset, uint64_t *address);

/* The file offset of the byte that is loaded `distance` bytes after the file's first. */
bool module_offset(const struct module *module, uint64_t distance, uint64_t *offset);

/* Reads what is loaded at the address, as far as the end of its segment. Gives how many bytes. */
size_t module_read(const struct module *module, uint64_t address, void *bytes, size_t size);

/* The first section of that name, with its header; or NULL. */
Elf_Scn *module_elf_section(Elf *elf, const char *name, GElf_Shdr *header);

static inline bool module_section(const struct module *module, const char *name, GElf_Shdr *header)
{
	return module_elf_section(module->elf, name, header);
}

/* Whether one section of code has both addresses. */
bool module_is_in_section_of(const struct module *module, uint64_t start, uint64_t address);

struct module_function {
	const char *name; /* NULL if it is stripped; lives as long as the module is open */
	uint64_t start;   /* the address itself if nothing says where the function starts */
};

struct module_function module_function(struct module *module, uint64_t address);

/* The symbol of the variable at that address, or NULL. It lives as long as the module is open. */
const char *module_variable(struct module *module, uint64_t address);

/* How many symbols libdwfl has; none if a name might run past the end of its table. */
int module_count_symbols(const struct module *module);

/* Gives the name of one of those, or NULL. The symbol's value is then its address. */
const char *module_symbol(const struct module *module, int index, GElf_Sym *symbol);
bool module_is_code(const GElf_Sym *symbol, const char *name);
/* As module_symbol(), for one of the ranges in `symbols`. */
const char *module_symbol_of(const struct module *module, const struct range *range,
			     GElf_Sym *symbol);

struct addresses {
	VEC(uint64_t);
};

/*
 * Reads only the symbols that hold those addresses, which is faster, and sorts the addresses. Clear
 * `symbols_read` before asking about any others. With NULL, it reads all.
 */
void module_expect(struct module *module, struct addresses *addresses);
