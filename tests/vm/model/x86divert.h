/* Finding the kernel's functions, and putting x86model.c's in their place. */
#ifndef MODEL_X86DIVERT_H
#define MODEL_X86DIVERT_H

#include <linux/kprobes.h>
#include <linux/stop_machine.h>

#include <asm/text-patching.h>

/* A kprobe is a module's only way to look a function up. */
static void *find_function(const char *name)
{
	struct kprobe probe = {.symbol_name = name, .flags = KPROBE_FLAG_DISABLED};

	if (register_kprobe(&probe))
		return NULL;
	unregister_kprobe(&probe);
	return probe.addr;
}

/* Makes one of the kernel's accessors jump to ours. A kprobe's trap would slow each rotation. */
struct diversion {
	u8 *from;
	void *to;
};

/* The other CPUs are stopped, and rodata=off has left the kernel's code writable. */
static int write_jump(void *data)
{
	const struct diversion *diversion = data;
	u8 *at = diversion->from;

	at[0] = JMP32_INSN_OPCODE;
	*(s32 *)(at + 1) = (u8 *)diversion->to - at - JMP32_INSN_SIZE;
	return 0;
}

static int divert(const char *name, void *to)
{
	struct diversion diversion = {find_function(name), to};

	return diversion.from ? stop_machine(write_jump, &diversion, NULL) : -ENOENT;
}

#endif
