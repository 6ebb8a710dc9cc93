/*
 * What users of perf and likwid-perfctr type that pmutool does not take, and what to tell them. An
 * option that means the same here is in its command's own table instead. These tables are read
 * only after something has been refused, so they cost a good command line nothing.
 */
#pragma once

/*
 * The hint for a word that the subcommand has refused, or NULL. The word is an option ("-m"), an
 * option and its value ("--sort=cgroup") or a plain word. The subcommand "" is pmutool itself.
 */
const char *habit_hint(const char *command, const char *word);

/* The same for the start of a long option, since perf takes "--task" for "--tasks". */
const char *habit_hint_abbreviated(const char *command, const char *start);

/* Our word for what perf calls `value` in that option, or else `value` itself. */
const char *habit_synonym(const char *option, const char *value);
