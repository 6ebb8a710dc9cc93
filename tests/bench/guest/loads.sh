#!/bin/sh
# loads.sh TOOL RUN...: in a guest with a register model, counts two events that conflict under
# each load. RUN is one of
#   steady:SEED  periodic:SEED  phased:SEED  bursts:BURST_US:PERIOD_US
# It prints a line for each event: the kind of load, the truth, the estimate, and low and high.
set -eu
tool=$1
shift

if [ -e /proc/l2model ]; then
	names="dcache-ops ldrex" events=l2cache_0/dcache-ops/,l2cache_0/ldrex/
else
	# Each takes the front-end register.
	names="0x1c6:0x11 0x1c6:0x12" events=cpu/config=0x1c6,config1=0x11/,cpu/config=0x1c6,config1=0x12/
	"$tool" stat -o /dev/null -a -e "$events" sleep 0.05
fi

# Prints the length of the run in seconds, and then the load. A periodic one has 400 bursts or more.
describe() {
	echo "$1" | awk -F: '{
		srand($2)
		if ($1 == "steady") {
			printf "%.2f 1:%d", 1 + 2 * rand(), 10 + 90 * rand()
		} else if ($1 == "phased") {
			printf "3"
			for (n = 2 + int(8 * rand()); n > 0; n--)
				printf " %d:%d", 50000 + 600000 * rand(), 100 * rand()
			printf " 50000:100"
		} else {
			# Evenly over the octaves from 2 to 100 ms. The guest has an awk with no powers.
			period = 2000
			for (n = int(80 * rand()); n > 0; n--)
				period *= 1.05
			period = $1 == "bursts" ? $3 : int(period)
			burst = $1 == "bursts" ? $2 : int(period * (0.05 + 0.5 * rand()))
			printf "%.2f %d:100 %d:0", (period > 5000 ? period * 400e-6 : 2), burst, period - burst
		}
	}'
}

for run; do
	load=$(describe "$run")
	echo "${load#* }" >/proc/model_load
	# shellcheck disable=SC2016 # The inner shell expands it.
	"$tool" stat -j -o rows -a -e "$events" \
		sh -c 'cat /proc/*model >before; sleep "$0"; cat /proc/*model >after' "${load%% *}"
	for name in $names; do
		awk -v name="$name" -v kind="${run%%:*}" '$2 "" == name || $3 == name {
			sum += FILENAME == "after" ? $5 : -$5 } END { printf "%s %.0f\n", kind, sum }' before after
	done >truths
	grep '^{' rows | jq -r '"\(."counter-value") \(.low) \(.high)"' | paste -d' ' truths -
done
echo 1:100 >/proc/model_load
