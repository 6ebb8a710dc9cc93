#pragma once

/* Declares a file's text as a string. The Makefile must list the file, as the compiler does not. */
#define EMBED(symbol, path) \
	__asm__(".pushsection .rodata\n" #symbol ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
	extern const char symbol[] __attribute__((visibility("hidden")))
