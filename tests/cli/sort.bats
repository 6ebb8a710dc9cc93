#!/usr/bin/env bats
# Any question of one profile: --sort with a list of keys, and --tid.
load record

# Two ranks, each a process with a second thread.
ranks() {
	for rank in 0 1; do
		PMI_RANK=$rank pmutool ebb-run -g -o $rank.pb.gz calls $((40 + 80 * rank)) leaf thread
	done
	pmutool report 0.pb.gz 1.pb.gz -o all.pb.gz
}

report() {
	pmutool report -o out.json "$@"
}

@test "a list of keys gives a row for each combination, and they add up to the whole" {
	ranks
	report all.pb.gz --sort rank,thread,function
	holds '([.rows[].self_weight] | add) == .weight'
	holds '[.rows[] | [.rank, .tid, .module, .name]] | length == (unique | length)'
	for rank in 0 1; do
		equal "$(jq "[.rows[] | select(.rank == $rank and .name == \"long_leaf\").self] | add" out.json)" \
			"$(pmutool report -j $rank.pb.gz | jq '.functions[] | select(.name == "long_leaf").self')"
	done
	run -0 pmutool report all.pb.gz --sort rank,function
	matches "$output" 'Rank +Function.* 1 +long_leaf.* 0 +long_leaf'
}

@test "ranks have their own weights, and are the roots of their stacks" {
	ranks
	report all.pb.gz --sort rank
	equal "$(jq -c '[.ranks[] | [.rank, .self_weight]] | sort' out.json)" \
		"$(for rank in 0 1; do pmutool report -j $rank.pb.gz | jq "[$rank, .weight]"; done | jq -sc .)"
	run -0 pmutool report all.pb.gz --sort rank --format folded
	equal "$(cut -d ';' -f 1 <<<"$output" | sort -u)" $'rank 0\nrank 1'
}

@test "comm adds up the processes of one name, and each process keeps its command line" {
	pmutool ebb-run -o all.pb.gz sh -c 'split 0.05; split 0.1; calls 50 leaf' >/dev/null
	report all.pb.gz --sort comm
	holds '[.commands[:2][].name] == ["split", "calls"]'
	holds '(.commands[0].self_weight) == ([.processes[] | select(.name == "split").self_weight] | add)'
	holds '[.processes[:3][].command] | sort == ["calls 50 leaf", "split 0.05", "split 0.1"]'
	run -0 pmutool report all.pb.gz --sort process
	contains "$output" "split 0.05" "split 0.1"
}

@test "the many short processes of a build are added up by name" {
	needs make
	needs_perf_events
	printf 'all: %s\njob%%:\n\t@split 0.005\n' "$(echo job{1..60})" >Makefile
	MAKEFLAGS='' pmutool record -q -o all.pb.gz make -j4 >/dev/null
	report all.pb.gz
	holds '.commands[] | select(.name == "split").processes == 60'
	run -0 pmutool report all.pb.gz --sort process
	matches "$output" 'more, with .*--sort comm.*Command +Processes.* split +60'
}

@test "long command lines are shown from where they differ" {
	pmutool ebb-run -o all.pb.gz sh -c "split 0.1 $(echo -DOPTION{1..20}) a.c
		split 0.1 $(echo -DOPTION{1..20}) b.c; split 0.1 $(printf '/folder%s' {1..20})/c.c
		split 0.1 $(printf '/folder%s' {1..20})/d.c" >/dev/null
	for output in "$(pmutool report all.pb.gz --sort process)" \
		"$(on_terminal 80 pmutool report all.pb.gz --sort process)"; do
		contains "$output" '... a.c' '... b.c' '.../c.c' '.../d.c'
	done
}

@test "a server's children have the titles that they gave themselves" {
	needs cc
	needs_perf_events
	cat >server.c <<-'EOF'
		#include "tests/programs/burn.h"
		#include <string.h>
		#include <sys/wait.h>
		#include <unistd.h>
		BURNER(serve)
		int main(int argc, char **argv)
		{
			for (int i = 1; i < argc; i++) {
				if (fork())
					continue;
				burn(serve, 0.02);
				usleep(300000);
				strcpy(argv[0], i == 1 ? "server: writer" : "server: reader");
				usleep(300000);
				burn(serve, 0.02);
				usleep(300000);
				_exit(0);
			}
			while (wait(NULL) > 0)
				continue;
		}
	EOF
	cc -O1 -I"$ROOT" -o server server.c
	pmutool record -q -o all.pb.gz ./server -- --
	run -0 pmutool report all.pb.gz --sort process
	contains "$output" "server: writer" "server: reader"
}

@test "time in any MPI is set apart, as far as the stacks tell" {
	local library
	for library in libmpi.so.40.30.4 libopen-pal.so.80 mca_btl_vader.so libmpich.so.12 \
		libmpifort.so.12 libmpi_gnu_123.so.12 libmpi_ibm.so.3 mca_pml_pami.so; do
		stacks all.pb.gz <<-EOF
			10 pid=1 rank=0|main|work
			1 pid=1 rank=0|main|work|memcpy@/lib/libc.so.6
			12 pid=1 rank=0|main|wait@/opt/$library|sched_yield@/lib/libc.so.6|schedule@[kernel]
			4 pid=1 rank=0|ucp_worker_progress@/lib/libucp.so.0
			4 pid=1 rank=0|advance@/lib/libpami.so.3
			3 pid=1 rank=0|poll@/lib/libc.so.6
			2 pid=1 rank=0|[cut off]|poll@/lib/libc.so.6|do_poll@[kernel]
			33 pid=2 rank=1|exp@/lib/libm.so.6
			1 pid=1234567 process=hydra_pmi_proxy command=/usr/bin/hydra_pmi_proxy|main|wait@/opt/$library
		EOF
		report all.pb.gz
		for list in ranks processes; do
			holds "[.${list}[] | [.rank, (.own_weight, .mpi_weight, .unsure_weight) / 1e6]] ==
				[[1, 33, 0, 0], [0, 11, 20, 5], [null, 0, 1, 0]]"
		done
	done
	holds '.mpi == {ranks: 2, own_weight: 44e6, mpi_weight: 20e6, unsure_weight: 5e6, imbalance: 1.5}'
	for key in rank process; do
		run -0 pmutool report all.pb.gz --sort $key
		matches "$output" 'Own work +In MPI +Unsure .*Rank.* 11.0 ms +20.0 ms +5.00 ms .* 0'
		contains "$(tr -s ' \n' ' ' <<<"$output")" 'no caller known' '29% to 36% in MPI' \
			'from 11.0 ms (rank 0) to 33.0 ms (rank 1), which is 1.50 times'
	done
	equal "$(on_terminal 80 pmutool report all.pb.gz --sort process | sed 's/\x1b[^m]*m//g' | grep -c '.\{81\}')" 0
	contains "$(pmutool report all.pb.gz | tr '\n' ' ')" '--sort rank'
}

@test "a static MPI is known by its functions, and its transports alone are no MPI" {
	stacks all.pb.gz <<<$'3 rank=0|main|PMPI_Wait|spin\n1 rank=0|main'
	report all.pb.gz
	holds '.mpi | .mpi_weight == 3e6 and .own_weight == 1e6'
	stacks all.pb.gz <<<$'3 rank=0|main|send@/lib/libucp.so.0\n1 rank=1|add@/lib/libmpir.so.23'
	report all.pb.gz
	holds '.mpi == null and .ranks[0].own_weight == null'
}

@test "a command line is text, whatever it holds" {
	pmutool ebb-run -o all.pb.gz split 0.05 $'\e[2J' $'a\nb' $'\xff' >/dev/null
	run -0 pmutool report all.pb.gz --sort process
	lacks "$output" $'\e'
	report all.pb.gz --sort process
	holds '.processes[0].command | startswith("split 0.05 ")'
}

@test "each back end knows the CPU of a sample" {
	local backends=(timer) cpu
	cpu=$(sed -nE 's/^Cpus_allowed_list:.*[^0-9]([0-9]+)$/\1/p' /proc/self/status)
	kernel-allows events >/dev/null && backends+=(perf)
	for backend in "${backends[@]}"; do
		taskset -c "$cpu" pmutool ebb-run --backend "$backend" -o all.pb.gz split 0.1 >/dev/null
		report all.pb.gz --sort cpu
		holds "[.cpus[] | [.cpu, .self]] == [[$cpu, .samples]]"
	done
}

@test "--tid keeps one thread" {
	pmutool ebb-run -o all.pb.gz calls 60 leaf thread
	report all.pb.gz
	read -r tid weight < <(jq -r '.threads[] | select(.name == "worker") | "\(.tid) \(.self_weight)"' out.json)
	report all.pb.gz --tid "$tid"
	holds ".weight == $weight and [.threads[].tid] == [$tid]"
	equal "$(hottest out.json)" "calls long_leaf"
}

@test "a key that is unknown, or that the profile lacks, is named" {
	printf 'main;work 3\n' >in.folded
	run -2 pmutool report in.folded --sort function,size
	contains "$output" "'size'" "comm|rank|cpu"
	for key in rank cpu; do
		run pmutool report in.folded --sort $key
		matches "${output,,}" "no (sample has an? )?$key"
	done
}
