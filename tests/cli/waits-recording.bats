#!/usr/bin/env bats
# Wakers that are hard to catch: those of new threads, and those outside the target.
# shellcheck disable=SC2016
load record

@test "a thread that is born after a quiet spell, and soon ends, still has its waker" {
	needs_wakers
	mkfifo pipe
	record --wall sh -c 'sleep 0.6; (read -r _ <pipe) & (sleep 0.002; echo >pipe); wait'
	# Whichever opens the pipe first waits for the other, unless it is preempted just then.
	holds '[.waits[] | select(any(.stacks[].call; . // "" | test("open")))] | . == [] or any(.[].wakers[]; .thread == "sh")'
}

@test "with --no-inherit a child that wakes its parent is named for the program that it runs" {
	needs_wakers
	record --wall --no-inherit sh -c ': "$(exec bash -c "sleep 0.1; echo; sleep 0.2; :")"'
	holds '.waits[0].wakers | any(.thread == "bash" and .name != "[kernel]")'
}

@test "a Python outside the target that wakes it brings no sentries to slow it" {
	needs_wakers
	mkfifo pipe
	launch sh -c 'exec cat <>pipe'
	await runs "$TARGET" cat
	record --wall -p "$TARGET" /usr/bin/python3 -S -c 'if 1:
		import os, time
		for _ in range(10):
			os.write(os.open("pipe", os.O_WRONLY), b"x")
			time.sleep(0.02)
		print(len(os.listdir(f"/proc/{os.getppid()}/task")))' >threads
	holds '.waits[0].wakers | any(.name == "<module>")'
	equal "$(<threads)" 1
}

@test "a wait for Python's GIL is its holder's, and a sleep beside it is still the timer's" {
	needs_wakers
	needs_promptness
	cat >gil.py <<-'EOF'
		import os, threading, time
		def hog():
		    while not done:
		        for i in range(1000): i * i
		def nap(): time.sleep(0.002)
		done = False
		# pmutool starts its sentries once it has met Python.
		while len(os.listdir(f"/proc/{os.getppid()}/task")) == 1: time.sleep(0.01)
		threading.Thread(target=hog).start()
		for _ in range(40): nap()
		done = True
	EOF
	record --wall --timeout 20000 /usr/bin/python3 -S gil.py
	holds '[.waits[] | select(.name == "nap")] |
		def by($name): [.[].wakers[] | select(.name == $name).total_ns] | add;
		([.[].stacks[] | select(.call == "take_gil").total_ns] | add) as $gil |
		$gil >= 150e6 and by("hog") >= 0.9 * $gil and by("[timer]") >= 0.9 * ((map(.total_ns) | add) - $gil)'
}
