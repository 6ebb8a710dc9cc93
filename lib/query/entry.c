#include "query/entry.h"

#include "base/text.h"
#include "query/origin.h"

#include <fnmatch.h>

/* As Linux names them on x86-64, arm64 and POWER. */
static const char *const kernel_entries[] = {
	[ENTRY_FAULT] = "@(*page_fault*|*_exc_*|el0_[di]a|data_access*|instruction_access*)",
	[ENTRY_INTERRUPT] = "@(*sysvec_*|*common_interrupt*|el0*_irq*|decrementer*|hardware_int*)",
	[ENTRY_SYSTEM_CALL] = "@(entry_SYSCALL*|do_syscall_*|el0_svc*|system_call*)",
};

static const char *name_at(const struct profile *profile, const struct profile_sample *sample,
			   size_t depth)
{
	const struct profile_location *location =
		profile_location(profile, sample->locations[depth]);

	return profile_text(profile, profile_real_function(profile, location)->name);
}

static bool in_kernel(const struct profile *profile, const struct profile_sample *sample,
		      size_t depth)
{
	const uint32_t module = profile_location(profile, sample->locations[depth])->module;

	return text_after(profile_module_name(profile, module), "[kernel");
}

enum frame_entry entry_from(const struct profile *profile, const struct profile_sample *sample,
			    size_t depth)
{
	const char *inside = name_at(profile, sample, depth - 1);

	if (origin_is_wait(inside))
		return ENTRY_WAIT;
	if (!fnmatch("@(__restore_rt|__kernel_*sigreturn|__kernel_*sigtramp*)", inside,
		     FNM_EXTMATCH))
		return ENTRY_SIGNAL;
	if (in_kernel(profile, sample, depth) || !in_kernel(profile, sample, depth - 1))
		return ENTRY_CALL;
	while (depth--) {
		for (enum frame_entry entry = ENTRY_FAULT; entry < ENTRY_KERNEL; entry++)
			if (!fnmatch(kernel_entries[entry], name_at(profile, sample, depth),
				     FNM_EXTMATCH))
				return entry;
	}
	return ENTRY_KERNEL;
}
