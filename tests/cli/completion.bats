#!/usr/bin/env bats
load common

# answer WORD...: the kind of answer and the candidates, on one line.
answer() {
	pmutool __complete "$@" | cut -f 1 | paste -sd ' '
}

@test "commands, options and their values" {
	equal "$(answer c)" 'words conflicts cpumask'
	equal "$(answer help re)" 'words record report'
	equal "$(answer --v)" 'words --version'
	equal "$(answer list --ca)" 'words --capture'
	equal "$(answer list --model po)" 'words power8 power9 power10 power11'
	equal "$(answer ebb-run --backend=t)" 'words --backend=timer'
	equal "$(answer list --sysroot=)" 'dirs 10'
	equal "$(answer report a)" 'files 0'
	equal "$(answer stat -e @a)" 'files 1'
	contains "$(answer stat -p '') " " $$ "
	equal "$(answer cpumask softw)" 'words software'
	equal "$(answer list minor)" 'words minor-faults'
}

@test "events, in lists, groups and terms, from a model or a tree" {
	equal "$(answer stat -ae cs,minor)" 'pieces cs,minor-faults'
	equal "$(answer conflicts --model centriq-l2 '{tlbi,LD')" 'pieces {tlbi,LDrex'
	equal "$(answer stat --sysroot "$FIXTURES/centriq" -e mem:8/4,l2cache_0/event=1,l2_g)" \
		'pieces mem:8/4,l2cache_0/event=1,l2_group='
	equal "$(answer stat --sysroot="$FIXTURES/centriq" -el2cache_0/tlbi/,l2c)" 'pieces -el2cache_0/tlbi/,l2cache_0/'
	make_pmu t tracepoint 2
	put t/sys/kernel/tracing/events/sched/one/id 1
	put t/sys/kernel/tracing/events/sched/two/id 2
	equal "$(answer stat --sysroot t -e sch)" 'pieces sched:'
	equal "$(answer stat --sysroot t -e sched:t)" 'pieces sched:two'
}

@test "the wrapped command starts after the options" {
	equal "$(answer stat -e cs -- ls -)" 'command 4'
	equal "$(answer ebb-run -F 99 '')" 'command 3'
}

@test "the functions of the command, or of a process" {
	equal "$(answer stat --function-by '')" 'words auto agent probe'
	equal "$(answer +1 stat --function a,complete_fun pmutool)" 'pieces a,complete_functions'
	equal "$(answer +4 stat --function=complete_fun -e cs -- pmutool)" 'pieces --function=complete_functions'
	equal "$(answer +1 stat --function Complete_fun pmutool)" pieces
	equal "$(answer +1 stat --function strverscm pmutool)" 'pieces strverscmp'
	equal "$(answer +1 stat --function strfr pmutool)" pieces
	equal "$(answer stat -p $$ --function libc:strfry)" 'pieces libc:strfry'
	equal "$(answer stat --function ma)" pieces
}

@test "a name that a shell could act on is not offered" {
	# shellcheck disable=SC2016 # It must stay unexpanded.
	make_pmu t odd 20 'events/x$(touch hit)=config=1' 'events/x;y=config=1' events/xyz=config=1
	equal "$(answer stat --sysroot t -e x)" 'pieces xyz'
}

teardown() {
	[[ ! -S tmux ]] || tmux -S tmux kill-server
}

# await TEXT: until the screen has it.
await() {
	local tries
	for ((tries = 0; tries < 300; tries++)); do
		tmux -S tmux capture-pane -p | grep -qF -- "$1" && return
		sleep 0.05
	done
	fail "no '$1' on the screen:" "$(tmux -S tmux capture-pane -p)"
}

# completes TYPED RESULT
completes() {
	tmux -S tmux send-keys -l "pmutool $1"
	tmux -S tmux send-keys Tab
	await "pmutool $2"
	tmux -S tmux send-keys C-e C-u
}

# in_shell SHELL SET_UP: types at the real shell.
in_shell() {
	mkdir folder
	touch events.txt
	HOME=$PWD XDG_CONFIG_HOME=$PWD XDG_DATA_HOME=$PWD tmux -S tmux -f /dev/null new -d -x 150 -y 40 "$1" 3>&-
	tmux -S tmux send-keys -l "$2; printf '%s-%s\n' is ready"
	tmux -S tmux send-keys Enter
	await is-ready
	completes conf conflicts
	completes 'ebb-run --backend=ti' 'ebb-run --backend=timer'
	completes 'stat -e cs:u,minor-f' 'stat -e cs:u,minor-faults'
	completes 'conflicts --model centriq-l2 -e l2cache_0/ldr' 'conflicts --model centriq-l2 -e l2cache_0/ldrex/'
	completes "conflicts --model centriq-l2 -e '{tlbi,barr" "conflicts --model centriq-l2 -e '{tlbi,barriers"
	completes 'list --sysroot=fol' 'list --sysroot=folder/'
	completes 'conflicts @eve' 'conflicts @events.txt'
	completes 'stat -e cs:u -- pmutool cpuma' 'stat -e cs:u -- pmutool cpumask'
	completes 'ebb-run basenam' 'ebb-run basename'
	completes "stat -p $$ --function libc:strverscm" "stat -p $$ --function libc:strverscmp"
}

# fish shows a completion nothing that follows the cursor.
before_command() {
	tmux -S tmux send-keys -l 'pmutool stat --function libc:getdelim,complete_fun pmutool'
	tmux -S tmux send-keys -N 8 Left
	tmux -S tmux send-keys Tab
	await 'pmutool stat --function libc:getdelim,complete_functions'
}

@test "in bash" {
	in_shell 'bash --norc' ". /usr/share/bash-completion/bash_completion; . '$ROOT/completion/pmutool.bash'"
	before_command
}

@test "in zsh" {
	cp "$ROOT/completion/pmutool.zsh" _pmutool
	# shellcheck disable=SC2016 # zsh expands it.
	in_shell 'zsh -f' 'fpath=($PWD $fpath); bindkey -e; autoload compinit; compinit -u -D'
	before_command
}

@test "in fish" {
	# With this folder there, fish starts no background reading of man pages.
	mkdir -p fish/generated_completions
	in_shell 'fish --private' "set fish_autosuggestion_enabled 0; source '$ROOT/completion/pmutool.fish'"
}
