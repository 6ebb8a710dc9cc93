#!/usr/bin/env bash
# The view in the terminal: how soon it answers a key, and what `top` costs beside perf top.
# shellcheck source=common.sh
. "$ROOT/tests/bench/common.sh"
# shellcheck source=../support/redis.bash
. "$ROOT/tests/support/redis.bash"

if ! kernel-allows kernel; then
	echo "skipped: this user may not sample the kernel"
	exit
fi

cat >regex.cc <<'END'
#include <regex>
int main(int, char **argv) { return std::regex_match(argv[2], std::regex(argv[1])); }
END
for ((runs = 1, stacks = 0; stacks < 100000; runs++)); do
	pmutool record -q -g -F 4000 -o clang.$runs.pb.gz clang++ -O2 -g -c regex.cc
	stacks=$(pmutool report --format folded --no-inline clang.*.pb.gz 2>/dev/null | wc -l)
done
pmutool report -o all.pb.gz clang.*.pb.gz 2>/dev/null
figure "clang's profile: stacks that differ in their functions" "$stacks" at-least 100000

# Every kind of key, on the heaviest rows: after t, the first function has all of the profile.
keys=Down,PgDn,End,Home,Enter,Up,Enter,s,Esc,Esc,Esc,/,m,a,Enter,x,u,t,Enter,Esc,f,u
keys+=',2,Down,Enter,Down,/,a,l,Enter,f,u,3,Enter,u,4,5,6,Enter,1,i,?,e,1,>'
/usr/bin/python3 "$ROOT/tests/bench/keys.py" 5 "$keys" pmutool report --tui all.pb.gz >answers
figure "ms to answer a key: the median of $(wc -l <answers)" "$(cut -d ' ' -f 1 answers | median)" at-most 50
read -r slowest key < <(sort -gr answers)
figure "the slowest, which is $key" "$slowest" at-most 50
figure "keys that take longer than 50 ms" "$(awk '$1 > 50' answers | wc -l)" at-most 0
/usr/bin/python3 "$ROOT/tests/bench/keys.py" 5 /,_,i,n,t,Enter,a pmutool report --tui all.pb.gz >answers
figure "ms for the instructions of _int_malloc" "$(tail -n 1 answers | cut -d ' ' -f 1)" at-most 50

# Each of 8 threads sleeps 15,000 times, at the end of a random path through four functions.
cat >sleepers.c <<'END'
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
static void (*next[4])(int, int);
#define STEP(n) static void f##n(int left, int way) { if (left) next[way & 3](left - 1, way >> 2); else usleep(500); }
STEP(0) STEP(1) STEP(2) STEP(3)
static void *run(void *arg) { for (int i = 0; i < 15000; i++) f0(14, rand()); return arg; }
int main(void)
{
	pthread_t threads[8];
	next[0] = f0, next[1] = f1, next[2] = f2, next[3] = f3;
	for (int i = 0; i < 8; i++) pthread_create(&threads[i], NULL, run, NULL);
	for (int i = 0; i < 8; i++) pthread_join(threads[i], NULL);
}
END
cc -O0 -pthread -o sleepers sleepers.c
pmutool record -q --wall --call-graph fp -o wall.pb.gz ./sleepers 2>/dev/null
figure "a wall-clock profile: stacks" "$(pmutool report --format folded wall.pb.gz 2>/dev/null | wc -l)" at-least 100000
/usr/bin/python3 "$ROOT/tests/bench/keys.py" 5 Down,Enter,Esc,f,u,x,u,t,I,2,3,7 pmutool report --tui wall.pb.gz >answers
figure "ms for its slowest key but the last" "$(sed '$d' answers | sort -gr | awk 'NR == 1 { print $1 }')" at-most 50
figure "ms for its table of waits" "$(tail -n 1 answers | cut -d ' ' -f 1)" at-most 50

tm() {
	tmux -S "$PWD/tmux" -f /dev/null "$@"
}
trap 'stop_redis; tm kill-server 2>/dev/null || true' EXIT
start_redis
load_redis

# use PID: the CPU milliseconds and resident KiB of that process and its children.
use() {
	local pid
	for pid in "$1" $(pgrep -P "$1"); do
		cat "/proc/$pid"/task/*/schedstat | awk '{ print $1 / 1e6, 0 }'
		awk '/^VmRSS/ { print 0, $2 }' "/proc/$pid/status"
	done | awk '{ ms += $1; kib += $2 } END { print ms, kib }'
}

# watch SECONDS COMMAND...: prints its use after 10 s, and at the end if it then shows a table.
watch() {
	local pid
	pid=$(tm new-session -dP -F '#{pane_pid}' -x 120 -y 40 "${@:2}")
	sleep 10
	use "$pid"
	sleep $(($1 - 10))
	tm capture-pane -p | grep -c '%.*\[kernel\]' >/dev/null && use "$pid"
	tm kill-server
	while pgrep -r D,R,S -s "$pid" >/dev/null; do sleep 0.1; done
}

while read -r mode rate <&3; do
	: >whole && : >steady
	for _ in 1 2 3; do
		options=(-e cpu-clock -F "$rate" --call-graph "$mode" -p "$REDIS")
		read -r ours_early _ ours _ < <(watch 30 pmutool top "${options[@]}" | xargs)
		read -r perf_early _ perf _ < <(watch 30 perf top -d 1 "${options[@]}" | xargs)
		ratio "$ours" "$perf" >>whole
		awk "BEGIN { print ($ours - $ours_early) / ($perf - $perf_early) }" >>steady
	done
	figure "top on redis, $mode, $rate Hz: CPU time in 30 s / perf top's" "$(median <whole)" at-most 0.5
	figure "the same without the first 10 s" "$(median <steady)" at-most 0.5
done 3<<'END'
dwarf 1000
fp 4000
END

read -r _ early _ late < <(watch 100 pmutool top -g -p "$REDIS" | xargs)
figure "top -g on redis: memory after 100 s / after 10 s" "$(ratio "$late" "$early")" at-most 1.05
figure "in MB" $((late * 1024 / 1000000))
