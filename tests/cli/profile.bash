# What the tests of profiles share.

# stacks FILE [EVENT [UNIT]]: saves lines of "COUNT|outer|inner" from standard input as a profile.
stacks() {
	tr '|' '\t' | make-profile "${@:2}" >"$1"
}

# percent FILE.json FUNCTION [self|total]: 0 if the profile lacks that function.
percent() {
	jq --arg name "$2" "[.functions[] | select(.name == \$name).${3:-self}_percent] | (add // 0) + 0" "$1"
}

# hottest FILE.json: the first function, as "MODULE NAME".
hottest() {
	jq -r '.functions[0] | "\(.module) \(.name)"' "$1"
}
