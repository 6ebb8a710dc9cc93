# shellcheck shell=bash disable=SC2034
# The machines, and the one file that the scripts beside this folder source.

set -euo pipefail
shopt -s inherit_errexit nullglob

VM=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
TOP=${VM%/tests/vm}
MACHINES=(centriq power8 power9 power10 arm64)
# QEMU numbers 16 CPUs to a cluster, so the second cluster's two are its 17th and 18th.
CENTRIQ_BOARD=(-machine 'virt,gic-version=3' -cpu cortex-a57 -smp 18)

# shellcheck source=tests/vm/host/cache.sh
. "$VM/host/cache.sh"
# shellcheck source=tests/vm/host/image.sh
. "$VM/host/image.sh"

is_machine() {
	[[ " ${MACHINES[*]} " == *" $1 "* ]]
}

machine_arch() {
	case $1 in
	power*) echo ppc64el ;;
	*) echo arm64 ;;
	esac
}

# Debian's 6.1 lists no data symbols in kallsyms, and arm64 is there for per-CPU variables.
machine_kernel() {
	case $1 in
	arm64) echo 6.12 ;;
	*) echo 6.1 ;;
	esac
}

# machine_board MACHINE CPUS
# Sets "board" to QEMU's command line, wired to the character devices "console", "stdout" and
# "stderr", and "ports" to the guest's names for those three.
machine_board() {
	local uarts=(-serial chardev:console -device 'pci-serial-2x,chardev1=stdout,chardev2=stderr')
	ports=(ttyAMA0 ttyS0 ttyS1)
	case $1 in
	power*)
		need qemu-system-ppc64 qemu-system-ppc
		board=(qemu-system-ppc64 -machine 'pseries,x-vof=on' -cpu "$1" -smp "$2"
			-device 'spapr-vty,chardev=console'
			-device 'spapr-vty,chardev=stdout'
			-device 'spapr-vty,chardev=stderr')
		ports=(hvc0 hvc1 hvc2)
		;;
	centriq)
		need qemu-system-aarch64 qemu-system-arm
		board=(qemu-system-aarch64 "${CENTRIQ_BOARD[@]}" "${uarts[@]}")
		;;
	arm64)
		need qemu-system-aarch64 qemu-system-arm
		board=(qemu-system-aarch64 -machine 'virt,gic-version=3' -cpu cortex-a57 -smp 4
			"${uarts[@]}")
		;;
	esac
}

# qemu_version PROGRAM: prints MAJOR.MINOR.
qemu_version() {
	"$1" --version | sed -n '1s/.*version \([0-9]*\.[0-9]*\).*/\1/p'
}
