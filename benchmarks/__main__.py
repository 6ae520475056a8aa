"""Run benchmarks one after another: `make bench`, or `make bench BENCH="inbox spamd"`."""

import compileall
import shutil
import subprocess
import sys

from benchmarks.common import ALL, CHECKOUT, USUAL

names = ALL if sys.argv[1:] == ["all"] else sys.argv[1:] or USUAL
if unknown := set(names) - set(ALL):
    sys.exit(f"There is no benchmark {unknown.pop()!r}. Use all, or some of: {', '.join(ALL)}.")
if missing := [program for program in ("bogofilter", "time") if not shutil.which(program)]:
    sys.exit(f"The benchmarks need more programs. On Debian: apt-get install {' '.join(missing)}")

compileall.compile_dir(CHECKOUT / "spamfilter", quiet=1)  # as an installed package is
failed = []
for name in names:
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], cwd=CHECKOUT).returncode:
        failed.append(name)
if failed:
    sys.exit(f"Failed, or missed a target: {', '.join(failed)}.")
