"""Time scoring through each door, on real crops: python -m benchmarks.serving DATA

DATA holds `cbis-ddsm` and `dicom`. Every ROI is sent once, with authentication and durable
recording on, so that the shortcut for resends flatters nothing. C-STORE needs DCMTK.
"""

import os
import random
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import click
import numpy as np
import pydicom

from benchmarks.running import report, resident_megabytes, serving, timed, token
from mammorank.datasets.cbis import SPACING, Crop, read_cbis
from mammorank.datasets.examples import Split
from mammorank.datasets.wrapping import secondary_capture, to_bytes
from mammorank.imaging.canvas import prepare
from mammorank.scoring.bundle import default_folder, read_bundle
from mammorank.scoring.cores import cores
from mammorank.scoring.session import Session

CLIENTS, COUNT = 4, 400
_STOW = 'multipart/related; type="application/dicom"; boundary=edge-of-a-part'


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
def main(data: Path) -> None:
    crops = random.Random(0).sample(read_cbis(data / "cbis-ddsm").split(Split.TRAIN), COUNT)
    _bare(crops)
    with tempfile.TemporaryDirectory() as name, socket.create_server(("127.0.0.1", 0)) as free:
        folder, dicom_port = Path(name), free.getsockname()[1]
        free.close()
        os.environ.update(MAMMORANK_DATA_DIR=name, MAMMORANK_DATABASE_URL="")
        os.environ.update(MAMMORANK_DICOM_PORT=str(dicom_port), MAMMORANK_DICOM_PEERS="STORESCU")
        paths = _written(folder / "rois", _files(crops))
        report("mammorank --help", timed("--help"))
        report("mammorank predict, one file", timed("predict", paths[0]))
        report(
            "mammorank predict, a folder",
            f"{COUNT / timed('predict', folder / 'rois').seconds:.0f}/s",
        )

        post = partial(_post, token("pacs"))
        timed("nightly")
        started = time.perf_counter()
        with serving() as (process, url):
            post(url, "/predict", _files(crops[:1]))
            report("Start to first answer", f"{time.perf_counter() - started:.1f} s")
            _http(partial(post, url), crops)
            _c_store(dicom_port, _written(folder / "more", _files(crops)))
            report("Resident after the crops", f"{resident_megabytes(process.pid):.0f} MB")
            _whole(partial(post, url), data)
            report("Resident after whole images", f"{resident_megabytes(process.pid):.0f} MB")


def _bare(crops: Sequence[Crop]) -> None:
    bundle = read_bundle(default_folder())
    session = Session(bundle.network)
    inputs = [prepare(crop.roi(), bundle.manifest.canvas) for crop in crops]
    for threads in (1, cores()):
        rate = _rate(lambda share: [session.run(each) for each in share], inputs, threads)
        report(f"ONNX Runtime alone, {threads} at a time", f"{rate:.0f}/s")


def _http(post: Callable[..., list[float]], crops: Sequence[Crop]) -> None:
    rate = _rate(partial(post, "/predict"), _files(crops), CLIENTS)
    report(f"POST /predict, {CLIENTS} clients", f"{rate:.0f}/s")
    median, slowest = 1000 * np.percentile(post("/predict", _files(crops)), [50, 99])
    report("POST /predict, one client", f"median {median:.0f} ms, 99th percentile {slowest:.0f} ms")
    parts = [
        b"--edge-of-a-part\r\n\r\n" + file + b"\r\n--edge-of-a-part--" for file in _files(crops)
    ]
    rate = _rate(partial(post, "/dicomweb/studies", kind=_STOW), parts, CLIENTS)
    report(f"STOW-RS, {CLIENTS} clients", f"{rate:.0f}/s")


def _whole(post: Callable[..., list[float]], data: Path) -> None:
    for name, box in (
        ("ge-mammogram-jpeg-lossless", "1730,1750,250,250"),
        ("film-mammogram-jpeg2000", "460,1400,780,800"),
    ):
        whole = pydicom.dcmread(data / "dicom" / f"{name}.dcm")
        copies = []
        for _ in range(5):
            whole.SOPInstanceUID = pydicom.uid.generate_uid()
            copies.append(to_bytes(whole))
        report(
            f"{name} with a box", f"{1000 * np.median(post(f'/predict?box={box}', copies)):.0f} ms"
        )


def _c_store(port: int, paths: list[Path]) -> None:
    # pynetdicom installs a slower script of the same name.
    storescu = Path(shutil.which("dcmdump") or "").with_name("storescu")
    command = [
        storescu,
        "-R",
        "-aec",
        "MAMMORANK",
        "--max-send-pdu",
        "131072",
        "127.0.0.1",
        str(port),
    ]
    environment = os.environ | {"TCP_NODELAY": "1"}
    rate = _rate(
        lambda share: subprocess.check_call([*command, *share], env=environment), paths, CLIENTS
    )
    report(f"C-STORE, {CLIENTS} associations", f"{rate:.0f}/s")


def _files(crops: Sequence[Crop]) -> list[bytes]:
    """16-bit and uncompressed, with new UIDs each time."""
    about = {"StudyDate": "20200101", "ImageLaterality": "L"}
    return [
        to_bytes(secondary_capture(c.roi().pixels, SPACING, PatientID=c.patient, **about))
        for c in crops
    ]


def _written(folder: Path, files: list[bytes]) -> list[Path]:
    folder.mkdir()
    for number, file in enumerate(files):
        (folder / f"{number}.dcm").write_bytes(file)
    return sorted(folder.iterdir())


def _post(
    bearer: str, url: str, path: str, bodies: Sequence[bytes], kind: str = "application/dicom"
) -> list[float]:
    """Each request's seconds. The client shares the cores, so it is the plainest there is."""
    connection, seconds = HTTPConnection(url.removeprefix("http://")), []
    for body in bodies:
        started = time.perf_counter()
        connection.request(
            "POST", path, body, {"Authorization": f"Bearer {bearer}", "Content-Type": kind}
        )
        response = connection.getresponse()
        if b"not_tissue" not in (answer := response.read()) and response.status != 200:
            raise SystemExit(answer.decode())
        seconds.append(time.perf_counter() - started)
    connection.close()
    return seconds


def _rate(work: Callable[..., object], items: Sequence[object], threads: int) -> float:
    started = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, [items[at::threads] for at in range(threads)]))
    return len(items) / (time.perf_counter() - started)


if __name__ == "__main__":
    main()
