/* C++ names, and Rust's of both kinds, through libiberty; and Fortran's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * The name as its source spells it, less any symbol version. If that would take more than 64 KiB,
 * it stays as the linker spells it. The caller frees it.
 */
char *demangle(const char *symbol);

/* "kern::daxpy" for gfortran's or flang's symbol, to free; NULL for any other. */
char *demangle_fortran(const char *symbol);

/* C++ gives a constructor or a destructor several bodies, which have one name. */
enum structor_body {
	STRUCTOR_NONE,
	STRUCTOR_COMPLETE,
	STRUCTOR_BASE,     /* leaves out the virtual bases */
	STRUCTOR_UNIFIED,  /* gcc's, which does the work of both */
	STRUCTOR_DELETING, /* destroys the object, and then frees it */
};

enum structor_body demangle_structor(const char *symbol);

/* Whether it names the part of a function that the compiler moved away, as "f.cold" does. */
bool demangle_is_cold(const char *name);

/* Whether Rust made it. Its copies of a generic function have one name on purpose. */
bool demangle_is_rust(const char *symbol);

/*
 * A name less what a compiler adds to its own copies, as in "f.constprop.0" or "f() [clone .cold]".
 * The caller frees it. `serial` gets what LTO added to tell statics of one name apart, or 0.
 */
char *demangle_stem(const char *name, uint32_t *serial);

/* "f[...]" for "f[int]", as in the table of Go 1.18 to 1.20, to free; NULL without brackets. */
char *demangle_go_generic(const char *name);
