/* For the fuzzers that give damaged files to libdwfl. */
#pragma once

/* libelf 0.188 loses a table of names that libdwfl has it read from some damaged files. */
const char *__lsan_default_suppressions(void); // NOLINT(bugprone-reserved-identifier,cert-dcl*)
const char *__lsan_default_suppressions(void)  // NOLINT(bugprone-reserved-identifier,cert-dcl*)
{
	return "leak:libelf.so";
}
