/* The instructions by which longjmp() and the unwinder leave calls behind. */
#pragma once

#include "function/follow.h"

/* Notes the functions of a new file that lead to them. */
void landings_seek(struct followed_file *file);

/* Adds a module's. Without one that is barred, those calls are strays. */
void landings_add(struct follower *follower, size_t module);
