#!/usr/bin/env bash
# What a counted function's call costs, by the agent and by probes; and whether the calls of real
# programs' hottest functions agree with the kernel's own count.
# shellcheck source=common.sh
source "$ROOT/tests/bench/common.sh"

"$ROOT/tests/vm/run" power9 --with python3,xz-utils,sqlite3 --timeout 3000 \
	--file "$ROOT/tests/bench/guest/call-cost.sh" --file "$ROOT/tests/bench/guest/hottest.sh" \
	-- sh -c 'sh call-cost.sh && SAMPLING="-c 20000" EVENTS=cycles sh hottest.sh' >guest

cost() {
	awk -v name="$1" '$1 == name { print $2 }' guest
}

figure "POWER9, a call under EBB, four events: instructions" "$(cost ebb)" at-most 400
figure "the same by probes" "$(cost probe)"
figure "the agent through read(), one software event" "$(cost read)"

# call_ns WAY EVENTS: from the difference that 200,000 more calls make.
call_ns() {
	local count=(pmutool stat --function empty --function-by "$1" -e "$2" -o /dev/null counted empties)
	awk -v few="$(seconds "${count[@]}" 1)" -v many="$(seconds "${count[@]}" 200001)" \
		'BEGIN { printf "%.0f\n", (many - few) * 1e9 / 200000 }'
}

for events in page-faults task-clock,context-switches,cpu-migrations,page-faults; do
	agent=$(call_ns agent $events) probe=$(call_ns probe $events)
	figure "a call here by the agent, ${events/,*/ and three more}: ns" "$agent"
	figure "the same by probes" "$probe"
	figure "agent / probes" "$(ratio "$agent" "$probe")" at-most 0.25
done

# agreement MACHINE: from the lines "hottest PROGRAM EQUAL NEAR COMPARED CHOSEN".
agreement() {
	local word program equal near compared chosen
	while read -r word program equal near compared chosen; do
		[[ $word == hottest ]] || continue
		figure "$1, $program: of $chosen functions, probed by the kernel" "$compared"
		figure "  with the same calls" "$equal"
		figure "  or within 1% or 5 calls" "$near" at-least "$compared"
	done
}

# Debian's programs, and not a wrapper that has their name.
PATH=/usr/bin:$PATH sh "$ROOT/tests/bench/guest/hottest.sh" >host
agreement here <host
agreement POWER9 <guest
