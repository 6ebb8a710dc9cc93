#!/usr/bin/env bash
# The planner's speed, quality and growth.
# shellcheck source=common.sh
source "$ROOT/tests/bench/common.sh"

published=$ROOT/tests/bench/power9.events

# made_up COUNT: distinct POWER9 codes, as the published ones with thresholds and qualifiers added.
made_up() {
	awk -v count="$1" '/^r/ { codes[n++] = substr($1, 2) } END {
		for (i = 0; made < count; i++) {
			code = codes[i % n]
			if (code ~ /^[56]....$/ || length(code) > 5 || seen[code, int(i / n)]++) continue
			printf "cpu/event=0x%s,cache_sel=%d,thresh_sel=%d,thresh_cmp=%d/\n", code,
				int(i / n) % 4, (i >= 4 * n), int(i / n / 4)
			made++
		}
	}' "$published"
}

# hyperfine takes status 1, which here only says that there are conflicts, for a failure.
cat >plan <<'END'
#!/bin/sh
pmutool conflicts --model power9 --json "@$1" || [ $? = 1 ]
END
chmod +x plan

# quality TITLE FILE [TARGET]...
quality() {
	local events buckets bound
	./plan "$2" >plan.json
	read -r events buckets bound < <(jq -r '.pmus[0] |
		[(.events | map(select(.companion | not)) | length), (.buckets | length), .lower_bound] |
		@tsv' plan.json)
	figure "$1 ($events): $buckets buckets / lower bound" "$(ratio "$buckets" "$bound")" "${@:3}"
}

quality "published POWER9 events" "$published" at-most 1.02
figure "published POWER9 events: seconds to plan" "$(printf %.3f "$(seconds ./plan "$published")")" at-most 1

made_up 10000 >10000.events
made_up 40000 >40000.events
quality "made-up POWER9 events" 10000.events
figure "10,000 events: seconds to plan" "$(printf %.3f "$(seconds ./plan 10000.events)")"
figure "10,000 events: peak MB" "$(ratio "$(peak_kib ./plan 10000.events)" 976.5625)" at-most 64
figure "40,000 events: time / that of 10,000 (4 is linear)" \
	"$(time_ratio './plan 40000.events' './plan 10000.events')" at-most 5
