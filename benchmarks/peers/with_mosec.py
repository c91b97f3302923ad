"""Mosec, with a worker for each core behind its Rust front end, and the file as the raw body."""

import os
import sys
import warnings
from pathlib import Path
from typing import Any

import mosec

from benchmarks.peers.models import load
from mammorank.scoring.cores import cores

warnings.filterwarnings("ignore", "IPC data")  # one for every file over a megabyte


class Worker(mosec.Worker):
    def __init__(self) -> None:
        super().__init__()
        self.score = load(os.environ["PEER_MODEL"], Path(sys.prefix))

    def deserialize(self, data: bytes) -> bytes:
        return data

    def forward(self, data: bytes) -> Any:
        return self.score(data)


if __name__ == "__main__":
    sys.argv += ["--address", "127.0.0.1", "--port", os.environ["PEER_PORT"]]
    sys.argv += ["--timeout", "60000", "--max-request-size", str(2**27), "--log-level", "error"]
    server = mosec.Server()
    server.append_worker(Worker, num=cores(), route="/predict")
    server.run()
