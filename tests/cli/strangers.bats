#!/usr/bin/env bats
# What a program or a profile names is read only if it is a regular file that its user could read.
# shellcheck disable=SC2016
load record

GUEST=(setpriv --reuid 54321 --regid 54321 --clear-groups)
MEMBER=(setpriv --reuid 54321 --regid 54321 --groups 54400)

# Other users have no way into the folders that bats makes.
setup() {
	PUBLIC=$(mktemp -d /tmp/pmutool-test.XXXXXX)
	chmod 755 "$PUBLIC"
	cd "$PUBLIC" || return
	umask 022
	mkdir -m 700 vault
	yes 'quoted text' | head -n 20 | tee vault/notes >notes
}

teardown() {
	end_processes
	rm -rf "$PUBLIC"
}

# program FILE SOURCE [FLAG]...: it spins for as many ms as it is told, and claims that source.
program() {
	cat >spin.c <<-EOF
		#include <stdlib.h>
		#include <time.h>
		#include <unistd.h>
		#line 5 "$2"
		static inline __attribute__((always_inline)) void churn(void) { for (volatile int i = 0; i < 99999; i++); }
		int main(int argc, char **argv) { if (argc > 2 && setuid(atoi(argv[2]))) return 1; while (clock() < 1000 * atol(argv[1])) churn(); }
	EOF
	cc -O1 -g "${@:3}" -o "$1" spin.c
}

# Each takes the arguments of pmutool. A pipe that is opened would block for ever.
text_of() {
	timeout -s KILL 60 pmutool "$@" | tr -s ' \n' ' '
}

quotes() {
	contains "$(text_of "$@")" 'quoted text'
}

# withholds REASON ARG...
withholds() {
	local text
	text=$(text_of "${@:2}")
	lacks "$text" 'quoted text'
	contains "$text" "$1"
}

save() {
	timeout -s KILL 60 pmutool record -q -o run.pb.gz "$@"
}

# unseen COMMAND...: pmutool is stopped while it runs, and so hears of it only after its end.
unseen() {
	save --backend perf sh -c 'kill -STOP $PPID; "$@"; kill -CONT $PPID' sh "$@"
}

DENIED='user 54321, who may not read it'
UNKNOWN='not everyone may read'

@test "root quotes a source only if the program's user may search every folder above it" {
	needs_root
	needs_perf_events
	program open "$PWD/notes"
	save "${GUEST[@]}" ./open 400
	quotes report run.pb.gz
	program app "$PWD/vault/notes"
	withholds "$DENIED" ebb-run -o /dev/stdout --format text "${GUEST[@]}" ./app 400
	save "${GUEST[@]}" ./app 400
	withholds "$DENIED" report run.pb.gz
	withholds "$DENIED" report run.pb.gz --source main
	withholds "$DENIED" report run.pb.gz --annotate main
}

@test "a user's private source is quoted, and so is one of the process's groups" {
	needs_root
	needs_perf_events
	program app "$PWD/vault/notes"
	chown 54321 vault
	save "${GUEST[@]}" ./app 400
	quotes report run.pb.gz
	chown 0:54400 vault
	chmod 750 vault
	withholds "$DENIED" report run.pb.gz
	save "${MEMBER[@]}" ./app 400
	quotes report run.pb.gz
	quotes report run.pb.gz --annotate main
}

@test "one's own private source is quoted, under each back end" {
	chmod 600 vault/notes
	program app "$PWD/vault/notes"
	for backend in auto timer; do
		quotes ebb-run --backend $backend -o /dev/stdout --format text ./app 600
	done
}

@test "a saved profile never makes root quote a file that is private by its mode" {
	chmod 600 vault/notes
	program app "$PWD/vault/notes"
	save ./app 600
	if ((EUID)); then
		quotes report run.pb.gz
	else
		withholds 'whose mode lets everyone read' report run.pb.gz
	fi
}

@test "a program that changes its user by itself has the new user's rights, under each back end" {
	needs_root
	program app "$PWD/vault/notes"
	for backend in auto timer; do
		save --backend $backend ./app 600 54321
		withholds "$DENIED" report run.pb.gz
	done
}

@test "a running process has its own user's rights, by its id and by its cgroup" {
	needs_root
	needs_perf_events
	program app "$PWD/vault/notes"
	launch "${GUEST[@]}" ./app 60000
	await runs "$TARGET" app
	save -p "$TARGET" --timeout 400
	withholds "$DENIED" report run.pb.gz
	make_cgroup
	echo "$TARGET" >"$CGROUP/cgroup.procs"
	save -G "${CGROUP##*/}" --timeout 400
	withholds "$DENIED" report run.pb.gz
}

@test "a process that has ended unseen has no more rights than its file shows" {
	needs_root
	needs_perf_events
	program app "$PWD/vault/notes"
	unseen "${GUEST[@]}" ./app 100
	withholds "$UNKNOWN" report run.pb.gz
	mv app vault
	unseen vault/app 100
	quotes report run.pb.gz
}

@test "a process gains nothing from the user that it has become by the time that it is seen" {
	needs_root
	needs_perf_events
	cat >again.c <<-'EOF'
		#include <unistd.h>
		__attribute__((constructor)) static void lower(void) { if (seteuid(54321)) _exit(1); }
		__attribute__((destructor)) static void raise_again(void) {
			if (!seteuid(0)) execl("/bin/sh", "sh", "-c", "kill -CONT $PPID; sleep 0.5", NULL);
		}
	EOF
	program app "$PWD/vault/notes" again.c
	save --backend perf sh -c 'kill -STOP $PPID; exec ./app 100'
	withholds "$UNKNOWN" report run.pb.gz
}

@test "a program that root and a user both ran has the user's rights" {
	needs_root
	needs_perf_events
	program app "$PWD/vault/notes"
	save sh -c './app 300; "$@" ./app 300; ./app 300' sh "${GUEST[@]}"
	withholds "$DENIED" report run.pb.gz
}

@test "root in a container has no rights to our files" {
	needs_root
	needs_perf_events
	mkdir box
	program box/app "$PWD/vault/notes" -static
	launch chroot box /app 60000
	await runs "$TARGET" app
	save -p "$TARGET" --timeout 400
	withholds "$UNKNOWN" report run.pb.gz
}

@test "a path cannot pass over the folders above pmutool's own" {
	needs_root
	needs_perf_events
	mkdir vault/inner
	cp notes vault/inner
	program app /proc/self/cwd/notes
	save "${GUEST[@]}" ./app 400
	cd vault/inner
	withholds "$DENIED" report ../../run.pb.gz
}

@test "another user's profile is not believed, and neither is what root makes of it" {
	needs_root
	program app "$PWD/vault/notes"
	save ./app 600
	cp run.pb.gz ours.pb.gz
	quotes report run.pb.gz
	withholds "$UNKNOWN" report - < <(cat run.pb.gz)
	chmod 666 run.pb.gz
	withholds "$UNKNOWN" report run.pb.gz
	chmod 644 run.pb.gz
	chown 54321 run.pb.gz
	withholds "$DENIED" report run.pb.gz
	withholds "$DENIED" report ours.pb.gz run.pb.gz
	pmutool report run.pb.gz -o again.pb.gz
	withholds "$DENIED" report again.pb.gz
	chmod 700 app
	cd vault
	run -2 pmutool report ../run.pb.gz --annotate main
	contains "$output" "$DENIED"
	contains "$(text_of report ../run.pb.gz --annotate main --symfs ..)" 'Source and instructions'
}

@test "an ordinary user's private files are not quoted for another user's profile" {
	needs_root
	program app "$PWD/vault/notes"
	save ./app 600
	chmod 644 run.pb.gz
	chown -R 65534 vault
	contains "$(as_nobody report run.pb.gz)" 'quoted text'
	chown 54321 run.pb.gz
	run -0 as_nobody report run.pb.gz
	lacks "$output" 'quoted text'
	contains "$output" 'No source is shown'
	chmod 755 vault
	contains "$(as_nobody report run.pb.gz)" 'quoted text'
}

@test "a profile that names no user is judged by the program's file" {
	needs_root
	for place in . vault; do
		program $place/app "$PWD/vault/notes"
		save $place/app 600
		# Field 1000 becomes field 1001, which means nothing. It follows a mapping's last flag.
		gzip -dc run.pb.gz | LC_ALL=C sed 's/\x50\x01\xc0\x3e/\x50\x01\xc8\x3e/g' >"$place/old.pb"
	done
	withholds "$UNKNOWN" report old.pb
	quotes report vault/old.pb
}

@test "a source that is a pipe, a device or one of the kernel's files is not read" {
	mkfifo pipe
	for source in "$PWD/pipe" /dev/zero /proc/self/maps; do
		program app "$source"
		save ./app 300
		withholds "$source is not a regular file" report run.pb.gz
	done
}

# warns_of_debug_file REASON COMMAND...
warns_of_debug_file() {
	timeout -s KILL 60 pmutool record -q --sort line -o out.json "${@:2}" 400
	matches "$(warnings)" "a debug file was not read: .*$1"
}

@test "a pipe in the place of a .dwo, a dwz file or a debug file is not opened" {
	program split "$PWD/notes" -gsplit-dwarf
	rm split-spin.dwo
	mkfifo split-spin.dwo split.dwp shared.debug
	program linked "$PWD/notes"
	printf '%s\0%020d' "$PWD/shared.debug" 1 >altlink
	objcopy --add-section .gnu_debugaltlink=altlink linked sharing
	objcopy --only-keep-debug linked linked.debug
	objcopy --strip-debug --add-gnu-debuglink=linked.debug linked
	rm linked.debug
	mkfifo linked.debug
	# With a server, libdw makes a search of its own.
	for server in '' "file://$PWD/none"; do
		for app in split sharing linked; do
			DEBUGINFOD_URLS=$server DEBUGINFOD_CACHE_PATH=$PWD/cache \
				warns_of_debug_file 'is not a regular file' "./$app"
		done
	done
}

@test "a .dwo, a dwz file or a debug file is read only if the program's user may read it" {
	needs_root
	needs_perf_events
	needs dwz
	program split "$PWD/notes" -gsplit-dwarf
	program sharing "$PWD/notes"
	program linked "$PWD/notes"
	cp sharing twin
	dwz -m "$PWD/shared.debug" sharing twin
	objcopy --only-keep-debug linked linked.debug
	objcopy --strip-debug --add-gnu-debuglink=linked.debug linked
	for app in split sharing linked; do
		chmod 644 ./*.dwo ./*.debug
		record --sort line "${GUEST[@]}" ./$app 400
		holds 'any(.lines[]; .name == "churn")'
		chmod 600 ./*.dwo ./*.debug
		for server in '' "file://$PWD/none"; do
			DEBUGINFOD_URLS=$server DEBUGINFOD_CACHE_PATH=$PWD/cache \
				warns_of_debug_file "$DENIED" "${GUEST[@]}" ./$app
			lacks "$(<out.json)" churn
		done
	done
}

@test "objdump is given nothing that names a debug file" {
	program app "$PWD/notes" -gsplit-dwarf
	objcopy --add-gnu-debuglink=notes app
	save ./app 300
	put spy $'#!/bin/sh\nreadelf -SW /proc/self/fd/0 >sections 2>/dev/null; exec objdump "$@"'
	chmod +x spy
	quotes report run.pb.gz --annotate main --objdump ./spy
	contains "$(<sections)" .text .symtab
	lacks "$(<sections)" debug
	lacks "$(<sections)" build-id
}
