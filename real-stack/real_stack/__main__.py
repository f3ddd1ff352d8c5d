"""Runs the stories that are named, or all. Exit status: 0 passed, 1 a story failed, 2 the lab could not run."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

from . import inputs
from .errors import LabError
from .files import LAB_VARIABLE
from .inside import BROKEN, FAILED, PASSED
from .stories import LABS

# When this process ends, for any reason, the kernel ends all that runs in the new PID namespace.
IN_NAMESPACES = ["setpriv", "--pdeathsig=KILL", "unshare", "--net", "--mount", "--ipc", "--pid", "--kill-child"]


class Labs:
    def __init__(self) -> None:
        self.children: list[subprocess.Popen[bytes]] = []
        self.is_interrupted = False

    def interrupt(self, *_: object) -> None:
        self.is_interrupted = True
        for child in self.children:
            child.kill()

    def run(self, lab: str, stories: list[str]) -> int:
        if self.is_interrupted:
            return BROKEN
        directory = tempfile.mkdtemp(prefix=f"real-stack-{lab}-")
        variables = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        command = [*IN_NAMESPACES, sys.executable, "-m", "real_stack.inside", *stories]
        variables[LAB_VARIABLE] = directory
        child = subprocess.Popen(command, env=variables, stdin=subprocess.DEVNULL, start_new_session=True)
        self.children.append(child)
        status = child.wait()
        if status == PASSED or self.is_interrupted:
            shutil.rmtree(directory, ignore_errors=True)
        else:
            print(
                f"The logs of {', '.join(stories)} are in {directory}/logs. Delete {directory} afterwards.", flush=True
            )
        return status if status in (PASSED, FAILED) else BROKEN


def main(asked: list[str]) -> int:
    known = [name for stories in LABS.values() for name in stories]
    if unknown := set(asked) - set(known):
        raise LabError(f"there is no story {', '.join(sorted(unknown))}. There are: {' '.join(known)}")
    settings = {name: inputs.setting(name) for name in inputs.DEFAULTS}
    if missing := list(inputs.missing()):
        raise LabError("these are missing:\n  " + "\n  ".join(missing))
    for program, version in inputs.versions():
        print(f"{program:24} {version}", flush=True)
    chosen, labs = (
        {lab: [name for name in stories if name in (asked or known)] for lab, stories in LABS.items()},
        Labs(),
    )
    for interruption in (signal.SIGINT, signal.SIGTERM):
        signal.signal(interruption, labs.interrupt)
    with ThreadPoolExecutor(settings["STACK_JOBS"]) as pool:
        runs = [pool.submit(labs.run, lab, stories) for lab, stories in chosen.items() if stories]
    return max(it.result() for it in runs)


if __name__ == "__main__":
    try:
        sys.exit(main(" ".join(sys.argv[1:]).replace(",", " ").split()))
    except LabError as error:
        print(f"ERROR {error}")
        sys.exit(BROKEN)
