#!/usr/bin/env bats
# Agreement with perf and with Google's pprof, and runs under Open MPI.
load common
load profile

# agrees_with_perf COMMAND...: both tools sample the very same run.
agrees_with_perf() {
	local share name compared=0
	needs perf
	needs "$1"
	needs_perf_events
	perf record -q --no-bpf-event --buildid-mmap -B -N -e cpu-clock:u -c 70001 -o perf.data -- \
		pmutool ebb-run --backend perf -e cpu-clock:u -c 60013 -o out.json -- "$@" >/dev/null
	"$BATS_TEST_DIRNAME/perf-functions" "${1##*/}" >theirs
	jq '.functions[].name |= sub("\\(.*"; "")' out.json >ours.json
	while read -r share name; do
		near "$(percent ours.json "$name")" "$share" 3 || fail "in $name" || return
		((++compared))
	done < <(head -n 5 theirs)
	equal "$compared" 5
	# The other way too, or a wrong name that perf lacks would pass.
	name=$(jq -r '.functions[0].name' ours.json)
	near "$(grep -F " $name" theirs | awk 'NR == 1 { print $1 }')" "$(percent ours.json "$name")" 3
}

@test "xz's top functions agree with perf report" {
	seq 300000 >numbers
	agrees_with_perf xz -6 -T1 -c numbers
}

@test "python3's top functions agree with perf report" {
	agrees_with_perf /usr/bin/python3 -c 'print(sum(len(str(i * i)) for i in range(5000000)))'
}

@test "a C++ program's top functions agree with perf report" {
	cat "$ROOT"/lib/{base,profile,render}/*.c >all.c
	agrees_with_perf clang-format all.c
}

# Debian has only pprof's source, so it is built once and kept.
build_pprof() {
	local cache=${XDG_CACHE_HOME:-$HOME/.cache}/pmutool source=/usr/share/gocode
	needs go
	[[ -d $source/src/github.com/google/pprof ]] || skip "pprof's source is not installed"
	PPROF=$cache/pprof
	[[ -x $PPROF ]] && return
	mkdir -p "$cache"
	GO111MODULE=off GOPATH=$source GOCACHE=$PWD/go-cache go build -o "$PPROF.$$" github.com/google/pprof
	mv "$PPROF.$$" "$PPROF"
}

@test "Google's pprof reads our file with the same totals, and we read its copy" {
	build_pprof
	pmutool ebb-run -g -o out.pb.gz calls 60 leaf recursive library thread inline
	pmutool report --inline out.pb.gz -o out.json
	"$PPROF" -top -sample_index=samples -nodefraction=0 -symbolize=none out.pb.gz >top
	contains "$(<top)" "Total samples = $(jq .samples out.json) "
	diff <(awk '$2 ~ /[0-9]%$/ && $6 != "[cut" { print $6, $1, $4 }' top | sort) \
		<(jq -r '.functions | group_by(.name)[] |
			"\(.[0].name) \(map(.self) | add) \(map(.total) | add)"' out.json | sort)
	contains "$("$PPROF" -tags out.pb.gz)" "thread:" "worker" "pid:"
	"$PPROF" -proto -symbolize=none -output copy.pb.gz out.pb.gz
	diff <(pmutool report --format folded out.pb.gz) <(pmutool report --format folded copy.pb.gz)
}

# Sets MPIRUN to a command that needs only loopback and shared memory.
needs_mpirun() {
	needs mpirun
	# Open MPI 5 refuses loopback by name, and uses it alone on one host.
	[[ $(mpirun --version) =~ \)\ [1-4]\. ]] && export OMPI_MCA_oob_tcp_if_include=lo
	export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader HWLOC_COMPONENTS=-gl
	MPIRUN=(mpirun --allow-run-as-root --oversubscribe --bind-to none)
}

@test "a 1:3 imbalance of ranks is plain, though the idle one spins" {
	needs_mpirun
	needs cc
	needs_perf_events
	# Open MPI's headers are in a far larger package.
	cat >job.c <<-'EOF'
		#include "tests/programs/burn.h"
		extern char ompi_mpi_comm_world[];
		int MPI_Init(int *, char ***), MPI_Comm_rank(void *, int *), MPI_Barrier(void *), MPI_Finalize(void);
		BURNER(work)
		int main(void)
		{
			int rank;
			MPI_Init(0, 0);
			MPI_Comm_rank(ompi_mpi_comm_world, &rank);
			burn(work, rank ? 0.3 : 0.1);
			MPI_Barrier(ompi_mpi_comm_world);
			return MPI_Finalize();
		}
	EOF
	cc -O1 -I"$ROOT" -o job job.c -l:libmpi.so.40
	OMPI_MCA_mpi_yield_when_idle=1 pmutool record -q -g -e cpu-clock -o job.pb.gz "${MPIRUN[@]}" -n 2 ./job </dev/null
	OMPI_MCA_mpi_yield_when_idle=0 "${MPIRUN[@]}" -n 2 pmutool record -q -e cpu-clock -o 'rank.%r.pb.gz' ./job </dev/null
	pmutool report -o with-stacks.json job.pb.gz
	pmutool report -o flat.json rank.*.pb.gz
	for file in with-stacks.json flat.json; do
		equal "$(jq -c '[.processes[] | select(.name == "job") | [.rank, .mpi_weight > 0]]' $file)" '[[1,true],[0,true]]'
		near "$(jq '.ranks | INDEX(.rank) | .["1"].own_weight / .["0"].own_weight' $file)" 3 0.5
	done
}

@test "each rank under mpirun saves a profile, and one report merges them" {
	needs_mpirun
	"${MPIRUN[@]}" -n 3 pmutool ebb-run -o 'prof.%r.pb.gz' calls 100 inline </dev/null
	equal "$(echo prof.*)" "prof.0.pb.gz prof.1.pb.gz prof.2.pb.gz"
	sum=$(for file in prof.*; do pmutool report -j "$file"; done | jq -s 'map(.samples) | add')
	pmutool report prof.*.pb.gz -o all.json
	equal "$(jq -c '[.samples, .profiles, (.processes | map(.pid) | unique | length)]' all.json)" "[$sum,3,3]"
	equal "$(hottest all.json)" "calls inlining"
}
