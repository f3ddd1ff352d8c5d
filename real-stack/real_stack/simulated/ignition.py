"""Reads an Ignition config."""

import base64
import gzip
import json
import urllib.parse

from ..objects import Json, dig


def contents(part: Json) -> str:
    head, _, text = (part.get("source") or "").partition(",")
    data = urllib.parse.unquote_to_bytes(text)
    data = base64.b64decode(data) if head.endswith("base64") else data
    return (gzip.decompress(data) if part.get("compression") == "gzip" else data).decode(errors="replace")


class Ignition:
    def __init__(self, text: str) -> None:
        config = json.loads(text)
        self.files: dict[str, str] = {
            file["path"]: "".join(map(contents, [dig(file, "contents", {}), *dig(file, "append", [])]))
            for file in dig(config, "storage.files", [])
        }
        self.units: dict[str, str] = {it["name"]: dig(it, "contents", "") for it in dig(config, "systemd.units", [])}

    @property
    def hostname(self) -> str:
        return self.files["/etc/hostname"].strip()

    def mentions(self, text: str) -> bool:
        return any(text in content for content in (self.files | self.units).values())
