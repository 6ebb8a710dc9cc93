/* A process's rank in an MPI or Slurm job, which its launcher puts in its environment. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool rank_of_self(uint64_t *rank);
bool rank_of_process(uint32_t pid, uint64_t *rank);
