# The register model knows code by its address, which no other program in the guest may have.
$(O)/tests/bin/turns: private PROGRAM_FLAGS = -O2 -g -no-pie -Wl,-Ttext-segment=0x20000000
