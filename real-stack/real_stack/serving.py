"""The HTTP servers of the simulated parts."""

import ssl
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from . import pki
from .files import log
from .processes import in_background


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def reply(self, status: int, body: bytes, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        log(type(self).__name__, format % args)


def serve(port: int, handler: type[Handler], tls: bool = False) -> None:
    """On every address, since the lab's network is its own."""
    server = ThreadingHTTPServer(("", port), handler)
    if tls:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(pki.path("tls.crt"), pki.path("tls.key"))
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    in_background(handler.__name__, server.serve_forever)
