# shellcheck disable=SC2016,SC2154
load stat.bash

# Installing Debian's prometheus package would start a server, so it is only unpacked.
unpack_promtool() {
	local deb
	# From Debian 13 on, it has a package of its own.
	deb=$(with_apt "$1" download_alone promtool 2>/dev/null) ||
		deb=$(with_apt "$1" download_alone prometheus) || exit
	dpkg-deb --fsys-tarfile "$deb" | tar -x ./usr/bin/promtool || exit
}

find_promtool() {
	command -v promtool >/dev/null && return
	command -v apt-get >/dev/null || skip "promtool is not installed, and there is no apt to fetch it"
	# shellcheck source=../vm/host/cache.sh
	PATH+=:$(source "$ROOT/tests/vm/host/cache.sh" &&
		cached promtool unpack_promtool "$(dpkg --print-architecture)")/usr/bin
}

sample() {
	awk -v name="$1" 'index($1, name) == 1 { print $NF }' out.prom
}

@test "promtool accepts the file, with repeated events and awkward names" {
	find_promtool
	make_pmu tree box 1 events/level=config=2 events/level.snapshot=1 $'events/level.unit=a"b\\c\xff'
	pmutool stat --sysroot tree --quiet -I 10 --prometheus out.prom --metric $'a"\n\\b=faults+1' \
		-e faults,faults,task-clock,box/level/ deeds spin=30
	promtool check metrics <out.prom
	equal "$(grep -c '^pmutool_events_total' out.prom)" 2
	grep -qF 'pmutool_metric{metric="a\"\n\\b"}' out.prom
}

@test "the file is always whole, and its counters only grow" {
	local last=0 now round
	mkdir folder
	pmutool stat --quiet -I 1 --prometheus folder/out.prom -e page-faults \
		deeds faults=1000 await=done 2>log 3>&- &
	await test -e folder/out.prom
	for ((round = 0; round < 30; round++)); do
		cat folder/out.prom >out.prom
		matches "$(tail -n 1 out.prom)" '^pmutool_elapsed_seconds_total [0-9]'
		now=$(sample pmutool_events_total)
		((${now:-0} >= last))
		last=${now:-0}
	done
	touch "done"
	wait $!
	equal "$(ls -A folder) $(cat log)" "out.prom "
	cp folder/out.prom .
	near "$(sample pmutool_events_total)" 1100 100
	equal "$(sample pmutool_event_running_ratio)" 1
}

@test "an aggregation becomes a label" {
	needs_cpus
	needs_cpus_0_and_1
	pmutool stat --quiet -C 1 -A --prometheus out.prom -e cpu-clock true
	grep -q '^pmutool_events_total{event="cpu-clock",unit="msec",cpu="1"} [0-9]' out.prom
}
