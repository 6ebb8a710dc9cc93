#!/bin/sh
# Counts the 50 hottest functions of four programs, whose output must not change, and compares their
# calls with the kernel's own count of another run. It runs on the host too.
set -eu

# Hottest by their own samples, and then by their callees'. Inlined code has no calls to count, and
# nor has the start of a stack.
choose() {
	# shellcheck disable=SC2086 # An option and its value.
	pmutool record --all-user -g ${SAMPLING:--F 20000} -o hot.pb.gz "$@" >alone 2>errors
	for form in json folded; do
		pmutool report -o hot.$form hot.pb.gz 2>errors
	done
	jq -r --arg starts " $(cut -d';' -f1 hot.folded | cut -d' ' -f1 | sort -u | xargs) " '
		(.modules | map({key: .name, value: .path}) | from_entries) as $paths
		| [.functions[] | select(.inlined or (" \(.name) " | inside($starts)) or
			(.name | test("^\\[|[.]cold")) or (.module | test("^(\\[|ld|libpmutool)")) | not)]
		| sort_by(-.self, -.total)[:50][] | "\($paths[.module])\t\(.name)"' hot.json >hot
}

# compare TITLE KERNEL'S OURS: both have lines "CALLS NAME".
compare() {
	awk -v title="$1" -v chosen="$(wc -l <hot)" 'NR == FNR { kernel[$2] = $1; next } { ours[$2] += $1 }
	END {
		for (name in kernel) {
			off = ours[name] - kernel[name]
			equal += !off
			near += off * off <= 25 || off * off <= kernel[name] * kernel[name] / 10000
			compared++
			if (off)
				print "#", name, ours[name] + 0, kernel[name] >"/dev/stderr"
		}
		print "hottest", title, equal + 0, near + 0, compared + 0, chosen
	}' "$2" "$3"
}

# count FUNCTIONS COMMAND...
count() {
	functions=$1
	shift
	"$@" >alone
	pmutool stat -e "${EVENTS:-task-clock}" -j -o rows --function "$functions" "$@" >counted
	cmp alone counted
	jq -r 'select(.region) | "\(.calls) \(.region | split("/")[-1])"' rows >ours
}

chosen() {
	sed -E 's|^.*/([^/]*)\t|\1:|' hot | paste -sd, -
}

# Stripped code with no unwind table, such as a library's start-up, is named by each sample's own
# address. That is no function's start.
drop_non_functions() {
	while pmutool stat -e "${EVENTS:-task-clock}" -o rows --function "$(chosen)" "$@" 2>&1 >/dev/null |
		sed -n "s/.*no function is known to start at '.*:\(.*\)'$/\1/p" | grep . >dropped; do
		grep -vwFf dropped hot >kept
		mv kept hot
	done
}

real() {
	choose "$@"
	drop_non_functions "$@"
	count "$(chosen)" "$@"
	entries hot "$@" >alone 3>theirs
	compare "$1" theirs ours
}

seq 30000 >numbers
real xz -c numbers
real sqlite3 :memory: "create table t(a integer primary key, b text);
	with recursive n(i) as (select 1 union all select i + 1 from n where i < 3000)
	insert into t select i, printf('%x', i * 7919 % 10007) from n; create index b on t(b);
	select count(*), max(b) from t where b like '%a%' group by a % 3"
export PYTHONHASHSEED=0
real python3 -S -c 'import ast, textwrap; print(len(ast.dump(ast.parse(open(textwrap.__file__).read()))))'

# This one counts its own calls.
count parse::level thrower
sed -E 's/ .*(level<[0-9]+>).*/ \1/' ours >levels
awk '/^level/ { print $2, $1 }' alone | tee hot >theirs
compare C++ theirs levels
