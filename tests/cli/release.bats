#!/usr/bin/env bats
# What release 1.0.0 promised to scripts and programs. fixtures/release holds the files that it
# saved, its header, and in promises/ what it answered to these tests. Later releases may add to
# those answers, and never take away. To add a promise, run its test against a build of that release
# with RECORD_PROMISES=1.
load common

OLD=$FIXTURES/release

# keeps NAME: standard input has every line that the release gave.
keeps() {
	LC_ALL=C sort -u >"$1"
	[[ -z ${RECORD_PROMISES-} ]] || cp "$1" "$OLD/promises/$1"
	[[ -s $OLD/promises/$1 ]] || fail "no promises for $1" || return
	equal "$(LC_ALL=C comm -23 "$OLD/promises/$1" "$1")" ''
}

# keys COMMAND...: the path and type of each value in its JSON, as "pmus[].type number".
keys() {
	{ "$@" || true; } | jq -r 'paths(type != "null") as $path | getpath($path) as $value |
		"\($path | map(if type == "number" then "[]" else ".\(.)" end) | add) \($value | type)"'
}

# stat_keys OPTION...: the keys of its JSON lines, after the first option.
stat_keys() {
	keys pmutool stat -j --log-fd 1 "$@" | sed "s|^|$1 |"
}

# stat_fields OPTION...: each CSV line with its measured numbers masked, after the first option.
stat_fields() {
	pmutool stat -x, --log-fd 1 "$@" |
		sed -E -e 's/[0-9]+/N/g; s/ +N/N/; s|,[KMG]/sec|,/sec|' -e "s|^|$1 |"
}

@test "every option is still there, and takes a value if it did" {
	local command
	for command in list stat conflicts cpumask ebb-run report; do
		# An option whose value is optional may also stand alone.
		pmutool "$command" --usage | tr '\n' ' ' | grep -oE '\[-[^] =[]+(\[?=| )?' | cut -c 2- |
			sed -E -e 's/(.*)\[=/\1\n\1=/; s/ $/=/' \
				-e '/^-[^-=]+$/ { s/^-//; s/./-&\n/g; s/\n$// }' | sed "s/^/$command /"
	done | keeps options
}

@test "list, cpumask and conflicts keep their JSON keys, on a tree that the release captured" {
	tar -xzf "$OLD/captured.tar.gz"
	keys pmutool list -j --sysroot captured | grep -v '^\.notes\.' | keeps list.keys
	keys pmutool cpumask -j --sysroot captured | keeps cpumask.keys
	keys pmutool conflicts -j --sysroot captured dcache-ops,ldrex,tlbi,cycles | keeps conflicts.keys
	keys pmutool conflicts -j --model power9 r100f6,r100f8,r200f2 | keeps conflicts-power.keys
	pmutool list --sysroot captured --names 'l2cache*' | keeps captured.names
	pmutool cpumask -j --sysroot captured l2cache_0 | jq -c '.pmus[].domains[] | [.owner, .cpus]' |
		keeps captured.domains
}

@test "stat keeps its JSON keys and CSV fields" {
	needs_kernel kernel
	local form events=(-e 'task-clock,faults' --metric 'half=faults/2')
	for form in keys fields; do
		{
			"stat_$form" "${events[@]}" true
			"stat_$form" -r 2 "${events[@]}" true
			"stat_$form" -I 5000 --summary "${events[@]}" true
		} | keeps "stat.$form"
	done
}

@test "stat keeps the keys and fields of CPUs and cgroups" {
	needs_kernel cpus cgroups
	local form option
	for form in keys fields; do
		{
			for option in -A --per-{core,die,socket,node}; do
				"stat_$form" "$option" -a -e cpu-clock true
			done
			"stat_$form" -a -e cpu-clock -G / true
		} | keeps "stat-places.$form"
	done
}

@test "profiles keep their JSON keys" {
	keys pmutool report -j --sort line "$OLD/app.pb.gz" | keeps report.keys
	keys pmutool report -j "$FIXTURES/profiles/format-1.pb.gz" | keeps report-counters.keys
	keys pmutool report -j --diff "$OLD/app.pb.gz" "$OLD/app.pb.gz" | keeps report-diff.keys
	pmutool ebb-run --backend timer -g -o now.json split 0.1
	keys cat now.json | grep -E '^(\.[a-z_]+|\.functions\[\]\.(name|self.*|total.*)) ' |
		keeps ebb-run.keys
}

@test "a profile that the release saved opens whole, in every form" {
	pmutool report --format folded "$OLD/app.pb.gz" | keeps app.folded
	pmutool report -j --sort line "$OLD/app.pb.gz" | jq -c '
		{backend, command, event, unit, samples, weight, lost, period, duration_ns},
		(.functions[] | {name, "module", self, total, self_weight}),
		(.lines[] | select(.self > 0) | {name, file, line, self}),
		(.threads[] | {name, host, pid, tid, self})' | keeps app.figures
	pmutool report --format folded --diff "$OLD/app.pb.gz" "$OLD/app.pb.gz" | keeps app-diff.folded
	local option
	for option in --format={text,json,folded,pprof,svg} --sort={function,line,module,thread,process} \
		--tree={callers,callees} --source=heavy --inline --no-inline --top=1; do
		pmutool report "$option" "$OLD/app.pb.gz" >shown
		[[ -s shown ]]
	done
}

@test "exit statuses keep their meanings" {
	run -2 pmutool no-such-command
	local command
	for command in list cpumask conflicts report; do
		run -2 pmutool "$command" --no-such-option
	done
	run -0 pmutool list --sysroot "$FIXTURES/centriq" 'nothing-matches*'
	run -0 pmutool conflicts --sysroot "$FIXTURES/centriq" dcache-ops
	run -1 pmutool conflicts --sysroot "$FIXTURES/centriq" dcache-ops,ldrex,tlbi
	make_pmu t odd 20 format/event=config:0-7
	run -3 pmutool conflicts --sysroot t odd/event=1/,odd/event=2/
	run -2 pmutool report missing.pb.gz
	run -0 pmutool report --diff "$OLD/app.pb.gz" "$OLD/app.pb.gz"
}

# passes_status_on COMMAND...
passes_status_on() {
	touch plain
	run -0 "$@" true
	run -7 "$@" sh -c 'exit 7'
	run -143 "$@" sh -c 'kill $$'
	run -126 "$@" ./plain
	run -127 "$@" ./missing
	run -125 "$@" --no-such-option true
}

@test "ebb-run gives the command's status" {
	passes_status_on pmutool ebb-run --backend timer
}

@test "stat gives the command's status" {
	needs_perf_events
	passes_status_on pmutool stat -e faults
	run -0 pmutool stat -e faults --timeout 10 sleep 60
}

@test "a program and a handler that were built against the release's header work" {
	cc -O1 -I"$OLD" -o client "$OLD/client.c"
	cc -O1 -I"$OLD" -shared -fPIC -o handler.so "$OLD/handler.c"
	./client
	run -0 pmutool ebb-run --backend timer --handler ./handler.so -o client.folded ./client
	matches "$output" 'handler: [1-9][0-9]* samples, 0 wrong'
	contains "$(<client.folded)" sampled
	lacks "$(<client.folded)" paused
}
