"""A workload cluster's etcd members, and the `etcdctl` that its API server reaches through a kubelet."""

import base64
import hashlib
import json
import urllib.parse
import zlib
from collections.abc import Callable

from .. import processes
from ..serving import Handler, serve

WEBSOCKET_SALT = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
STDOUT, STATUS = b"\1", b"\3"


def frame(payload: bytes) -> bytes:
    size = bytes([len(payload)]) if len(payload) < 126 else b"\x7e" + len(payload).to_bytes(2)
    return b"\x82" + size + payload


def member_id(name: str) -> int:
    return zlib.crc32(name.encode())


class Etcd:
    """Every member is a healthy voter from the moment that its Node exists."""

    def __init__(self) -> None:
        self.addresses: dict[str, str] = {}
        self.before_removal: Callable[[str], None] = lambda _: None
        self.kubelet_port, etcdctl = next(processes.ports), self.etcdctl

        class Exec(Handler):
            def do_GET(self) -> None:
                output = etcdctl(urllib.parse.parse_qs(self.path.partition("?")[2])["command"][1:])
                proof = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + WEBSOCKET_SALT).encode()).digest()
                self.send_response(101)
                self.send_header("Upgrade", "websocket")
                self.send_header("Connection", "Upgrade")
                self.send_header("Sec-WebSocket-Accept", base64.b64encode(proof).decode())
                self.send_header("Sec-WebSocket-Protocol", "v4.channel.k8s.io")
                self.end_headers()
                self.wfile.write(frame(STDOUT + json.dumps(output).encode()) + frame(STATUS + b'{"status":"Success"}'))
                self.wfile.write(b"\x88\0")
                self.close_connection = True

        serve(self.kubelet_port, Exec, tls=True)

    def etcdctl(self, words: list[str]) -> object:
        members = [
            {
                "ID": member_id(name),
                "name": name,
                "peerURLs": [f"https://{it}:2380"],
                "clientURLs": [f"https://{it}:2379"],
            }
            for name, it in self.addresses.items()
        ]
        match words:
            case ["member", "list", *_]:
                return {"members": members}
            case ["endpoint", "health", *_]:
                return [{"endpoint": f"https://{it}:2379", "health": True} for it in self.addresses.values()]
            case ["member", "remove", hexadecimal]:
                for name in [name for name in self.addresses if member_id(name) == int(hexadecimal, 16)]:
                    self.before_removal(name)
                    del self.addresses[name]
                return None
        raise ValueError(f"no such command: etcdctl {words}")
