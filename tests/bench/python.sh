#!/usr/bin/env bash
# What Python's frames among the native ones cost the program at 1 kHz, beside py-spy if it is here.
# shellcheck source=common.sh
. "$ROOT/tests/bench/common.sh"

PYTHON=${PYTHON:-/usr/bin/python3}

# slowdown COMMAND...: of the workload's own clock, in percent. It takes turns with a run alone.
slowdown() {
	local round alone
	for ((round = 0; round < ${ROUNDS:-15}; round++)); do
		alone=$("$PYTHON" "$ROOT/tests/bench/parse.py")
		"$@" "$PYTHON" "$ROOT/tests/bench/parse.py" 2>errors | grep -Ex '[0-9.]+' |
			awk -v alone="$alone" '{ printf "%.1f\n", 100 * ($1 / alone - 1) }'
	done | median
}

figure "python3 parsing: slowdown under record -g, %" "$(slowdown pmutool record -q -g -F 1000)" at-most 5
figure "  the same with --no-python, %" "$(slowdown pmutool record -q -g -F 1000 --no-python)"
figure "  under --backend timer, at its tick, %" "$(slowdown pmutool record -q -g --backend timer)"
if command -v py-spy >/dev/null; then
	figure "  under py-spy --native at 1 kHz, %" \
		"$(ROUNDS=3 slowdown py-spy record --native -r 1000 -f raw -o spy.folded --)"
else
	echo "no comparison with py-spy: it is not installed"
fi
