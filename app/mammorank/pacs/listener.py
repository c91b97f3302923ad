"""C-ECHO and C-STORE, for listed callers only."""

import logging
import socket
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

from pydicom import Dataset
from pynetdicom import _config, evt
from pynetdicom.ae import ApplicationEntity
from pynetdicom.association import Association
from pynetdicom.events import Event
from pynetdicom.presentation import AllStoragePresentationContexts, VerificationPresentationContexts

from mammorank.errors import Code, Refusal, SetupError
from mammorank.imaging.decoding import TRANSFER_SYNTAXES
from mammorank.imaging.dicom import MAX_BYTES
from mammorank.logs import log_fault
from mammorank.pacs.receiving import Receiver

SUCCESS, NOT_SCORED, OUT_OF_RESOURCES, CANNOT_UNDERSTAND = 0x0000, 0xB007, 0xA700, 0xC000

# Sending again could mend these. For any other refusal, a failure would only make a router retry
# for ever, or drop the rest of the study.
_FAILURES = {Code.NOT_DICOM, Code.TRUNCATED, Code.INVALID_DICOM, Code.CONFLICT, Code.BODY_TOO_LARGE}

_log = logging.getLogger(__name__)

# Its own log lines quote datasets.
_config.LOG_HANDLER_LEVEL = "none"
logging.getLogger("pynetdicom").setLevel(logging.CRITICAL)


@contextmanager
def listening(
    receiver: Receiver,
    address: tuple[str, int],
    *,
    title: str,
    peers: Sequence[str],
    tls: ssl.SSLContext | None = None,
) -> Iterator[int]:
    """Serve until the block ends. Gives the port."""
    entity = ApplicationEntity(title)
    entity.require_calling_aet, entity.require_called_aet = list(peers), True
    entity.maximum_associations, entity.maximum_pdu_size = 32, 2**20
    entity.network_timeout = 300
    # Every storage class, since a routed study brings objects that we only mean to ignore.
    for context in (*VerificationPresentationContexts, *AllStoragePresentationContexts):
        entity.add_supported_context(str(context.abstract_syntax), list(TRANSFER_SYNTAXES))
    received: WeakKeyDictionary[Association, int] = WeakKeyDictionary()

    def count(event: Event) -> None:
        received[event.assoc] = total = received.get(event.assoc, 0) + len(event.data)
        if total > MAX_BYTES + 2**21:
            _log.warning("Dropped a DICOM sender whose object passed %d MiB.", MAX_BYTES >> 20)
            _socket(event).close()

    def store(event: Event) -> Dataset:
        received[event.assoc] = 0
        return _store(receiver, event)

    handlers: list[Any] = [
        (evt.EVT_CONN_OPEN, without_delay),
        (evt.EVT_DATA_RECV, count),
        (evt.EVT_C_STORE, store),
        (evt.EVT_REJECTED, _rejected),
    ]
    try:
        server = entity.start_server(address, block=False, ssl_context=tls, evt_handlers=handlers)
    except OSError as error:
        raise SetupError(
            f"Cannot listen for DICOM on port {address[1]}: {error.strerror}."
        ) from None
    assert server
    try:
        yield server.server_address[1]
    finally:
        entity.shutdown()


def without_delay(event: Event) -> None:
    """DICOM's short exchanges would otherwise each wait 40 ms for an acknowledgement."""
    _socket(event).setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _socket(event: Event) -> socket.socket:
    assert event.assoc.dul.socket
    assert event.assoc.dul.socket.socket
    return event.assoc.dul.socket.socket


def _store(receiver: Receiver, event: Event) -> Dataset:
    sender, reply = event.assoc.requestor.ae_title, Dataset()
    reply.Status = SUCCESS
    try:
        ids = {"instance_uid": str(event.file_meta.MediaStorageSOPInstanceUID)}
        receiver.receive(event.encoded_dataset(), sender, ids)
    except Refusal as refusal:
        reply.Status = CANNOT_UNDERSTAND if refusal.code in _FAILURES else NOT_SCORED
        reply.ErrorComment = f"{refusal.code}: {refusal.code.summary}"[:64]
    except Exception as error:
        log_fault(_log, error)
        reply.Status, reply.ErrorComment = OUT_OF_RESOURCES, "Not stored. Send it again later."
    _log.info("C-STORE from %s: %04X %s", sender, reply.Status, reply.get("ErrorComment", ""))
    return reply


def _rejected(event: Event) -> None:
    caller = event.assoc.requestor
    _log.warning(
        "Rejected %r at %s, calling %r. Check MAMMORANK_DICOM_PEERS and MAMMORANK_DICOM_TITLE.",
        caller.primitive and caller.primitive.calling_ae_title,
        caller.address,
        caller.primitive and caller.primitive.called_ae_title,
    )
