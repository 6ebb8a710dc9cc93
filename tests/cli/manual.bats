#!/usr/bin/env bats
load common

COMMANDS=(list stat conflicts cpumask record top ebb-run report)

# The options in a text, one a line, less those that argp gives every command.
options() {
	grep -oE '(^|[ ,*])--?[A-Za-z][A-Za-z-]*' | sed 's/^[ ,*]//' | grep -vxE -e '--help|--usage|--version|-V' | sort -u
}

in_help() {
	pmutool "$1" --help | grep -oE '^ {2,6}(-[^ ]+ )*-[^ ]+' | options
}

# An option's entry is a line that starts with it, above an indented one.
in_manual() {
	grep -B 1 $'^\t' "$ROOT/man/pmutool-$1.1.scd" | grep '^\*-' | options
}

@test "--help, the manual and completion have the same options" {
	local command
	for command in "${COMMANDS[@]}"; do
		(($(in_help "$command" | wc -l) > 3))
		diff -u --label "$command --help" --label manual <(in_help "$command") <(in_manual "$command")
		diff -u --label "$command --help" --label completion <(in_help "$command") \
			<(pmutool __complete "$command" - | cut -f 1 | options)
	done
}

@test "each command's page has examples and exit statuses" {
	local command
	for command in "${COMMANDS[@]}"; do
		contains "$(<"$ROOT/man/pmutool-$command.1.scd")" '# SYNOPSIS' '# EXIT STATUS' '# EXAMPLE'
	done
}

@test "every page that is named exists, and the README names them all" {
	cd "$ROOT"
	local pages
	pages=$(basename -s .scd man/*.scd | sort)
	equal "$(grep -ohE 'pmutool(-[a-z-]+)?[*`]?\([17]\)' man/*.scd README.md | tr -d '*`)' | tr '(' . | sort -u)" "$pages"
	equal "$(grep -oE 'man/[a-z.0-9-]+\.scd' README.md | xargs basename -s .scd | sort -u)" "$pages"
}

@test "--help and the pages fit 80 columns" {
	local command page
	for command in '' "${COMMANDS[@]}"; do
		equal "$(pmutool ${command:+"$command"} --help | awk 'length > 80')" ''
	done
	for page in "$ROOT"/man/*.scd; do
		equal "$(scdoc <"$page" | mandoc -Tascii -Owidth=80 | sed 's/.\x08//g' | awk 'length > 80')" ''
	done
}

# Runs that do not take turns are marked as different too often, and readers copy the first example.
@test "the first example of a comparison takes turns" {
	contains "$(grep -m 1 '^\$ pmutool' "$ROOT/man/pmutool-compare.7.scd")" ' --vs '
}

# A prompt of "$ " alone marks an example that runs anywhere; "# " needs root and a suitable
# kernel, and "centriq$ " or "power$ " that machine. Each page's examples share a folder.
@test "the examples that can run here do" {
	needs_kernel cpus
	local page example count=0 status
	for page in "$ROOT"/man/*.scd "$ROOT/README.md"; do
		[[ $page != */pmutool-guide.* ]] || continue # guide.bats follows it.
		cd "$(mktemp -d -p "$BATS_TEST_TMPDIR")"
		# shellcheck disable=SC2016 # The script expands it.
		printf '#!/bin/sh\nexec split "${1:-0.1}"\n' >app && chmod +x app
		seq 10000 >data
		cc -O2 -I"$ROOT/lib/agent" -o matrix "$ROOT/lib/agent/example/matrix.c"
		while IFS= read -r example; do
			status=0
			timeout 120 bash -c "$example" >output 2>&1 </dev/null || status=$?
			[[ $status == 0 || ($status == 1 && $example == *--fail-above*) ||
				($status == [13] && $example == *conflicts*) ]] ||
				fail "${page##*/}: status $status from: $example" "$(tail output)"
			count=$((count + 1))
		done < <(sed -e ':a;/\\$/{N;s/\\*\n//;ba}' "$page" | sed -n 's/^\t*\$ //p' | grep -E '^(pmutool|cc) ')
	done
	((count >= 20))
}
