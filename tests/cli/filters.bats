#!/usr/bin/env bats
# Choosing and rooting samples, and what the overview leaves out, on profiles known exactly.
load common
load profile

server() {
	stacks app.pb.gz <<-'EOF'
		40 pid=10 tid=10 process=server thread=server at=0|main|parse
		30 pid=10 tid=11 process=server thread=worker at=20|run|solve|dot
		20 pid=10 tid=11 process=server thread=worker at=50|run|resolve
		10 pid=20 tid=20 process=a-very-long-nam thread=a-very-long-nam at=90|main|solve
	EOF
}

# kept OPTION...: the folded stacks, on one line.
kept() {
	pmutool report app.pb.gz --format folded "$@" | paste -sd ,
}

@test "--focus and --ignore look at the whole stack" {
	server
	equal "$(kept --focus solve)" "main;solve 10,run;resolve 20,run;solve;dot 30"
	equal "$(kept --focus '^solve$')" "main;solve 10,run;solve;dot 30"
	equal "$(kept --focus dot --focus parse)" "main;parse 40,run;solve;dot 30"
	equal "$(kept --focus solve --ignore 'main|dot')" "run;resolve 20"
}

@test "--comm takes a process, a thread or a name that the kernel cut, and --pid a list" {
	server
	equal "$(kept --comm worker)" "run;resolve 20,run;solve;dot 30"
	equal "$(kept --comm server)" "$(kept --pid 10)"
	equal "$(kept --comm a-very-long-name-indeed)" "main;solve 10"
	equal "$(kept --pid 20,10)" "$(kept)"
	equal "$(kept --pid 10 --focus main)" "main;parse 40"
}

@test "--time cuts samples at both ends, and needs a timeline" {
	server
	equal "$(kept --time 0.03,0.055)" "main;parse 10,run;resolve 5,run;solve;dot 20"
	equal "$(kept --time 0.095,)" "main;solve 5"
	equal "$(kept --time ,0.01)" "main;parse 10"
	run -0 pmutool report app.pb.gz --time 0.0304,1
	contains "$output" "rounded to the timeline's slices of 0.001 s"
	stacks untimed.pb.gz <<<'1|main'
	run -2 pmutool report untimed.pb.gz --time 0,1
	contains "$output" "does not say when" "--timeline"
	run -2 pmutool report untimed.pb.gz app.pb.gz --time 0,1
	contains "$output" "only some of the samples"
}

@test "every form is filtered, and those with a header say so" {
	server
	for form in text json folded svg speedscope; do
		run -0 pmutool report app.pb.gz --comm worker --format "$form"
		contains "$output" resolve
		[[ $form == svg ]] || lacks "$output" parse
		[[ $form =~ folded|speedscope ]] || contains "$output" "--comm worker keeps 50.0% of the profile"
	done
	pmutool report app.pb.gz --comm worker -o part.pb.gz
	run -0 pmutool report part.pb.gz --focus dot
	contains "$output" "30.0 ms in 30 samples" "keeps 50.0% of the profile; then --focus dot keeps 60.0%"
	run -0 pmutool report --diff app.pb.gz app.pb.gz --focus dot --format folded
	contains "$output" "run;solve;dot 30 30"
	lacks "$output" parse
}

@test "a filter that keeps nothing says so, and bad ones are refused" {
	server
	for form in text json folded svg speedscope; do
		run -0 pmutool report app.pb.gz --focus nothing --format "$form"
		contains "$output" "no sample passes --focus nothing"
	done
	run -2 pmutool report app.pb.gz --focus 'solve('
	contains "$output" "not a regular expression" "backslash"
	for range in 1 2,1 -1,2 a,b 1,2,3 'nan,'; do
		run -2 pmutool report app.pb.gz --time="$range"
		contains "$output" "--time takes a start and a later end"
	done
	run -2 pmutool report app.pb.gz --pid server
}

@test "an expression that would fill memory is refused at its limit" {
	server
	local case
	for case in "$(printf 'a|%.0s' {1..20000})b:4096 bytes" '((a{200}){200}){200}:4096 bytes' \
		'a++++++++++++++++++++++:512 choices' '[]{(]{0,30000}:4096 bytes' '.{,600}:512 choices' \
		'((a*){40})+:16 choices' '(\b.?){5}:8 anchors'; do
		run -2 pmutool report app.pb.gz --focus "${case%:*}"
		contains "$output" "limit of ${case##*:}" "split it"
	done
	run -2 pmutool report app.pb.gz --ignore '(a*)\1'
	contains "$output" back-reference
	for case in "$(printf '^f%d$|' {1..400})^dot$" '^d[[:lower:]{]{2}$' '\bdot\b' '^(.*)*ot$' '\{9999}|dot'; do
		equal "$(kept --focus "$case")" 'run;solve;dot 30'
	done
}

@test "--sort roots stacks by process or thread, or makes them of modules" {
	server
	equal "$(kept --sort process --focus main)" "a-very-long-nam-20;main;solve 10,server-10;main;parse 40"
	equal "$(kept --sort thread --pid 10)" \
		"server-10/10;main;parse 40,worker-10/11;run;resolve 20,worker-10/11;run;solve;dot 30"
	contains "$(pmutool report app.pb.gz --sort thread --format svg)" "<title>worker-10/11"$'\n'"50.00%"
	contains "$(pmutool report app.pb.gz --sort process --tree callees)" $'90.0%  server-10\n50.0%  ├─ run'
	stacks app.pb.gz <<-'EOF'
		1 host=a pid=7 process=rank|main|step|memcpy@/lib/libc.so.6
		2 host=b pid=7 process=rank|main
	EOF
	equal "$(kept --sort process)" "a:rank-7;main;step;memcpy 1,b:rank-7;main 2"
	equal "$(kept --sort module)" "app 2,app;libc.so.6 1"
}

@test "the overview has no start-up rows, and its chains reach the program's own code" {
	local libc=@/usr/lib/libc.so.6 inside
	inside=$(printf '|step%d@[kernel]' {1..9})
	stacks app.pb.gz <<-EOF
		60|_start|__libc_start_main$libc|main|load|fread$libc|read$libc$inside|copy@[kernel]
		40|clone3$libc|start_thread$libc|work|std::sort<int>()|std::a()|std::b()|std::swap()
	EOF
	run -0 pmutool report app.pb.gz
	contains "$output" $'copy\n60.0%  └─ ...\n60.0%     fread\n60.0%     load\n60.0%     main\n40.0%' \
		$'std::swap()\n40.0%  └─ ...\n40.0%     std::sort<int>()\n40.0%     work'
	lacks "$output" start
	lacks "$output" clone3
	contains "$(pmutool report app.pb.gz --top 30)" _start
	contains "$(pmutool report app.pb.gz --tree callers)" step5 _start
}

@test "a function is found by its plain name, and by its name as a narrow terminal shows it" {
	local sort='void std::__introsort_loop<int*, long, std::less<int> >(int*, int*, long)' name
	stacks app.pb.gz <<-EOF
		6|main|$sort
		3|main|${sort//int\*/char*}
		1|main|(anonymous namespace)::a_long_class_name::and_an_inner_one::parse(char const*)
	EOF
	for name in std::__introsort_loop __introsort_loop 'std::__introsort_loop<>()' "$sort"; do
		run -0 pmutool report app.pb.gz --source "$name"
		contains "$output" "$sort has no line numbers"
		[[ $name == "$sort" ]] || contains "$output" "also fits 1 other function;"
	done
	NO_COLOR=1 run -0 on_terminal 64 pmutool report app.pb.gz
	contains "$output" " std::__introsort_loop<>() " "  ...::and_an_inner_one::parse() "
	run -0 pmutool report app.pb.gz --source '...::and_an_inner_one::parse()'
	contains "$output" "parse(char const*) has no line numbers"
}
