#!/usr/bin/env bats
# What every command's output files have in common: links, modes, earlier data and full disks.
# shellcheck disable=SC2016,SC2154
load common
load profile

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	needs_perf_events
	umask 022
	export TMPDIR=$PWD/spare
	mkdir spare
	echo 'main 1' >in.folded
}

# Each way to name a file that is written, as the words before that name.
WRITERS=('record -o' 'ebb-run -o' 'stat -o' 'stat -I 5000 -o' 'stat --append -o' 'stat --save'
	'stat -I 5000 --save' 'stat --vs true -r 2 -o' 'report -o' 'stat --prometheus')

# write WRITER FILE [COMMAND]...
write() {
	local command=("${@:3}")
	[[ $1 == report* ]] && command=(in.folded)
	# shellcheck disable=SC2086 # It is a list.
	pmutool $1 "$2" "${command[@]:-true}"
}

# theirs LINK TARGET: a link of another user's.
theirs() {
	ln -s "$2" "$1" && chown -h 65534 "$1"
}

@test "another user's link is never followed, in any part of a path" {
	needs_root
	local writer path
	mkdir private && echo precious >private/file
	theirs to-file private/file && theirs to-folder private && theirs to-nothing private/new
	ln -s to-file ours
	for writer in "${WRITERS[@]}"; do
		for path in to-file to-folder/file to-folder/new to-nothing ours /proc/self/cwd/to-file; do
			run ! write "$writer" "$path" touch ran
			contains "$output" "cannot write $path" "a link that belongs to another user" hint:
		done
	done
	run -2 pmutool list --sysroot "$FIXTURES/centriq" --capture to-folder/tree
	contains "$output" "another user"
	mkfifo private/ack control
	run -125 pmutool stat --control fifo:control,to-folder/ack true
	contains "$output" "another user"
	theirs pmutool.pb.gz private/file
	run -125 pmutool record true
	equal "$(echo private/* ran*) $(<private/file)" "private/ack private/file ran* precious"
}

@test "our own links are followed, and stay links" {
	local writer
	mkdir real && ln -s real folder && ln -s "$PWD/folder/../folder/out" link
	for writer in "${WRITERS[@]}"; do
		rm -f real/out
		write "$writer" link 2>/dev/null
		[[ -L link && -s real/out ]]
	done
	ln -s loop loop
	run -125 pmutool stat -o loop true
	contains "$output" "Too many levels"
}

@test "a file that another user planted gets nothing" {
	needs_root
	mkdir -m 1777 shared && mkdir home && chown 65534 home
	touch shared/bait && mkfifo shared/pipe home/pmutool.pb.gz
	chown 65534 shared/* home/*
	echo precious >file && ln file home/hard
	exec 8<shared/bait
	run -125 pmutool stat --append -o shared/bait true
	contains "$output" "another user may have put it there"
	run -125 pmutool stat --append -o home/hard true
	run -125 timeout 60 pmutool record -o shared/pipe true
	run -125 timeout 60 env -C home pmutool record true
	pmutool stat -I 5000 -o shared/bait true
	pmutool stat -I 5000 -o home/hard true
	equal "$(stat -c '%u %a' shared/bait home/hard) $(cat file - <&8)" $'0 600\n0 600 precious'
}

@test "a new file is for its owner alone, and one that is replaced keeps its mode" {
	local writer ending
	for writer in "${WRITERS[@]}"; do
		rm -f out
		write "$writer" out 2>/dev/null
		equal "$writer $(stat -c %a out)" "$writer $([[ $writer == *prometheus ]] && echo 644 || echo 600)"
		chmod 640 out
		write "$writer" out 2>/dev/null
		equal "$writer $(stat -c %a out)" "$writer 640"
	done
	for ending in txt json folded svg speedscope.json; do
		pmutool record -q -o "p.$ending" true --password=x
	done
	pmutool record -q true --password=x
	equal "$(stat -c %a p.* pmutool.pb.gz | sort -u)" 600
	pmutool list --sysroot "$FIXTURES/centriq" --capture tree
	equal "$(stat -c %a tree/sys tree/proc/cpuinfo) $(ls -A tree)" $'755\n644 proc\nsys'
}

@test "record keeps the earlier profile, unless -o names it" {
	pmutool record -q true first
	chmod 644 pmutool.pb.gz
	pmutool record -q true second
	run -127 pmutool record ./missing
	equal "$(pmutool report -j | jq -r .command)" "true second"
	equal "$(pmutool report -j pmutool.pb.gz.old | jq -r .command) $(stat -c %a pmutool.pb.gz)" "true first 600"
	pmutool record -q -o pmutool.pb.gz true third
	equal "$(pmutool report -j pmutool.pb.gz.old | jq -r .command)" "true first"
}

@test "each rank has a default profile of its own, which report finds as that rank" {
	local variable rank=0 pids=()
	for variable in OMPI_COMM_WORLD_RANK PMIX_RANK PMI_RANK SLURM_PROCID; do
		env "$variable=$rank" pmutool record -q true "$rank" 3>&- &
		pids+=($!) rank=$((rank + 1))
	done
	wait "${pids[@]}"
	equal "$(echo pmutool*)" "$(echo pmutool.{0,1,2,3}.pb.gz)"
	equal "$(SLURM_PROCID=2 pmutool report -j | jq -r .command)" "true 2"
	run -2 pmutool report
	contains "$output" 'pmutool.*.pb.gz'
}

@test "every -o expands the host, the process and the rank" {
	local writer
	for writer in "${WRITERS[@]::9}"; do
		PMI_RANK=7 write "$writer" '%h.%r.%%' 2>/dev/null
		rm "$(uname -n).7.%"
	done
	pmutool stat -o out.%p sh -c 'echo $$ >pid'
	[[ -s out.$(<pid) ]]
}

@test "a command that does not start leaves every file as it was" {
	local writer
	echo precious >out
	for writer in "${WRITERS[@]}"; do
		[[ $writer == report* ]] && continue
		run "-$([[ $writer == *--vs* ]] && echo 2 || echo 127)" write "$writer" out ./missing
		equal "$writer $(<out)" "$writer precious"
	done
	run -127 pmutool stat -I 100 -o new --save new.json ./missing
	equal "$(echo new*)" 'new*'
}

@test "a reader that has a file of intervals open sees the new ones" {
	seq 1000 >out
	exec 8<out
	pmutool stat -x, -I 5000 -e faults -o out true
	matches "$(cat <&8)" '^ *[0-9.]+,[0-9]+,,faults[^'$'\n'']*$'
}

# on_small_disk SCRIPT: "disk" has 64 KiB, and `fill` takes what is left of it.
on_small_disk() {
	needs_unshare -rm
	mkdir disk
	put fill 'cat /dev/zero >disk/zeros 2>/dev/null; true'
	export -f write fail equal contains
	unshare -rm bash -ec "mount -t tmpfs -o size=64k none disk; $1"
}

@test "a disk that is full already is refused before the run" {
	on_small_disk "echo precious >disk/old; sh fill; $(declare -p WRITERS)"'
		for writer in "${WRITERS[@]}"; do
			for file in new old; do
				said=$(write "$writer" disk/$file touch ran 2>&1) && fail "$writer passed"
				contains "$said" "No space left"
			done
		done
		equal "$(echo ran* disk/* spare/*) $(<disk/old)" "ran* disk/old disk/zeros spare/* precious"'
}

@test "a run is saved elsewhere if the disk fills meanwhile" {
	on_small_disk '
		for writer in "record -o" "ebb-run --format pprof -o" "stat --save" "stat -I 5000 --save"; do
			echo precious >disk/out
			said=$(write "$writer" disk/out sh -c "split 0.05 >/dev/null; sh fill" 2>&1) || equal $? 125
			contains "$said" "No space left" "saved in $(echo "$PWD"/spare/*-out)"
			equal "$(stat -c %a spare/*)" 600
			contains "$(pmutool report spare/*)" "$([[ $writer == stat* ]] && echo duration_time || echo heavy)"
			[[ $writer == *-I* ]] || equal "$(<disk/out)" precious
			rm spare/* disk/*
		done'
}

@test "intervals carry on in the spare file, and none is lost" {
	run -125 pmutool stat -j -I 10 -e page-faults -o /dev/full deeds sleep=50 faults=1000 sleep=50
	contains "$output" "deeds runs on" "saved in $PWD/spare/"
	near "$(jq -s 'map(.raw) | add' spare/*)" 1100 100
}

@test "a run is saved elsewhere if its folder goes" {
	mkdir gone
	run -125 pmutool record -o gone/p.pb.gz rmdir gone
	equal "$(pmutool report -j spare/*-p.pb.gz | jq -r .command)" "rmdir gone"
}

@test "the file goes to its folder as that is after the run" {
	local writer
	mkdir folder
	for writer in 'record -o' 'stat --save'; do
		write "$writer" folder/out sh -c 'rm -r folder; mkdir folder' 2>/dev/null
		rm folder/out
		write "$writer" folder/out sh -c 'mv folder moved; mkdir folder' 2>/dev/null
		rm folder/out && rmdir moved
	done
	run -125 timeout -s KILL 60 pmutool record -o folder/out mkfifo folder/out
	contains "$output" "saved in $PWD/spare/"
}

@test "/dev/stdout shares its place with the shell" {
	{ echo head && pmutool stat -x, -e faults -o /dev/stdout true && echo tail; } >out
	matches "$(paste -sd' ' out)" '^head [0-9]+,,faults.* tail$'
}

@test "a team's file stays the team's, and no other group gains it" {
	needs_root
	local member=(setpriv --reuid 54321 --regid 54321 --groups 54400 env ASAN_OPTIONS=detect_leaks=0
		GCOV_ERROR_FILE=/dev/null /proc/self/fd/7 report -o)
	mkdir -m 775 team && touch team/ours team/theirs && cp in.folded team && cd team
	chown 54322:54400 . ours && chown 54321:54401 theirs && chmod 660 ours theirs
	"${member[@]}" /proc/self/cwd/ours in.folded 7<"$BUILD/pmutool"
	"${member[@]}" /proc/self/cwd/theirs in.folded 7<"$BUILD/pmutool"
	equal "$(stat -c '%g %a' ours theirs)" $'54400 660\n54321 600'
	chown 0 . && echo precious >../file && ln ../file hard
	pmutool stat -I 5000 -o hard true
	equal "$(<../file)" precious
}

@test "a FIFO is written once it has a reader, and until then a signal ends the wait" {
	local writer signal
	mkfifo pipe
	{ sleep 0.2 && timeout 60 cat pipe >got; } 3>&- &
	pmutool record -q -o pipe true
	wait $!
	equal "$(pmutool report -j got | jq -r .command)" true
	for writer in record stat; do
		for signal in TERM INT; do
			run -124 timeout -s $signal -k 20 0.3 pmutool $writer -o pipe touch ran
		done
	done
	run -125 timeout -s KILL 60 pmutool stat --prometheus pipe touch ran
	contains "$output" "is a FIFO"
	[[ ! -e ran ]]
}

@test "SIGTERM ends the wait for a reader that reads nothing, and the run is saved" {
	local status=0
	mkfifo pipe
	exec 8<>pipe
	dd if=/dev/zero of=pipe bs=4096 count=1000 oflag=nonblock 2>/dev/null || true
	timeout -s KILL 30 pmutool record -o pipe sh -c 'kill $PPID; exec sleep 60' 2>said || status=$?
	equal "$status" 125
	contains "$(<said) $(pmutool report spare/*-pipe)" "saved in" "Command   sh -c"
	timeout -s KILL 30 pmutool stat --save counts sh -c 'kill $PPID; exec sleep 60' 2>&8 || status=$?
	equal "$status $(jq -sr 'last.event' counts)" "125 duration_time"
}
