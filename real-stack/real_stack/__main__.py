"""Runs the stories that are named, or all. Exit status: 0 passed, 1 a story failed, 2 the lab could not run."""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

from . import inputs
from .files import LAB_VARIABLE
from .inside import BROKEN, FAILED, PASSED
from .stories import LABS

# When this process ends, for any reason, the kernel ends all that runs in the new PID namespace.
IN_NAMESPACES = ["setpriv", "--pdeathsig=KILL", "unshare", "--net", "--mount", "--ipc", "--pid", "--kill-child"]


def run(lab: str, stories: list[str]) -> int:
    directory = tempfile.mkdtemp(prefix=f"real-stack-{lab}-")
    variables = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    command = [*IN_NAMESPACES, sys.executable, "-m", "real_stack.inside", *stories]
    status = subprocess.call(command, env=variables | {LAB_VARIABLE: directory}, stdin=subprocess.DEVNULL)
    if status == PASSED:
        shutil.rmtree(directory)
    else:
        print(f"The logs of {', '.join(stories)} are in {directory}/logs", flush=True)
    return status if status in (PASSED, FAILED) else BROKEN


def main(asked: list[str]) -> int:
    known = [name for stories in LABS.values() for name in stories]
    problems = [f"there is no story {name}. There are: {' '.join(known)}" for name in asked if name not in known]
    if problems := problems or [f"missing: {what}" for what in inputs.missing()]:
        print(*(f"ERROR {problem}" for problem in problems), sep="\n")
        return BROKEN
    for program, version in inputs.versions():
        print(f"{program:24} {version}", flush=True)
    chosen = {lab: [name for name in stories if name in (asked or known)] for lab, stories in LABS.items()}
    with ThreadPoolExecutor(int(os.environ.get("STACK_JOBS", 3))) as pool:
        runs = [pool.submit(run, lab, stories) for lab, stories in chosen.items() if stories]
    return max(it.result() for it in runs)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
