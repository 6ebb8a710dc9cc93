#!/usr/bin/env bats
# Where the calls of a function begin and end, by tests/tools/list-sites.c.
load common

# split_labels FILE: moves its .L labels to FILE.labels, since a symbol would give them away.
split_labels() {
	"${PREFIX-}nm" --special-syms "$1" | awk '$3 ~ /^\.L/ { sub(/^0+/, ""); print $1, $3 }' >"$1.labels"
	"${PREFIX-}objcopy" --wildcard --strip-symbol='.L*' "$1"
}

# assemble MACHINE NAME [OPTION]...: makes NAME.so.
assemble() {
	PREFIX=$1-linux-gnu-
	needs "${PREFIX}gcc"
	"${PREFIX}gcc" -shared -nostdlib -Wa,-L,-I"$FIXTURES/sites" -Wl,--discard-none "${@:3}" \
		-o "$2.so" "$FIXTURES/sites/$2.s"
	split_labels "$2.so"
}

# sites ARG...: as list-sites, on one line, with labels in place of addresses.
sites() {
	list-sites "$@" >listed
	awk 'FILENAME != "listed" { label[FILENAME, $1] = substr($2, 3); next }
		$1 ~ /:$/ { next }
		{ $4 = label["./" $1 ".labels", $2]; $1 = $2 = ""; print substr($0, 3) }' ./*.labels listed |
		paste -sd, | sed 's/,/, /g'
}

address_of() {
	awk -v label=".L$1" '$2 == label { print $1 }' ./*.labels
}

@test "x86-64: entries, returns, loops and tail calls" {
	assemble x86_64 x86_64
	equal "$(sites plain x86_64.so)" 'entry plain, return plain_a, return plain_b'
	equal "$(sites tail,plain x86_64.so)" \
		'entry plain jumped-to, return plain_a, return plain_b, entry tail, leave tail_pointer'
	equal "$(sites falls x86_64.so)" 'entry falls, return next_a'
	equal "$(sites next x86_64.so)" 'entry next has-loop, loop next_loop, return next_a'
	equal "$(sites cases x86_64.so)" 'return cases_cold, entry cases, return cases_a, return cases_b'
	equal "$(sites thunked,never x86_64.so)" 'entry thunked, leave thunked_jump, entry never'
}

@test "a tail call is followed into the module that exports the name, through any kind of PLT" {
	local option
	assemble x86_64 exports
	for option in -Wl,-z,lazy -Wl,-z,ibtplt; do
		assemble x86_64 x86_64 "$option"
		equal "$(sites imports,indirect x86_64.so exports.so)" \
			'entry imports, leave imports_missing, return exported_a, entry chosen jumped-to, return chosen_a'
	done
	equal "$(sites imports x86_64.so)" \
		'entry imports, leave imports_plt, leave imports_got, leave imports_missing'
}

@test "a barred site refuses its function, and ends a caller's call at the tail call" {
	assemble x86_64 x86_64
	equal "$(sites -b "$(address_of plain_b)" tail,plain x86_64.so)" \
		'entry tail, leave tail_jump, leave tail_pointer'
	matches "$(<listed)" "'plain'.*: it is barred"
	equal "$(sites -b "$(address_of next_a)" falls x86_64.so)" ''
}

@test "a function whose calls cannot be followed is refused, with the reason" {
	local each
	assemble x86_64 x86_64
	for each in 'garbled:cannot be decoded' 'outermost:has no caller' 'pushes:jumps by a return' \
		'retpolined:jumps by a return' 'sizeless:gives its size'; do
		equal "$(sites "${each%:*}" x86_64.so)" ''
		contains "$(<listed)" "${each#*:}"
	done
}

@test "arm64: landing marks, veneers, switches and the GOT" {
	assemble aarch64 aarch64
	assemble aarch64 exports
	equal "$(sites tail,plain aarch64.so exports.so)" \
		'entry plain jumped-to, return plain_a, entry tail, leave tail_pointer, return exported_a, return chosen_a'
	equal "$(sites cases aarch64.so)" 'entry cases, return cases_a, return cases_b'
}

@test "POWER: local entries, conditional returns, and tables among the code" {
	assemble powerpc64le powerpc64le
	equal "$(sites tail,plain powerpc64le.so)" \
		'entry plain jumped-to, return plain_a, return plain_b, entry tail, leave tail_pointer'
	equal "$(sites cases powerpc64le.so)" 'entry cases, return cases_a, return cases_b'
}

@test "longjmp() and the unwinder have landings, and libc knows the agent's calls" {
	local libc
	libc=$(realpath "$(cc -print-file-name=libc.so.6)")
	run -0 list-sites puts,system,vfork,syscall "$libc" "$(cc -print-file-name=libgcc_s.so.1)"
	matches "$output" 'libc[^ ]* [0-9a-f]+ landing'
	contains "$output" 'landing _Unwind_RaiseException' 'entry puts serves-agent' $'entry system\n' \
		'it returns twice' 'stands in for it'
}

# The labels that the compiler's own code and tables refer to. Of a call site, only its pad counts.
referred_labels() {
	awk '/^\t\.(section|text|data)/ { in_handlers = /gcc_except_table/ }
		/^\t\.(size|cfi_)/ || !/^\t/ { next }
		{
			pattern = in_handlers && !/jumps to/ ? "\\.L[0-9]+" : "\\.L([0-9]+|BB[0-9_]+|tmp[0-9]+)"
			for (sub(/#.*/, ""); match($0, pattern); $0 = substr($0, RSTART + RLENGTH))
				print substr($0, RSTART, RLENGTH)
		}' "$1"
}

@test "x86-64: every label that gcc or clang refers to is a target, and every return a site" {
	local build
	needs_x86 "g++ and clang++ must compile for x86-64"
	needs g++
	needs clang++
	for build in {g++,clang++}' '{'-O0 -fpie -pie','-O2 -fpie -pie','-Os -fno-pie -no-pie'}; do
		echo "$build"
		$build -w -S -o labels.s "$FIXTURES/sites/labels.cc"
		sed -i '/\.addrsig/d' labels.s
		cc "${build##* }" -nostdlib -Wa,-L -Wl,--discard-none,--unresolved-symbols=ignore-all,-e1,-z,undefs \
			-o program labels.s
		split_labels program
		referred_labels labels.s >referred
		list-sites -s '*' program >listed
		lacks "$(<listed)" refused
		equal "$(awk 'FILENAME == "referred" { referred[$1] } FILENAME == "listed" && $1 == "step" { target[$2] = $3 }
			FILENAME ~ /labels/ && $2 in referred && $1 in target { seen++; if (!target[$1]) print $2 }
			END { if (seen < 30) print "only", seen }' referred listed program.labels)" ''
		equal "$(awk '$3 == "return" { print $2 }' listed)" \
			"$(objdump -d program | awk '/\tret/ { print substr($1, 1, length($1) - 1) }')"
		# Marking everything would pass the above.
		(($(grep -c '^step .* 0 0$' listed) > $(grep -c '^step' listed) / 3))
	done
}
