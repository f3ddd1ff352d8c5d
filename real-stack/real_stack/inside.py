"""The first process of one lab's namespaces: it tells the stories that it is given."""

import os
import signal
import subprocess
import sys
import time
import traceback

from .errors import Failure, LabError
from .files import write
from .lab import Lab
from .simulated.hardware import ADDRESSES
from .stories import LABS

# No address and no name leads out of the lab. assisted-service reads the two fixed paths.
ISOLATE = f"""
ip link set lo up
ip route add local {ADDRESSES} dev lo table local
mount -t proc proc /proc
mount -t tmpfs tmpfs /run
mkdir -p /run/secrets/kubernetes.io/serviceaccount /run/etc/pki/ca-trust/extracted/pem
printf assisted-installer >/run/secrets/kubernetes.io/serviceaccount/namespace
touch /run/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem
echo '127.0.0.1 localhost quay.io' >/run/etc/hosts
echo 'nameserver 127.0.0.1' >/run/etc/resolv.conf
mount -t overlay overlay -o lowerdir=/run/etc:/etc /etc
"""
PASSED, FAILED, BROKEN = 0, 1, 2


def tell(lab: Lab, name: str) -> int:
    began, story = time.monotonic(), next(stories[name] for stories in LABS.values() if name in stories)
    try:
        status, detail = PASSED, story(lab)
        lab.raise_trouble()
    except Failure as failure:
        status, detail = FAILED, str(failure)
    except LabError as error:
        status, detail = BROKEN, str(error)
    except Exception:
        status, detail = BROKEN, traceback.format_exc()
    word = ["PASS", "FAIL", "ERROR"][status]
    print(f"{word} {name} ({time.monotonic() - began:.0f} s): {' '.join(detail.split())}", flush=True)
    return status


def main(names: list[str]) -> int:
    if os.getpid() != 1:
        sys.exit("This changes the network and the mounts. Start it with make test-real.")
    outer_pid = os.readlink("/proc/self")
    subprocess.run(["bash", "-ec", ISOLATE], check=True)
    enter = write("enter", f'#!/bin/sh\nexec nsenter -t {outer_pid} -n -m -p env PATH="{os.environ["PATH"]}" "$@"\n')
    enter.chmod(0o700)
    lab, status = Lab(), PASSED
    for name in names:
        if status == PASSED:
            status = tell(lab, name)
        else:
            print(f"SKIP {name}: an earlier story has left its lab in disorder", flush=True)
    if status != PASSED and os.environ.get("STACK_HOLD"):
        print(f"Held until interrupted. Run commands in it with {enter}", flush=True)
        signal.pause()
    return status


if __name__ == "__main__":
    try:
        os._exit(main(sys.argv[1:]))
    except (LabError, subprocess.CalledProcessError) as error:
        print(f"ERROR the lab does not start: {error}", flush=True)
        os._exit(BROKEN)
