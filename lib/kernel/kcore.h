/* The kernel's memory, read through /proc/kcore and never written. */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct kcore;

/* Reads the ELF headers and nothing else. */
struct error *kcore_open(struct kcore **result);
void kcore_freep(struct kcore **kcore);

/* The kernel's architecture, as ELF's e_machine. */
unsigned int kcore_machine(const struct kcore *kcore);

/* Reads exactly those bytes. */
struct error *kcore_read(const struct kcore *kcore, uint64_t address, void *bytes, size_t size);
