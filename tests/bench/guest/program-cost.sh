#!/bin/sh
# program-cost.sh PROGRAM WAY...: in a guest, where a nanosecond is an instruction. Each way of
# profiling runs a real program at two periods, so that start-up cancels out. It prints the program,
# the way, and the instructions for each further sample: inside the program, and in all.
set -eu
program=$1
shift

cat >parse.py <<'END'
import ast, textwrap
source = open(textwrap.__file__).read()
for _ in range(12):
    tree = ast.parse(source)
    ast.dump(tree)
    compile(tree, "textwrap", "exec")
END
head -c 900000 /usr/bin/python3 >input
# Both would change the program's own work from one run to the next.
export PYTHONHASHSEED=0
echo 0 >/proc/sys/kernel/randomize_va_space
case $program in
python3) work="python3 -S parse.py" ;;
xz) work="xz -6 -T1 -k -f input" ;;
esac

# ours PERIOD OPTION...: prints the program's time, the whole time and the samples.
ours() {
	period=$1
	shift
	# shellcheck disable=SC2086
	cputime pmutool ebb-run --backend ebb -c "$period" -o cost.pb.gz "$@" cputime $work
	pmutool report -j cost.pb.gz | sed -n 's/.*"samples":\([0-9]*\),"weight":[0-9]*,"lost":0,.*/\1/p'
}

# A clock's period is doubled, because the kernel would throttle it otherwise.
theirs() {
	period=$((2 * $1))
	shift
	# shellcheck disable=SC2086
	cputime sh -c "perf record -q --no-bpf-event -B -N -e cpu-clock:u -c $period -o cost.data $* \
		cputime $work && perf report -i cost.data --stdio --no-children >/dev/null 2>&1"
	perf report --stats -i cost.data | awk '/SAMPLE events/ { print $3; exit }'
}

# Fills the page cache.
ours 800000 >/dev/null
for way; do
	case $way in
	flat) set -- ours ;;
	stacks) set -- ours -g --no-python ;;
	python) set -- ours -g ;;
	flat-timed) set -- ours --timeline ;;
	stacks-timed) set -- ours -g --no-python --timeline ;;
	perf-flat) set -- theirs ;;
	perf-stacks) set -- theirs -g ;;
	esac
	how=$1
	shift
	[ "$how" = ours ] || theirs 800000 "$@" >/dev/null
	{ "$how" 80000 "$@" && "$how" 20000 "$@"; } | awk -v name="$program $way" '
		{ v[NR] = $1 }
		END {
			if (NR != 6) exit 1
			printf "%s %.1f %.0f %d\n", name, (v[4] - v[1]) / (v[6] - v[3]), (v[5] - v[2]) / (v[6] - v[3]), v[6] - v[3]
		}'
done
