# shellcheck shell=sh disable=SC2154
# machines: centriq
# options: --l2-counters 4

seven_events_on_four_counters() {
	requires model
	set -- dcache-ops icache-ops tlbi barriers total-reads total-writes total-requests
	run pmutool stat -x, -a -e "$(echo "$@" | tr ' ' ,)" sleep 1
	equal "$status" 0
	for event; do
		line=$(echo "$err" | grep "^[0-9].*/$event/")
		near "$(echo "$line" | cut -d, -f1)" "$(truth rate "$event")" 3% "$event"
		near "$(echo "$line" | cut -d, -f5)" 57.1 2 "$event's share"
	done
	run pmutool conflicts "$@"
	equal "$status" 1
	match "$out" '5 events, room for 4'
}
check "with 4 counters, stat still counts 7 uncontended events" seven_events_on_four_counters
