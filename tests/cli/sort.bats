#!/usr/bin/env bats
# Any question of one profile: --sort with a list of keys, and --tid.
load record

# Two ranks, each a process with a second thread.
ranks() {
	for rank in 0 1; do
		PMI_RANK=$rank pmutool ebb-run -g -o $rank.pb.gz calls $((40 + 80 * rank)) leaf thread
	done
	pmutool report 0.pb.gz 1.pb.gz -o all.pb.gz
}

report() {
	pmutool report -o out.json "$@"
}

@test "a list of keys gives a row for each combination, and they add up to the whole" {
	ranks
	report all.pb.gz --sort rank,thread,function
	holds '([.rows[].self_weight] | add) == .weight'
	holds '[.rows[] | [.rank, .tid, .module, .name]] | length == (unique | length)'
	for rank in 0 1; do
		equal "$(jq "[.rows[] | select(.rank == $rank and .name == \"long_leaf\").self] | add" out.json)" \
			"$(pmutool report -j $rank.pb.gz | jq '.functions[] | select(.name == "long_leaf").self')"
	done
	run -0 pmutool report all.pb.gz --sort rank,function
	matches "$output" 'Rank +Function.* 1 +long_leaf.* 0 +long_leaf'
}

@test "ranks have their own weights, and are the roots of their stacks" {
	ranks
	report all.pb.gz --sort rank
	equal "$(jq -c '[.ranks[] | [.rank, .self_weight]] | sort' out.json)" \
		"$(for rank in 0 1; do pmutool report -j $rank.pb.gz | jq "[$rank, .weight]"; done | jq -sc .)"
	run -0 pmutool report all.pb.gz --sort rank --format folded
	equal "$(cut -d ';' -f 1 <<<"$output" | sort -u)" $'rank 0\nrank 1'
}

@test "comm adds up the processes of one name, and each process keeps its command line" {
	pmutool ebb-run -o all.pb.gz sh -c 'split 0.05; split 0.1; calls 50 leaf' >/dev/null
	report all.pb.gz --sort comm
	holds '[.commands[:2][].name] == ["split", "calls"]'
	holds '(.commands[0].self_weight) == ([.processes[] | select(.name == "split").self_weight] | add)'
	holds '[.processes[:3][].command] | sort == ["calls 50 leaf", "split 0.05", "split 0.1"]'
	run -0 pmutool report all.pb.gz --sort process
	contains "$output" "split 0.05" "split 0.1"
}

@test "a command line is text, whatever it holds" {
	pmutool ebb-run -o all.pb.gz split 0.05 $'\e[2J' $'a\nb' $'\xff' >/dev/null
	run -0 pmutool report all.pb.gz --sort process
	lacks "$output" $'\e'
	report all.pb.gz --sort process
	holds '.processes[0].command | startswith("split 0.05 ")'
}

@test "each back end knows the CPU of a sample" {
	local backends=(timer) cpu
	cpu=$(sed -nE 's/^Cpus_allowed_list:.*[^0-9]([0-9]+)$/\1/p' /proc/self/status)
	kernel-allows events >/dev/null && backends+=(perf)
	for backend in "${backends[@]}"; do
		taskset -c "$cpu" pmutool ebb-run --backend "$backend" -o all.pb.gz split 0.1 >/dev/null
		report all.pb.gz --sort cpu
		holds "[.cpus[] | [.cpu, .self]] == [[$cpu, .samples]]"
	done
}

@test "--tid keeps one thread" {
	pmutool ebb-run -o all.pb.gz calls 60 leaf thread
	report all.pb.gz
	read -r tid weight < <(jq -r '.threads[] | select(.name == "worker") | "\(.tid) \(.self_weight)"' out.json)
	report all.pb.gz --tid "$tid"
	holds ".weight == $weight and [.threads[].tid] == [$tid]"
	equal "$(hottest out.json)" "calls long_leaf"
}

@test "a key that is unknown, or that the profile lacks, is named" {
	printf 'main;work 3\n' >in.folded
	run -2 pmutool report in.folded --sort function,size
	contains "$output" "'size'" "comm|rank|cpu"
	for key in rank cpu; do
		run pmutool report in.folded --sort $key
		matches "${output,,}" "no (sample has an? )?$key"
	done
}
