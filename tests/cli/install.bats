#!/usr/bin/env bats
# make install, uninstall, dist and deb. `make check-fresh` tries them on a bare system.

load common

# Free of the variables of whichever make started the suite.
plain_make() {
	env -i PATH="$PATH" TABLES="$ROOT/tests/fixtures/tables" make -s -j"$(nproc)" "$@"
}

# Any other goal of the suite may have built with sanitizers, so these tests have their own folder.
own_make() {
	plain_make -C "$ROOT" O="$BATS_FILE_TMPDIR/build" CC=clang CFLAGS=-O0 WERROR=1 "$@"
}

# as_another_user TREE <SCRIPT: runs it from / with that tree's pmutool, no home and no privilege.
# Only root can enter the test's own folder, so the tree goes where anyone can.
as_another_user() {
	local drop=() place status=0
	((EUID)) || drop=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	place=$(mktemp -d /tmp/pmutool-installed.XXXXXX)
	chmod 755 "$place"
	cp -a "$1/usr" "$ROOT/.packaging/try-installed" "$place"
	(cd / && "${drop[@]}" env -i PATH="$place/usr/bin:$place:/usr/bin:/bin" sh -ex) || status=$?
	rm -rf "$place"
	return "$status"
}

@test "deps prints the line for a system that it cannot install on" {
	echo 'ID="rocky"'$'\n''ID_LIKE="rhel centos fedora"' >"$BATS_TEST_TMPDIR/release"
	run -0 env OS_RELEASE="$BATS_TEST_TMPDIR/release" "$ROOT/.packaging/deps"
	contains "$output" 'dnf install gcc'
	[[ $output != *zypper* ]]
	echo 'ID="sles"'$'\n''ID_LIKE="suse"' >"$BATS_TEST_TMPDIR/release"
	run -0 env OS_RELEASE="$BATS_TEST_TMPDIR/release" "$ROOT/.packaging/deps"
	contains "$output" 'zypper install gcc'
	[[ $output != *dnf* ]]
}

@test "clang's build installs, works after being moved, and uninstalls without a trace" {
	local places=(DESTDIR="$PWD/a stage" PREFIX=/opt/p LIBDIR=/opt/p/lib64) file
	(umask 077 && own_make install "${places[@]}")
	for file in lib64/pmutool/libpmutool-agent.so include/pmutool.{h,f90} share/man/man1/pmutool.1 \
		share/man/man7/pmutool-vm.7 share/bash-completion/completions/pmutool \
		share/zsh/site-functions/_pmutool share/fish/vendor_completions.d/pmutool.fish; do
		[[ -s "a stage/opt/p/$file" ]] || fail "$file was not installed"
	done
	equal "$(find 'a stage/opt' ! -perm -o=r)" ""

	cp -a 'a stage/opt/p' moved
	PATH=$PWD/moved/bin:$PATH "$ROOT/.packaging/try-installed"
	moved/bin/pmutool conflicts --model tiny WIDGET.TURNS
	contains "$(<moved/lib64/pmutool/pmu-events.notice)" GPL-2.0 pmu-events

	own_make uninstall "${places[@]}"
	equal "$(find 'a stage' ! -type d -o -name '*pmutool*')" ""
}

@test "the source archive holds the source alone, and makes the same archive again" {
	own_make dist
	tar -xf "$BATS_FILE_TMPDIR"/build/pmutool-*.tar.gz
	equal "$(cd pmutool-*/ && echo *)" "Makefile README.md arch cmd completion lib man tests"
	equal "$(echo pmutool-*)" "$(pmutool --version | head -n 1 | tr ' ' -)"
	plain_make -C pmutool-*/ dist
	cmp pmutool-*/build/*.tar.gz "$BATS_FILE_TMPDIR"/build/pmutool-*.tar.gz
}

@test "the Debian package names its libraries, is hardened, and works for an ordinary user" {
	plain_make -C "$ROOT" O="$PWD" deb >log 2>&1 || fail "$(tail -n 30 log | cut -c-200)"
	contains "$(dpkg-deb -f pmutool_*.deb Depends)" libc6 libdw1 libelf1 libjson-c5
	contains "$(dpkg-deb -f pmutool_*.deb Recommends)" libncursesw6 libpfm4 libzydis4
	dpkg-deb -x pmutool_*.deb root
	contains "$(<root/usr/share/doc/pmutool/libiberty.notice)" "Free Software Foundation"
	contains "$(readelf -Wdl --dyn-syms root/usr/bin/pmutool)" PIE BIND_NOW GNU_RELRO \
		__stack_chk_fail printf_chk
	contains "$(readelf -Wdl root/usr/lib/*/pmutool/*.so)" BIND_NOW GNU_RELRO
	PATH=$PWD/root/usr/bin:$PATH "$ROOT/.packaging/try-installed"

	run -2 root/usr/bin/pmutool conflicts --model tiny WIDGET.TURNS
	contains "$output" 'install pmutool-tables'
	dpkg-deb -x pmutool-tables_*.deb root
	root/usr/bin/pmutool conflicts --model tiny WIDGET.TURNS
	contains "$(<root/usr/share/doc/pmutool-tables/copyright)" GPL-2.0 pmu-events

	as_another_user root <<-'END'
		try-installed
		pmutool conflicts --model tiny WIDGET.TURNS
		[ "$(pmutool list --names --model tiny --search backwards)" = WIDGET.TURNS ]
		pmutool list --models --names | grep -x small
	END
}
