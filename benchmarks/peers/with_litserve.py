"""LitServe, with a worker for each core and its ZeroMQ queue. Batches gain nothing on a CPU."""

import os
import sys
from pathlib import Path
from typing import Any

import litserve
from fastapi import Request

from benchmarks.peers.models import load
from mammorank.scoring.cores import cores


class Api(litserve.LitAPI):
    def setup(self, device: str) -> None:
        self.score = load(os.environ["PEER_MODEL"], Path(sys.prefix))

    def decode_request(self, request: Request) -> bytes:
        return request["file"].file.read()

    def predict(self, file: bytes) -> Any:
        return self.score(file)


if __name__ == "__main__":
    server = litserve.LitServer(
        Api(), accelerator="cpu", workers_per_device=cores(), fast_queue=True, timeout=False
    )
    server.run("127.0.0.1", os.environ["PEER_PORT"], 1, "warning", generate_client_file=False)
