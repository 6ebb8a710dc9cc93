#!/usr/bin/env bats
# What is shown and saved of counted functions.
load stat

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cat >app.c <<-'EOF'
		#include <pmutool.h>
		#include <pthread.h>
		#include <stdlib.h>
		#include <sys/mman.h>
		#include <unistd.h>
		#define KEPT __attribute__((noipa))
		static volatile long sum;
		KEPT void nap(int us) { if (us) usleep(us); sum++; }
		KEPT void fault(char *page) { for (int i = 0; i < 3; i++) page[i] = (char)sum; }
		KEPT void down(int depth) { if (depth) down(depth - 1); sum++; }
		static void (*volatile next)(int) = nap;
		KEPT void jump(void) { sum++; next(0); }
		KEPT void *worker(void *arg) { down(4); sum++; return arg; }
		int main(int argc, char **argv)
		{
			const int pages = atoi(argv[1]), size = getpagesize();
			char *fresh = mmap(NULL, pages * size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
			pthread_t thread;

			madvise(fresh, pages * size, MADV_NOHUGEPAGE);
			fault(&(char[3]){0}[0]);
			pmutool_region_begin("touch");
			for (int i = 0; i < pages; i++)
				fault(fresh + i * size);
			pmutool_region_end("touch");
			for (int i = 2; i < argc; i++)
				nap(atoi(argv[i]));
			pthread_create(&thread, NULL, worker, NULL);
			pthread_join(thread, NULL);
			down(1);
			jump();
			return 0;
		}
	EOF
	gcc -O2 -pthread -I"$ROOT/lib/agent" -o app app.c
	export APP=$PWD/app
}

# saved_line MIN MAX BUCKETS
saved_line() {
	printf '{"counter-value":"1","event":"cs","region":"f","calls":1,"threads":1,"seconds":1,'
	printf '"ns-min":%s,"ns-max":%s,"ns-buckets":%s}\n' "$@"
}

@test "functions nest with marked regions, and have the times of their calls" {
	count -e page-faults --function fault,nap,down --prometheus feed "$APP" 7 0 0 20000
	equal "$(jq -r 'select(.region) | [.region, .calls, .threads, .way // "-"] | join(",")' rows | sort | xargs)" \
		'down,7,2,agent fault,1,1,agent nap,4,1,agent touch,1,1,- touch/fault,7,1,agent'
	equal "$(rows 'select(.region == "touch/fault") | value')" 7
	equal "$(rows 'select(.region == "nap") | ."ns-min" <= ."ns-median", ."ns-median" < ."ns-p99",
		."ns-p99" == ."ns-max", ."ns-max" >= 2e7, ."ns-max" <= .seconds * 1e9')" 'true true true true true'
	equal "$(rows 'select(.region == "down") | [."ns-buckets"[][1]] | add')" 2
	contains "$(<feed)" 'pmutool_function_calls_total{region="nap"} 4' \
		'pmutool_function_call_seconds{region="nap",of="p99"} ' 'region="touch/fault"} 7'
}

@test "the table and CSV" {
	run -0 pmutool stat -e page-faults --function fault "$APP" 7
	matches "$output" $'region +calls +time +page-faults +min +median +p99 +max\n'
	matches "$output" $'\n +fault( \\*)? +7 +[0-9.]+ .s +7( +[0-9.]+ .s){4}\n'
	matches "$output" 'Entered by the agent.* A call costs [0-9]'
	lacks "$output" warning
	pmutool stat -x, -o csv -e page-faults --function fault "$APP" 7
	equal "$(awk -F, '!/^#/ && NF { print NF }' csv | sort -u)" 18
	matches "$(tail -n 1 csv)" '^7,.*,touch/fault,7,[0-9.]+,[a-z ]*,1(,[0-9]+){4},agent,[0-9]+$'
}

@test "the times are of all runs, or of one thread, or of one interval" {
	count -r 3 -e page-faults --function nap "$APP" 1 0
	equal "$(rows 'select(.region == "nap") | .calls, ([."ns-buckets"[][1]] | add)')" '2 6'
	count --per-thread -e page-faults --function down "$APP" 1
	equal "$(rows 'select(.region == "down") | .calls, ."ns-min" == ."ns-max"')" '2 true 5 true'
	count -I 20 --summary -e page-faults --function nap "$APP" 1 0 70000
	equal "$(jq -sc '[.[] | select(.region == "nap")] | map(select(.interval)) as $parts | last |
		[.calls, ($parts | map(.calls) | add), ."ns-max" == ($parts | map(."ns-max") | max),
		 ."ns-min" == ($parts | map(."ns-min" // empty) | min)]' rows)" '[3,3,true,true]'
}

@test "a call that ends at a jump through a pointer is told of once" {
	run -0 pmutool stat -r 2 -e page-faults --function jump,down "$APP" 1
	equal "$(grep warning <<<"$output" | cut -d , -f 1)" \
		"pmutool: warning: function 'jump': some calls ended at a tail call that cannot be followed"
}

@test "a call that never returns is a call with no counts, and a mark may share a function's row" {
	gcc -O2 -I"$ROOT/lib/agent" -o app -xc - <<-'EOF'
		#include <pmutool.h>
		#include <ucontext.h>
		static ucontext_t back, away;
		static char stack[1 << 16];
		static volatile long sum;
		__attribute__((noipa)) void lost(void) { sum++; swapcontext(&away, &back); sum++; }
		__attribute__((noipa)) void outer(void) { sum++; swapcontext(&back, &away); sum++; }
		int main(void)
		{
			getcontext(&away);
			away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
			makecontext(&away, lost, 0);
			outer();
			pmutool_region_begin("outer");
			pmutool_region_end("outer");
		}
	EOF
	run -0 count -e page-faults --function outer,lost ./app
	contains "$output" "function 'lost': the end of some calls was not seen"
	equal "$(rows 'select(.region) | .region, .calls, .threads, ."ns-max" != null, .status')" \
		'outer 2 1 true counted outer/lost 1 1 false not counted'
}

@test "the median of merged files is that of all their calls" {
	saved_line 99 101 '[[100,150]]' >a.json
	saved_line 200 9100 '[[200,46],[5000,3],[9000,1]]' >b.json
	equal "$(pmutool report -j a.json b.json | jq -c '.rows[] | select(.name == "time") |
		[."ns-min", ."ns-median", ."ns-p99", ."ns-max"]')" '[99,100,5000,9100]'
	run -0 pmutool report --diff a.json b.json
	matches "$output" $'f +before +99 +100 +100 +101\nf +after +200 +200 +9,100 +9,100'
	saved_line 1 2 '[[2,1],[1,1]]' >bad.json
	run -2 pmutool report bad.json
	contains "$output" 'line 1: its ns-buckets are not the times of calls'
}

@test "the gate judges a function's counts" {
	pmutool stat --quiet --save a.json -e page-faults --function fault "$APP" 100
	pmutool stat --quiet --save b.json -e page-faults --function fault "$APP" 300
	run -0 pmutool report --diff a.json a.json --fail-above 10
	run -1 pmutool report --diff a.json b.json --fail-above 10 --focus /fault
	contains "$output" 'page-faults in touch/fault grew past the limit'
}

@test "a function that is never called has a row of zeros, which the gate judges" {
	gcc -o app -xc - <<-'EOF'
		static char fresh[100 << 16];
		void spare(void) { for (int i = 0; i < 100; i++) fresh[i << 16] = 1; }
		int main(int argc, char **argv) { if (argc > 1) spare(); }
	EOF
	count --save a.json -r 2 -e page-faults --function spare ./app
	equal "$(rows 'select(.region) | .region, .calls, .threads, .seconds + 0, value, .status, ."ns-max"')" \
		'spare 0 0 0 0 counted null'
	pmutool stat --quiet --save b.json -r 2 -e page-faults --function spare ./app called
	run -1 pmutool report --diff a.json b.json --fail-above 10 --focus spare
	contains "$output" 'in spare grew past the limit of 10%: from 0'
}

@test "a glob's table keeps the longest, and a long name is cut only there" {
	local long
	long=f$(printf 'x%.0s' {1..5000})
	{
		echo '#include <unistd.h>'
		seq 120 | sed 's/.*/void f&(void) {}/'
		echo "void $long(void) { usleep(30000); } int main(void) { $long();"
		seq 120 | sed 's/.*/f&();/'
		echo '}'
	} | cc -falign-functions=32 -o many -xc -
	run -0 pmutool stat --save a.json -e cs --function 'many:f[0-9x]*' ./many
	contains "$output" 'These 100 took longest. -j, -x and --save have 21 more.' 'xxx...'
	equal "$(pmutool report -j a.json | jq -c '[.rows[] | select(.name == "calls").region | length] |
		[length, max]')" '[121,5001]'
}
