"""The image service. Its ISO is nothing but the discovery Ignition config that the real one would embed."""

import base64
import json

import requests

from .. import processes
from ..serving import Handler, serve


def start(installer: str) -> str:
    class ImageService(Handler):
        def do_GET(self) -> None:
            _, way, key, *_ = self.path.split("/")
            query = {"file_name": "discovery.ign"}
            if way == "byapikey":
                query["api_key"] = key
                key = json.loads(base64.urlsafe_b64decode(f"{key.split('.')[1]}=="))["infra_env_id"]
            url = f"{installer}/api/assisted-install/v2/infra-envs/{key}/downloads/files"
            reply = requests.get(url, query, timeout=60)
            self.reply(reply.status_code, reply.content, {"Content-Type": "application/octet-stream"})

        do_HEAD = do_GET

    serve(port := next(processes.ports), ImageService)
    return f"http://127.0.0.1:{port}"
