/* Call frame information that leads an unwinder from a stub to the code that it stands for. */
#pragma once

#include "arch/patch.h"

/*
 * Appends a common entry and a frame description, as in .eh_frame, to the job's code, and then
 * its struct stub_islands. Gives the offset of the description.
 */
uint32_t unwind_entry_add(struct patch_job *job);
