# shellcheck shell=sh disable=SC2154,SC2034
# machines: power9
# hardware: power
# options: --file tests/support/harmless.sh --with python3,xz-utils

# shellcheck source=../../support/harmless.sh
. "$FILES/harmless.sh"

BACKEND=ebb RATE='-c 20000'

in_module() {
	match "$(cat profile.json)" "\"name\":\"$1[^\"]*\",\"path\":[^}]*\"self\":[0-9]{3}"
}

pipeline() {
	requires ebb
	harmless sh -c 'seq 10000 | sed s/1/one/ | sort -r | tee copy | md5sum; wc copy'
	in_module libc
}
check "a shell pipeline gives the same output" pipeline

threaded_xz() {
	requires ebb xz
	seq 20000 >numbers
	harmless sh -c 'xz -0 -T3 --block-size=20000 <numbers | md5sum'
	in_module liblzma
	at_least "$(jq '[.threads[] | select(.name == "xz")] | length' profile.json)" 3 threads
}
check "so does xz, whose threads block every signal" threaded_xz

python() {
	requires ebb python3
	cat >script.py <<-'EOF'
		import os, signal, _thread
		done = _thread.allocate_lock()
		done.acquire()
		def work():
		    print(sum(i * i for i in range(20000)), flush=True)
		    done.release()
		_thread.start_new_thread(work, ())
		done.acquire()
		signal.signal(signal.SIGUSR1, lambda *_: print("signalled", flush=True))
		os.kill(os.getpid(), signal.SIGUSR1)
		print(os.system("exit 3"), sorted(set(os.environ) - {"_"}), signal.getsignal(signal.SIGILL))
	EOF
	RATE='-c 50000 -g'
	harmless python3 -S script.py
	in_module python
}
check "and python3, with call stacks" python

adjusted_rate() {
	requires ebb emulator
	RATE='-F 5000'
	profile -e r100f0 split 0.5
	near "$(jq .rate profile.json)" 5000 25% "samples a second"
	near "$(jq .weight profile.json)" 500000000 5% cycles
}
check "-F adjusts the period of an event whose rate is not known" adjusted_rate

no_history() {
	requires ebb emulator
	RATE='-c 1000000'
	profile -b split 0.01
	sampled heavy
	warns 'no branch history'
}
check "a CPU that refuses to give its branch history does no harm" no_history
