#!/usr/bin/env bash
# How good the estimates and their intervals are under uneven loads, and what the rotation costs.
# shellcheck source=common.sh
source "$ROOT/tests/bench/common.sh"

guest() {
	"$ROOT/tests/vm/run" "$1" --with linux-perf --timeout 1500 \
		--file "$ROOT/tests/bench/guest/loads.sh" --file "$ROOT/tests/bench/guest/rival.sh" -- "${@:2}"
}

# In percent and in order, for the lines of loads.sh on standard input.
errors() {
	awk '{ e = 100 * ($3 - $2) / $2; printf "%.2f\n", e < 0 ? -e : e }' | sort -g
}

bursts=()
for period in 2 3 4 5 8 10 12 16 20 24 32 40 50 64 80 100; do
	bursts+=("bursts:$((period * 100)):${period}000" "bursts:$((period * 500)):${period}000")
done
guest centriq sh loads.sh pmutool "${bursts[@]}" >ours
guest centriq sh loads.sh perf "${bursts[@]}" >perfs
figure "bursts every 2 to 100 ms: median error, percent" "$(errors <ours | median)" at-most 5
figure "the worst error" "$(errors <ours | tail -n 1)" at-most 20
figure "the worst error under perf" "$(errors <perfs | tail -n 1)"

guest centriq sh loads.sh pmutool steady:{1..40} periodic:{1..100} phased:{1..100} >seeded
held=$(awk '$1 != "steady" { n++; held += $4 <= $2 && $2 <= $5 } END { printf "%.1f", 100 * held / n }' seeded)
figure "200 uneven loads: intervals that hold the truth, percent" "$held" at-least 90
figure "the same" "$held" at-most 99
figure "40 steady loads: the widest interval, percent" \
	"$(awk '$1 == "steady" { printf "%.2f\n", 100 * ($5 - $4) / $3 }' seeded | sort -g | tail -n 1)" at-most 2
figure "their worst error" "$(grep ^steady seeded | errors | tail -n 1)" at-most 1

for machine in icelake power9; do
	# shellcheck disable=SC2016 # The guest expands it.
	guest "$machine" sh -c 'for when in before during; do
		echo $when $(sh rival.sh pmutool $when) $(sh rival.sh perf $when); done' >rivals
	while read -r when ours perfs; do
		figure "$machine, a rival from $when the run: least share (perf: $perfs)" "$ours" \
			at-least "$(awk "BEGIN { print $perfs - 5 }")"
	done <rivals
done

# On one CPU, the elapsed time counts the instructions of the program, the kernel and the tool.
# shellcheck disable=SC2016 # The guest expands it.
guest icelake sh -c 'took() { "$1" stat -x, -o rows -e "duration_time,$2" steps 2000000000 >/dev/null
		grep duration_time rows | cut -d, -f1; }
	one=cpu/config=0x1c6,config1=0x11/ two=cpu/config=0x1c6,config1=0x12/
	for tool in pmutool perf; do echo $(took $tool $one) $(took $tool $one,$two); done' |
	awk '{ printf "%.2f\n", 100 * ($2 / $1 - 1) }' >slowdowns
figure "slowdown by the kernel's rotation, percent" "$(sed -n 2p slowdowns)"
figure "slowdown by ours, in points more" "$(awk 'NR == 1 { ours = $1 } END { print ours - $1 }' slowdowns)" at-most 1
