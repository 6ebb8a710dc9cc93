pmutool-benchmarks(7)

# NAME

pmutool-benchmarks - pmutool's figures, and how they are measured

# METHOD

*make deps bench* measures them all, each beside its peer in the same run.
