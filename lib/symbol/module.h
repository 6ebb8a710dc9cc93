/* One ELF file that a program ran, opened only when it is needed and only if it is unchanged. */
#pragma once

#include "base/error.h"
#include "symbol/ranges.h"

#include <elfutils/libdwfl.h>
#include <sys/stat.h>

#define MODULE_VDSO "[vdso]"

/* Enough of a file's status to tell that it was written or replaced. Zeroed if it is missing. */
struct module_stamp {
	uint64_t inode, size, modified_ns, changed_ns;
};

struct module {
	char *path;
	char *build_id;            /* in hex; "" until known, or if there is none */
	struct module_stamp stamp; /* of the file that ran */
	struct error *failure;     /* why it could not be opened */

	/* The rest is set while it is open. Addresses are the file's own, as objdump shows them. */
	int fd;
	Elf *elf;
	Dwfl *session;
	Dwfl_Module *handle;
	struct ranges segments; /* file offsets, each to its first address */
	struct ranges symbols;
	bool symbols_read;
	const struct frame_index *index; /* of the unwind tables, or NULL */
	uint64_t index_address;
};

struct module_stamp module_stamp(const char *path);
char *module_format_build_id(const uint8_t *bytes, size_t size);

/* The file must have the build ID, or if that is "" the stamp. MODULE_VDSO is our own vDSO. */
struct module *module_new(const char *path, const char *build_id, struct module_stamp stamp);
void module_free(struct module *module);

/* Opens it on first use. If that fails, `failure` says why. */
bool module_open(struct module *module);

/* The same after the run: it also notices a file that was overwritten since it was opened. */
bool module_reopen(struct module *module);

/* The address of a file offset in an open module. */
bool module_address(const struct module *module, uint64_t offset, uint64_t *address);

bool module_section(const struct module *module, const char *name, GElf_Shdr *header);

struct module_function {
	const char *name; /* NULL if it is stripped; lives as long as the module is open */
	uint64_t start;   /* the address itself if nothing says where the function starts */
};

struct module_function module_function(struct module *module, uint64_t address);

struct addresses {
	VEC(uint64_t);
};

/* Promises to ask for the function of no other address, which spares sorting the other symbols. */
void module_expect(struct module *module, struct addresses *addresses);
