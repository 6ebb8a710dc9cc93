/*
 * filters NAME...: for each name in turn, loads a BPF program, spends 0.2 s of CPU time running it
 * on a made-up packet, and unloads it. None is attached to anything. With no name, the status says
 * whether the kernel allows this.
 */
#include "tests/programs/scenario.h"

#include <linux/bpf.h>
#include <time.h>

enum {
	DIVISIONS = 500
};

static int load(const char *name)
{
	struct bpf_insn code[DIVISIONS + 2] = {{BPF_ALU | BPF_MOV | BPF_K, .imm = -1}};
	union bpf_attr attr;

	for (int i = 1; i <= DIVISIONS; i++)
		code[i] = (struct bpf_insn){BPF_ALU | BPF_DIV | BPF_K, .imm = 3};
	code[DIVISIONS + 1].code = BPF_JMP | BPF_EXIT;
	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	attr.insns = (unsigned long)code;
	attr.insn_cnt = DIVISIONS + 2;
	attr.license = (unsigned long)"";
	snprintf(attr.prog_name, sizeof(attr.prog_name), "%s", name);
	return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
}

static void run(int program)
{
	static const char packet[64];
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.test.prog_fd = (__u32)program;
	attr.test.data_in = (unsigned long)packet;
	attr.test.data_size_in = sizeof(packet);
	attr.test.repeat = 1000;
	must(!syscall(SYS_bpf, BPF_PROG_TEST_RUN, &attr, sizeof(attr)));
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		const int program = load(argv[i]);
		const clock_t end = clock() + CLOCKS_PER_SEC / 5;

		while (clock() < end)
			run(program);
		close(program);
	}
	return argc == 1 && load("trial") < 0;
}
