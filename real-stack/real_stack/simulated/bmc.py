"""Stands before the Redfish emulator, which forgets that a boot device was for one boot and has no server to boot."""

import json
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import requests

from .. import processes
from ..files import log
from ..objects import Json
from ..serving import Handler, serve


@dataclass
class System:
    image: str = ""
    # Empty, "Once" or "Continuous".
    boots_from_image: str = ""
    inserted: list[str] = field(default_factory=list)
    armed: list[str] = field(default_factory=list)
    # Every request that changes something.
    writes: list[str] = field(default_factory=list)


class Bmcs:
    def __init__(self, emulator: str, boot: Callable[[str, str], None]) -> None:
        """`boot` gets a system's id and the image that it boots."""
        self.systems, self.boot, self.port = defaultdict[str, System](System), boot, next(processes.ports)
        note = self.note

        class Redfish(Handler):
            def do_GET(self) -> None:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                headers = {"Content-Type": "application/json"}
                reply = requests.request(self.command, emulator + self.path, data=body, headers=headers, timeout=60)
                if reply.ok and body and (system := re.search(r"[0-9a-f-]{36}", self.path)):
                    note(system[0], self.path, json.loads(body))
                self.reply(reply.status_code, reply.content, headers)

            do_POST = do_PATCH = do_DELETE = do_GET

        serve(self.port, Redfish)

    def note(self, name: str, path: str, request: Json) -> None:
        log("bmc", path, request)
        system, boot = self.systems[name], request.get("Boot", {})
        system.writes.append(f"{path} {request}")
        if path.endswith("InsertMedia"):
            system.image = request["Image"]
            system.inserted.append(system.image)
        elif path.endswith("EjectMedia"):
            system.image = ""
        elif boot.get("BootSourceOverrideTarget") == "Cd":
            system.boots_from_image = boot.get("BootSourceOverrideEnabled", "Continuous")
            system.armed.append(system.boots_from_image)
        elif "BootSourceOverrideTarget" in boot:
            system.boots_from_image = ""
        elif request.get("ResetType") in ("On", "ForceOn", "ForceRestart") and system.boots_from_image and system.image:
            system.boots_from_image = system.boots_from_image.replace("Once", "")
            self.boot(name, system.image)
