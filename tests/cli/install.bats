#!/usr/bin/env bats
# make install, uninstall, dist and deb. `make check-fresh` tries them on a bare system.

load common

# Free of the variables of whichever make started the suite.
plain_make() {
	env -i PATH="$PATH" make -s -j"$(nproc)" "$@"
}

# Any other goal of the suite may have built with sanitizers, so these tests have their own folder.
own_make() {
	plain_make -C "$ROOT" O="$BATS_FILE_TMPDIR/build" CC=clang CFLAGS=-O0 "$@"
}

@test "clang's build installs, works after being moved, and uninstalls without a trace" {
	local places=(DESTDIR="$PWD/a stage" PREFIX=/opt/p LIBDIR=/opt/p/lib64) file
	(umask 077 && own_make install "${places[@]}")
	for file in lib64/pmutool/libpmutool-agent.so include/pmutool.h share/man/man1/pmutool.1 \
		share/man/man7/pmutool-vm.7 share/bash-completion/completions/pmutool \
		share/zsh/site-functions/_pmutool share/fish/vendor_completions.d/pmutool.fish; do
		[[ -s "a stage/opt/p/$file" ]] || fail "$file was not installed"
	done
	equal "$(find 'a stage/opt' ! -perm -o=r)" ""

	cp -a 'a stage/opt/p' moved
	PATH=$PWD/moved/bin:$PATH "$ROOT/.packaging/try-installed"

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

@test "the Debian package names its libraries, is hardened and works" {
	plain_make -C "$ROOT" O="$PWD" deb >log 2>&1 || fail "$(tail -n 30 log | cut -c-200)"
	contains "$(dpkg-deb -f pmutool_*.deb Depends)" libc6 libdw1 libelf1 libjson-c5 libsmartcols1
	contains "$(dpkg-deb -f pmutool_*.deb Recommends)" libpfm4
	dpkg-deb -x pmutool_*.deb root
	contains "$(readelf -Wdl --dyn-syms root/usr/bin/pmutool)" PIE BIND_NOW GNU_RELRO \
		__stack_chk_fail printf_chk
	contains "$(readelf -Wdl root/usr/lib/*/pmutool/*.so)" BIND_NOW GNU_RELRO
	PATH=$PWD/root/usr/bin:$PATH "$ROOT/.packaging/try-installed"
}
