# shellcheck disable=SC2016,SC2154
load stat.bash

WORDS=mem:0x20000000/8:w:u,mem:0x20000008/8:w:u,mem:0x20000010/8:w:u,mem:0x20000018/8:w:u
WORDS+=,mem:0x20000020/8:w:u

@test "the default events go to standard error, and the command keeps its output" {
	run -0 --separate-stderr pmutool stat echo -e hello
	equal "$output" hello
	contains "$stderr" "stats for 'echo -e hello'" task-clock context-switches cpu-migrations \
		page-faults cycles instructions branch-misses "CPUs utilized" "seconds time elapsed" \
		"seconds user" "seconds sys"
}

@test "the table fits 80 columns, and groups digits only for people" {
	run -0 on_terminal 80 env NO_COLOR=1 pmutool stat -r 2 -ddd deeds faults=2000
	matches "$output" ' 2,[0-9]{3} +page-faults'
	contains "$output" L1-dcache-prefetch-misses "(2 runs)" +-
	lacks "$output" $'\e'
	(($(wc -L <<<"$output") <= 80))
	run -0 pmutool stat -e page-faults deeds faults=2000
	matches "$output" ' 2[0-9]{3} +page-faults'
	run -0 pmutool stat -B -e page-faults deeds faults=2000
	matches "$output" ' 2,[0-9]{3} +page-faults'
}

@test "the exit status is the command's" {
	run -3 pmutool stat sh -c 'exit 3'
	run -143 pmutool stat sh -c 'kill -TERM $$'
	contains "$output" "ended by a signal" task-clock
	run -127 pmutool stat no-such-program
	contains "$output" "no-such-program: command not found"
	lacks "$output" task-clock
	touch plain
	run -126 pmutool stat ./plain
	run -3 bash -c 'trap "" CHLD; exec pmutool stat sh -c "exit 3"'
}

@test "a closed folder on PATH does not make a missing program unexecutable" {
	local drop=(env)
	((EUID)) || drop=(setpriv '--bounding-set=-dac_override,-dac_read_search')
	"${drop[@]}" true || skip "needs a kernel feature: root may not drop a capability"
	mkdir -m 0 closed
	touch plain
	PATH=$PATH:$PWD/closed:$PWD run -127 "${drop[@]}" pmutool stat no-such-program
	PATH=$PATH:$PWD/closed:$PWD run -126 "${drop[@]}" pmutool stat plain
	rmdir closed
}

@test "the command gets the signal state, descriptors and environment that it would have alone" {
	local show='grep -E "^Sig(Blk|Ign)" /proc/self/status; ls /proc/self/fd; env | grep -v ^_='
	equal "$(pmutool stat -o out sh -c "$show")" "$(sh -c "$show")"
}

@test "children are counted, unless -i is given" {
	count -e page-faults sh -c 'deeds faults=3000; true'
	near "$(rows value)" 3200 200
	count -i -e page-faults sh -c 'deeds faults=3000; true'
	near "$(rows value)" 200 200
}

@test "with no core PMU, it counts what it can and says why not the rest" {
	needs_no_pmu
	count -e cycles,task-clock true
	equal "$(rows '.status, ."pcnt-running"')" "not supported 0 counted 100"
	contains "$(rows .reason)" "no core PMU"
	run -0 pmutool stat -x, -e cycles,task-clock true
	matches "$output" $'\n# cycles.*no core PMU'
	count -e '{cycles,task-clock}' true
	equal "$(rows .status)" "not supported counted"
}

@test "a fifth breakpoint is not counted, and --exact counts it" {
	needs_breakpoints
	count -e "$WORDS" deeds writes=100
	equal "$(rows 'select(.status == "counted") | value')" "100 200 300 400"
	contains "$(rows .reason)" --exact
	count --exact --pre 'echo >>runs' -e "$WORDS,task-clock" deeds writes=100
	equal "$(rows 'select(.unit == "") | value')" "100 200 300 400 500"
	equal "$(wc -l <runs)" 2
	run -0 pmutool stat --exact -r 2 -e "$WORDS" deeds writes=100
	contains "$output" "2 runs of each of 2 buckets"
	matches "$output" ' 500 +mem:0x20000020'
}

@test "a metric may join events that were typed for different runs" {
	needs_breakpoints
	count --exact -e "$WORDS" --metric "m='mem:0x20000020/8:w:u' / (0 * faults + 'mem:0x20000000/8:w:u')" \
		deeds writes=100
	equal "$(rows 'select(.event | values | test("mem")) | value')" "100 200 300 400 500"
	equal "$(rows 'select(.metric) | ."metric-value"')" 5
}

@test "-r gives the mean and its standard error" {
	echo 1000 >n
	count -r 3 --post 'echo $(($(cat n) + 1000)) >n' -e page-faults \
		sh -c 'read n <n; exec deeds faults=$n'
	near "$(rows value)" 2150 150
	near "$(rows '.variance * value / 100')" 577 15
	run -1 pmutool stat -r 2 -n sh -c 'test -e second || { touch second; exit 1; }'
	contains "$output" "different statuses"
	run -125 pmutool stat --pre 'exit 4' touch ran
	contains "$output" "--pre command ended with status 4"
	[[ ! -e ran ]]
}

@test "intervals add up to the summary" {
	count -I 20 --summary -e page-faults deeds faults=500 sleep=100 faults=500
	(($(jq -s 'map(select(.interval)) | length' rows) >= 2))
	equal "$(jq -s 'map(select(.interval).raw) | add' rows)" "$(rows 'select(.interval | not).raw')"
	run -0 pmutool stat -I 10 --interval-count 3 -e page-faults sleep 60
	equal "$(grep -cE '^ +[0-9.]+ .*page-faults' <<<"$output")" 3
	equal "$(grep -c running <<<"$output")" 1
}

@test "-D leaves out the start" {
	count -D 1000 -e page-faults deeds faults=3000 sleep=1500 faults=500
	near "$(rows value)" 500 50
	run -0 pmutool stat -D 60000 -e page-faults true
	contains "$output" "<not counted>" "before the delay"
}

@test "-p counts every thread until the process ends, and -t one" {
	deeds thread= tell=tids await=go faults=1000 3>&- &
	local pid=$! first second
	await has_lines 2 tids
	pmutool stat -v -j -o rows -p "$pid,$pid" --per-thread -e page-faults 2>log 3>&- &
	first=$!
	pmutool stat -x, -I 10 --summary -o csv -t "$(grep -vx "$pid" tids)" -e page-faults 3>&- &
	second=$!
	await test -s csv
	await grep -q 'fd [0-9]' log
	sleep 0.2
	touch go
	wait "$first"
	wait "$second"
	equal "$(rows .thread)" "$(sort -n tids | sed s/^/deeds-/ | paste -sd' ')"
	equal "$(rows 'value / 100 | floor')" "10 10"
	near "$(awk -F, '/summary/ { print $2 }' csv)" 1000 50
}

@test "a task that sleeps throughout is not counted" {
	deeds tell=tid sleep=60000 3>&- &
	await test -s tid
	await grep -q '^State:.S' "/proc/$!/status"
	run -0 pmutool stat -p $! -e page-faults sleep 0.02
	kill $!
	contains "$output" "process id '$!'" "<not counted>" "did not run"
}

@test "-C counts only those CPUs" {
	needs_cpus
	needs_cpus_0_and_1
	count -C 1 -A -e cpu-clock,duration_time sleep 0.2
	equal "$(rows .cpu)" "1 1"
	near "$(jq -s '.[0].raw / .[1].raw' rows)" 1 0.25
	count -C 0,1 -A -e user_time true
	equal "$(rows .cpu)" 0
	run -0 pmutool stat --timeout 20 -e cs
	contains "$output" "'system wide'"
}

@test "metrics use the events' values, and show the events that they add" {
	count -e page-faults --metric 'double = 2*page-faults' --metric 'r=minor-faults/task-clock' \
		--metric 'bad=faults/(faults - faults)' deeds faults=100
	equal "$(rows '.event // .metric | sub(":u$"; "")')" \
		"page-faults minor-faults task-clock double r bad"
	equal "$(jq -s '.[3]."metric-value" / .[0].raw' rows)" 2
	near "$(jq -s '.[4]."metric-value" * .[2].raw / 1e6 / .[1].raw' rows)" 1 0.0001
	equal "$(rows 'select(.metric == "bad") | ."metric-value", .status')" "null not counted"
	run -0 pmutool stat -x, -r 2 --metric 'tiny=faults/faults/8000' true
	equal "${lines[1]}" ",,,,,100.00,0.000125,tiny"
}

@test "duration_time, user_time and system_time are measured" {
	count -e duration_time,user_time,system_time deeds spin=50 sleep=50
	(($(jq -s '.[0].raw' rows) >= 100000000))
	near "$(jq -s '(.[1].raw + .[2].raw) / 1e6' rows)" 70 25
}

@test "-v shows the plan and each attribute" {
	run -0 pmutool stat -v -S -g -e page-faults:u -e cs:u true
	contains "$output" "no conflicts"
	matches "$output" 'open page-faults:u: type=1 config=0x2 disabled inherit enable_on_exec exclude_kernel'
	matches "$output" 'open cs:u: [^>]*group_fd=[0-9]+ -> fd'
	run -0 pmutool stat -v --all-user -e cs true
	contains "$output" exclude_kernel
	run -0 pmutool stat -v -e mem:0x1001/8:w:u -- true
	contains "$output" "config1=0x1001" bp_type=2 "not supported"
}

@test "the soft limit on descriptors is raised, but not for the command" {
	local events
	events=$(seq -f 'software/config=2,config1=%g/' -s, 40)
	run -0 bash -c "ulimit -Sn 16; pmutool stat -j -o rows -r 2 -e $events sh -c 'ulimit -Sn'"
	equal "$output" $'16\n16'
	equal "$(jq -s 'map(select(.raw > 0)) | length' rows)" 40
	run -125 bash -c "ulimit -n 16; pmutool stat -e $events touch ran"
	matches "$output" '40 counters need [45][0-9] open files, and the hard limit is 16'
	[[ ! -e ran ]]
}

@test "a name that holds the separator is quoted" {
	run -0 pmutool stat -x, -e software/config=2,config1=0/u true
	matches "$output" '^[0-9]+,,"software/config=2,config1=0/u",[0-9]+,100.00,,$'
	run -0 pmutool stat -x '\t' --metric 'a"b=cs' true
	contains "$output" $'\t"a""b"'
}

@test "a locale with decimal commas changes nothing, and the command keeps it" {
	localedef -i de_DE -f ISO-8859-1 ./de_DE || skip "locales is not installed"
	make_pmu tree fake 1 events/half=config=2 events/half.scale=0.5
	in_german() { env LOCPATH="$PWD" LC_ALL=de_DE "$@"; }
	run -0 in_german pmutool stat --sysroot tree -j -o rows -e fake/half/ locale decimal_point
	equal "$output" ,
	equal "$(rows 'value * 2')" "$(rows .raw)"
	run -0 in_german pmutool stat '-x;' -e task-clock true
	matches "$output" '^[0-9]+\.[0-9]{2};msec;task-clock(:u)?;[0-9]+;100\.00;[0-9]\.[0-9]{3};'
}

@test "--append and --log-fd add to a file" {
	pmutool stat -x, -e cs -o out true
	pmutool stat -x, -e cs -o out --append true
	pmutool stat -x, -e cs --log-fd 7 true 7>>out
	equal "$(grep -c ',cs' out)" 3
	refused "descriptor 9" --log-fd 9 9>&-
}

@test "runs that append to one file at once write whole lines" {
	for _ in 1 2 3 4; do
		pmutool stat -x, -I 10 --append -o out -e cs,faults,task-clock,migrations sleep 0.5 3>&- &
		runs+=($!)
	done
	wait "${runs[@]}"
	(($(grep -c ',cs' out) > 20))
	equal "$(grep -v '^#' out | awk -F, 'NF { print NF }' | sort -u | wc -l)" 1
	equal "$(grep -vE '^(#|$| *[0-9]+\.[0-9]{9},)' out)" ''
}

@test "a refused run leaves the output file alone" {
	echo precious >out
	refused no-such-event -I 100 -o out -e no-such-event
	run -127 pmutool stat -o out no-such-program
	equal "$(cat out)" precious
}

@test "an output file that cannot be replaced is overwritten, and stays its owner's" {
	needs_unshare -m
	mkdir folder
	seq 1000 | tee real mounted theirs >folder/out
	unshare -m sh -c 'mount --bind real mounted && pmutool stat -x, -e cs -o mounted true'
	matches "$(cat real)" '^[0-9]+,,cs,[0-9]+,100.00,,$'
	run -125 unshare -m sh -c 'mount --bind -o ro folder folder && mount --bind real folder/out &&
		pmutool stat -x, -e faults -o folder/out true && pmutool stat --prometheus folder/out true'
	contains "$output" atomically
	matches "$(cat real)" '^[0-9]+,,faults,[0-9]+,100.00,,$'
	chown 65534 theirs || skip "needs root: of a machine with a second user"
	pmutool stat -e cs -o theirs true
	equal "$(stat -c %u theirs) $(find . -name '.pmutool-*')" "65534 "
}

@test "bad options are refused with a next step" {
	refused "-I takes" -I 0
	refused "-C takes" -C 3-1
	refused "-p takes" -p 1,x
	refused "-x takes" -x ''
	refused "no running process" -p 2147483647
	refused "CPU 8191" -C 8191
	refused "leave out -a" -a -p 1
	refused "add -a" -A
	refused "add -a" -G x
	refused "both per" -a -A --per-core
	refused "leave out -a" --per-thread -a
	refused "leave out -D" --per-thread -D 10
	refused "leave out -I" --exact -I 10
	refused "not both" -j -x,
	refused "NAME=EXPR" --metric cs
	refused "character 4" --metric 'a=cs+'
	refused "names no event" --metric a=1
	refused "two metrics" --metric a=cs --metric a=cs
	refused "metric a: " --metric a=cs-faults
	refused "not a single event" --metric "a='cs,faults'"
	refused cgroup -a -e cs -G no-such-cgroup
	refused "3 cgroups for 2 events" -a -e cs,faults -G a,b,c
	refused "different cgroups" -a -e '{cs,faults}' -G a,b
	refused "cannot write missing/out" -o missing/out
	refused "cannot write missing/out" --prometheus missing/out
	run -125 pmutool stat -r 2
	contains "$output" "give one"
}
