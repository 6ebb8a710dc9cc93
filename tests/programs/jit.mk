# It copies one of its functions, which must keep a frame pointer and call nothing unasked.
$(O)/tests/bin/jit: private PROGRAM_FLAGS = -O1 -g -fno-omit-frame-pointer -fno-stack-protector
