#include "tests/support/tree.h"

#include "base/entry.h"
#include "base/sysroot.h"

#include <ftw.h>
#include <string.h>

char *tree_new(void)
{
	char *tree = xasprintf("%s/pmutool-test-XXXXXX", getenv("TMPDIR") ?: P_tmpdir);

	if (!mkdtemp(tree))
		abort();
	return tree;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
	(void)info, (void)type, (void)walk;
	return remove(path);
}

void tree_remove(char **tree)
{
	sysroot_set(NULL);
	if (*tree && nftw(*tree, remove_entry, 16, FTW_DEPTH | FTW_PHYS))
		abort();
	free(take(*tree));
}

void tree_write_bytes(const char *tree, const char *path, const void *bytes, size_t size)
{
	scoped(freep) char *full = xasprintf("%s/%s", tree, path);
	scoped(entry_close) struct folder_entry entry = {0};

	if (error_discard(entry_find(&entry, full, true)))
		abort();

	FILE *file = fopen(full, "we");

	if (!file || fwrite(bytes, 1, size, file) != size || fclose(file))
		abort();
}

void tree_write(const char *tree, const char *path, const char *text)
{
	tree_write_bytes(tree, path, text, strlen(text));
}
