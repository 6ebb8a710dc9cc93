# Reads the TAP of several runs, each opened by "# run: TITLE" and closed by "# status: N", and
# prints it as one stream. A run that stops short of its plan is a failure, as is a skip if
# "strict" is set.

function report(verdict, text) {
	printf "%s %d - %s: %s\n", verdict, ++total, title, text
	if (verdict != "ok")
		failed++
}

/^# run: / && !/^# run: preparing / { title = substr($0, 8); seen = 0; planned = -1; failed_before = failed; next }
/^1\.\.[0-9]+$/ { planned = substr($0, 4) + 0; next }

/^(not )?ok [0-9]+ / {
	verdict = /^not/ ? "not ok" : "ok"
	sub(/^(not )?ok [0-9]+ (- )?/, "")
	sub(/ # skip /, " # SKIP ")
	seen++
	if (/ # SKIP / && strict) {
		sub(/ # SKIP /, ": may not skip in CI: ")
		verdict = "not ok"
	} else if (/ # SKIP /) {
		skipped++
	}
	report(verdict, $0)
	next
}

/^# status: / {
	if (planned != seen || ($3 != 0 && failed == failed_before))
		report("not ok", "stopped after " seen " checks, with status " $3)
	else if (!seen)
		report("not ok", "has no checks")
	fflush()
	next
}

{ print (/^#/ ? "" : "#   ") $0 }

END {
	printf "1..%d\n# %d passed, %d failed, %d skipped\n", total, total - failed - skipped,
		failed, skipped
	exit failed || !total
}
