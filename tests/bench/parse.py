"""Parses, prints and compiles a module again and again, and says how long."""
import argparse
import ast
import inspect
import time

source = inspect.getsource(argparse)
start = time.perf_counter()
for _ in range(12):
    tree = ast.parse(source)
    compile(ast.unparse(tree), "again", "exec")
    ast.dump(tree)
print(f"{time.perf_counter() - start:.4f}")
