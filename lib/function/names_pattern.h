/* One name as the user typed it, and how well a symbol fits it. */
#pragma once

#include "base/error.h"
#include "symbol/module.h"

/* From the loosest to the closest. The runtime is the C library and its like, and namespace std. */
enum name_fit {
	FIT_NONE,
	FIT_INTERNAL, /* the runtime's, and not exported or not named in full */
	FIT_UNUSED,   /* the runtime exports it, as libc does step(), but the program has no use for
			 it */
	FIT_PART,     /* solve, for Grid::solve(int) or Fortran's solve_ */
	FIT_WHOLE,    /* Grid::solve */
	FIT_SPELT,    /* with the very parameters and qualifiers */
};

struct name_pattern {
	char *typed;
	char *module, *file; /* each may be NULL */
	char *program;       /* the file of the command, if that is the module; or NULL */
	char *name;          /* what lies between them */
	char *plain;         /* with no arguments or parameters; for a glob, what fnmatch() gets */
	char *details;       /* likewise with them, and with no spaces; NULL if it has neither */
	char *needle;        /* a word that is in every symbol that fits, or "" */
	bool is_glob;
	bool is_imported; /* by the program or one of its own libraries */
};

struct name_patterns {
	VEC(struct name_pattern);
};

/* Adds those of a list with commas between them. */
struct error *name_patterns_parse(struct name_patterns *patterns, const char *list);
void name_patterns_free(struct name_patterns *patterns);
/* Where the last name of such a list starts. */
const char *name_patterns_last(const char *list);
/* The colon of MODULE:NAME, or NULL. */
const char *name_pattern_colon(const char *typed);

bool name_pattern_has_module(const struct name_pattern *pattern, const char *path);
bool name_pattern_has_file(const struct name_pattern *pattern, const char *path);
/* The linker counts as a part of libc, and libc as a part of the runtime. */
bool name_is_linker(const char *module_path);
bool name_is_libc(const char *module_path);
bool name_is_runtime(const char *module_path);

struct code_symbol {
	const char *name; /* it lives as long as the module is open */
	const char *unit; /* the file that a local symbol is from, or "" */
	uint64_t address;
	bool is_local, is_indirect;
	bool is_label; /* it has no type, as is common in assembly */
};

/* A module's functions, without stubs and cold parts. */
struct code_symbols {
	VEC(struct code_symbol);
	struct {
		VEC(const char *);
	} imports;
};

struct code_symbols code_symbols_read(struct module *module);
void code_symbols_free(struct code_symbols *symbols);

/* The spellings of a symbol. */
struct name_spelling {
	char *bare;  /* with no version */
	char *stem;  /* and without what marks a compiler's copy */
	char *full;  /* that, demangled */
	char *plain; /* that, with no type, arguments or parameters */
};

struct name_spelling name_spelling_of(const char *symbol);
void name_spelling_free(struct name_spelling *spelling);
/* The last part of a plain name. */
const char *name_own(const char *plain);

/* This leaves out the pattern's module and file. */
enum name_fit name_pattern_fit(const struct name_pattern *pattern,
			       const struct name_spelling *spelling, bool in_runtime,
			       bool is_local);
