"""Prints the wall and CPU seconds that Aider's repository map takes with an empty cache.

Importing Aider is not timed. Tokens are counted by length, which spares it a tokenizer.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

from aider.io import InputOutput
from aider.repomap import RepoMap

root = Path(sys.argv[1])
names = subprocess.check_output(["git", "-C", root, "ls-files", "-z"], text=True)
files = [str(root / name) for name in names.split("\0") if name]
model = SimpleNamespace(token_count=lambda text: len(text) // 4)
io = InputOutput(pretty=False, fancy_input=False, yes=True)

with tempfile.TemporaryDirectory() as cache:
    RepoMap.TAGS_CACHE_DIR = cache
    start, start_cpu = time.perf_counter(), time.process_time()
    repo_map = RepoMap(root=str(root), main_model=model, io=io).get_repo_map([], files)
    seconds, cpu = time.perf_counter() - start, time.process_time() - start_cpu

if not repo_map:
    sys.exit("Aider made no map")
print(f"{seconds:.3f} {cpu:.3f}")
