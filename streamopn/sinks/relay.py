"""Many feeds in, one feed out."""

import zmq

from streamopn.model.socket_options import Access
from streamopn.sinks.feed import LINGER
from streamopn.wire.feed import FeedReader, FeedWriter, Raw


class Relay:
    """Passes records down and wishes for details up. `upstream` holds the keys for the feeds, if they differ.

    >>> with Relay("tcp://127.0.0.1:*") as relay:
    ...     relay.pump(0)
    []
    """

    def __init__(self, url: str, access: Access | None = None, upstream: Access | None = None) -> None:
        self._writer = FeedWriter(url, access or Access())
        self._upstream = upstream or access or Access()
        self._readers: dict[str, FeedReader] = {}
        self.url = self._writer.link.url

    def connect(self, url: str) -> None:
        if url not in self._readers:
            self._readers[url] = FeedReader(url, self._upstream, details=False)

    def disconnect(self, url: str) -> None:
        """Records that have not been pumped yet are dropped."""
        if reader := self._readers.pop(url, None):
            reader.link.close()

    def pump(self, timeout: float) -> list[Raw]:
        """Wait up to `timeout` seconds for records, pass them on, and return them undecoded."""
        links = [self._writer.link, *(reader.link for reader in self._readers.values())]
        zmq.zmq_poll([(link.socket, zmq.POLLIN) for link in links], round(timeout * 1000))
        self._writer.serve()
        details, records = self._writer.details(), []
        for reader in self._readers.values():
            reader.details = details
            records += [record for record in reader.read() if record[0]]
        for record in records:
            self._writer.send(*record)
        return records

    def close(self) -> None:
        for url in list(self._readers):
            self.disconnect(url)
        self._writer.close(LINGER)

    def __enter__(self) -> "Relay":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
