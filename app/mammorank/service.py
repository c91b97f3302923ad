"""What every door shares while the service runs."""

import logging
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import partial

from mammorank.intake import Intake
from mammorank.jobs import alerts, nightly
from mammorank.jobs.apart import apart
from mammorank.jobs.background import repeating
from mammorank.jobs.outbox import deliver_due
from mammorank.pathology import mllp
from mammorank.records.database import Database
from mammorank.scoring.model import Model
from mammorank.settings import Settings

_RETRY_AUDIT_SECONDS = 3600

_log = logging.getLogger(__name__)


class Service:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.settings, self.database = settings, database
        self.model = Model(settings.model, settings.device)
        self.intake = Intake(database, self.model)
        self._next_audit = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        """Start the listeners and the background jobs."""
        _log.info("Model %s is running on %s.", self.model.identity.label, self.model.device)
        settings, host = self.settings, str(self.settings.listen_on)
        with ExitStack() as stack:
            if port := settings.mllp_port:
                stack.enter_context(mllp.listening(self.database, host, port, settings.mllp_peers))
            stack.enter_context(repeating(self.audit_if_due, 30))
            if couriers := alerts.couriers(settings):
                stack.enter_context(repeating(partial(deliver_due, self.database, couriers), 1))
            yield

    def audit_if_due(self) -> None:
        as_of = nightly.latest_due(datetime.now().astimezone(), self.settings.audit_at)
        if time.monotonic() < self._next_audit or nightly.is_done(self.database, as_of):
            return
        self._next_audit = time.monotonic() + _RETRY_AUDIT_SECONDS
        alert = self.settings.alert_url is not None
        try:
            if apart(self.settings, nightly.run_nightly, self.model.identity, as_of, alert=alert):
                _log.info("Kept the audit report for %s.", as_of)
        except BrokenExecutor:  # killed, as for memory, with no chance to say so itself
            if alert:
                nightly.note_failure(self.database, as_of)
            raise
        self._next_audit = 0
