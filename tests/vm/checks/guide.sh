# shellcheck shell=sh disable=SC2154
# machines: icelake
# options: --file man/pmutool-guide.7.scd

# The guide's commands for a machine with a PMU. tests/programs/guide.mk has the model's rates.
finds_the_stalls() {
	set_code cat "$TEST_BIN/columns.rates"
	cp "$TEST_BIN/columns" .
	sed -n 's/^icelake\$ //p' "$FILES/pmutool-guide.7.scd" >commands
	sh -e commands >output 2>&1 || fail "$(cat output)"
	near "$(awk '/insn per cycle/ { print $4 }' output)" 0.35 0.05 "the IPC"
	match "$(cat output)" 'To find the code behind tma_memory_bound'
	at_least "$(awk '$3 == "add_columns" { print $1 + 0 }' output)" 90 "add_columns' part of the stalls"
	match "$(cat output)" 'columns.c:28 +add_columns'
}
check "the guide's case of a high CPI finds the loop" finds_the_stalls
