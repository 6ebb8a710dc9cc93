# shellcheck shell=sh

# header FILE KEY: prints the value of each "# KEY: value" comment that opens a check file.
header() {
	sed -n -e '/^#/!q' -e "s/^# $2: *//p" "$1"
}
