/* A scratch folder for made-up files. Any failure aborts. */
#pragma once

#include <stddef.h>

char *tree_new(void);
/* Removes the folder, and puts the sysroot back. Suits scoped(). */
void tree_remove(char **tree);

/* Makes the parent folders too. */
void tree_write(const char *tree, const char *path, const char *text);
void tree_write_bytes(const char *tree, const char *path, const void *bytes, size_t size);
