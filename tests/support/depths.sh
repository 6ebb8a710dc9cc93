# shellcheck shell=sh
# Judges deep.folded, a profile of tests/programs/depths.c. The caller provides `fail`.

# judge_depths CALLS PERCENT [CUT]: that share of the leaves' stacks is whole, not counting CUT that
# may be cut off, and none is wrong without a mark.
judge_depths() {
	verdict=$(awk -v calls="$1" -v share="$2" -v spared="${3:-0}" '
		!/_leaf/ { next }
		{ all += $NF }
		/^\[cut off\]/ { cut += $NF; next }
		gsub(/nest;/, "") != calls || !/;alternate;(left;left|right;right)_leaf/ { wrong += $NF }
		END {
			printf "of %d stacks %d deep, %d are cut off and %d wrong", all, calls, cut, wrong
			exit all < 20 || wrong > all / 1000 || cut - spared > all * (100 - share) / 100
		}' deep.folded) || fail "$verdict"
}
