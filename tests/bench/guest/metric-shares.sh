#!/bin/sh
# In a guest: the least-served event's share of the time, in percent, under pmutool and under perf.
# Prints "task GROUP OURS PERF'S" for each argument, and then "cpus ..." for every vendor's group.
set -u

# least TOOL GROUP TARGET...: perf 6.1 cuts its percentages down to whole numbers, so a share is
# taken from the running times. A group that perf lacks or refuses gives "none".
least() {
	tool=$1 group=$2
	shift 2
	"$tool" stat -x ';' -o rows -e cpu-clock -M "$group" "$@" >/dev/null 2>&1 || : >rows
	awk -F ';' '$1 == "<not supported>" || $3 == "" || $3 ~ /_time$/ { next }
		$3 == "cpu-clock" { whole = $4; next }
		!n++ || $4 + 0 < least { least = $4 + 0 }
		END { if (n && whole) printf "%.2f\n", 100 * least / whole; else print "none" }' rows
}

for name; do
	echo "task $name $(least pmutool "$name" split) $(least perf "$name" split)"
done
for name in $(pmutool list --metrics -j | jq -r '.groups[].name' | grep -vxE 'ipc|branch|cache|tlb|stalls'); do
	theirs=$(least perf "$name" -a sleep 2)
	[ "$theirs" = none ] || echo "cpus $name $(least pmutool "$name" -a sleep 2) $theirs"
done
