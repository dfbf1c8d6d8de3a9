"""Alerts POSTed to a URL, from a thread of their own."""

import http.client
import logging
import queue
import threading
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Sequence

import msgspec

from streamopn.model.errors import InputError
from streamopn.model.records import Alert, Record, Status
from streamopn.sinks.base import Sink

_log = logging.getLogger(__name__)
_WAITING, _TIMEOUT, _PAUSES, _LINGER = 1000, 5, (0, 1, 5), 3


class Webhook(Sink):
    """Sends each alert, and each stall, as its JSON record with a `text` field for chat services."""

    def __init__(self, url: str) -> None:
        if urllib.parse.urlsplit(url).scheme not in ("http", "https"):
            raise InputError("the webhook must be an http:// or https:// URL")
        self._url = url
        self._queue: queue.Queue[Alert | Status | None] = queue.Queue()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._deliver, daemon=True)
        self._thread.start()

    def write(self, records: Sequence[Record]) -> None:
        for record in records:
            if isinstance(record, Alert) or (isinstance(record, Status) and record.state == "stalled"):
                if self._queue.qsize() < _WAITING:
                    self._queue.put(record)
                else:
                    _log.warning("the webhook is %d alerts behind, so one was not sent", _WAITING)

    def close(self) -> None:
        self._queue.put(None)
        self._closing.set()
        self._thread.join(_LINGER)
        if self._thread.is_alive():
            _log.warning(
                "the webhook did not answer in time: %d alerts may not have arrived", self._queue.qsize()
            )

    def _deliver(self) -> None:
        for record in iter(self._queue.get, None):
            body = msgspec.json.encode(record.to_dict() | {"text": f"{record.stream}: {record.message}"})
            request = urllib.request.Request(self._url, body, {"Content-Type": "application/json"})
            for pause in _PAUSES:
                self._closing.wait(pause)
                try:
                    urllib.request.urlopen(request, timeout=_TIMEOUT).close()
                    break
                except urllib.error.HTTPError as error:
                    with error:
                        fault = f"it answered {error.code}"
                except (OSError, http.client.HTTPException) as error:
                    # A URL may hold a secret, and some errors quote it.
                    fault = str(error) if isinstance(error, OSError) else type(error).__name__
            else:
                _log.warning("an alert did not reach the webhook: %s", fault)
