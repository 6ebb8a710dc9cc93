# shellcheck shell=sh disable=SC2154,SC2034
# machines: power8 power9 power10
# options: --file tests/support/harmless.sh

# shellcheck source=../../support/harmless.sh
. "$FILES/harmless.sh"

BACKEND=ebb RATE=

split_is_found() {
	requires ebb
	pmutool ebb-run -c 10000 -o profile.json split 0.05
	match "$(cat profile.json)" '"backend":"ebb".*"lost":0,'
	splits heavy light 75 2
}
check "auto takes EBB, and finds a known split within 2 points" split_is_found

live() {
	requires ebb
	pmutool top --backend ebb -c 100000 -I 100 -o profile.json split 0.25 >tables
	at_least "$(grep -c '% .* heavy ' tables)" 2 updates
	match "$(cat profile.json)" '"backend":"ebb".*"lost":0,'
	splits heavy light 75 3
}
check "top finds it too, over several updates" live

every_counter() {
	requires ebb
	for event in r2001e r3001e r4001e; do
		profile -e $event -c 50000 split 0.02
		at_least "$(samples_in heavy)" 200 "samples on $event"
		[ -z "${VM_QEMU-}" ] || near "$(samples_in heavy)" 280 20% "samples on $event"
	done
}
check "any of PMC1-4 can trigger" every_counter

ipc() {
	requires ebb
	run pmutool ebb-run -e '{cycles,instructions}:S' -c 50000 split 0.01
	match "$err" ' [0-7]\.[0-9]{3} .* heavy'
	no_match "$err" ' 0\.00[0-9] .* heavy'
	[ -z "${VM_QEMU-}" ] || match "$err" ' (1\.00|0\.99)[0-9] .* heavy'
}
check "the other counters are read at each sample" ipc

unprivileged() {
	requires ebb
	set_sysctl kernel.perf_event_paranoid 2
	run as_user pmutool ebb-run -F 20000 -j split 0.03
	match "$err" '"backend":"ebb"'
	near "$(echo "$err" | sed 's/.*"rate":\([0-9]*\).*/\1/')" 20000 15% "samples a second"
}
check "an ordinary user gets EBB, at the frequency asked for" unprivileged
