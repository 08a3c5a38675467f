"""Run every benchmark, or those named, and print one table for each. Use a quiet machine.

python benchmarks/run.py [--smoke] [validate ...]
"""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
CORES = {
    **dict.fromkeys(
        ["validate", "score", "prepare", "individual", "sentences", "lasso", "drift", "program", "build"], 1
    ),
    "page": 1,
    "sites": 2,
}
THREAD_LIMITS = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"]

flags = [word for word in sys.argv[1:] if word.startswith("--")]
available, failed = sorted(os.sched_getaffinity(0)), False
for name in [word for word in sys.argv[1:] if word not in flags] or CORES:
    print(f"\n## {name}\n\n| Work | fairweigh | Peer | Ratio | Aim |\n|---|---|---|---|---|", flush=True)
    os.sched_setaffinity(0, available[: CORES[name]])  # Children inherit it, so peers get the same cores.
    # The peers need different versions of NumPy, so each benchmark may name its own interpreter.
    peer = os.environ.get(f"PEER_PYTHON_{name.upper()}") or os.environ.get("PEER_PYTHON", sys.executable)
    environment = os.environ | dict.fromkeys(THREAD_LIMITS, "1") | {"PEER_PYTHON": peer}
    failed |= (
        subprocess.run([sys.executable, HERE / f"{name}.py", *flags], env=environment, check=False).returncode != 0
    )
sys.exit(failed)
