"""How a source is read."""

from typing import Annotated, Literal

from streamopn.model.options import about, lower, repeated, several
from streamopn.model.settings import Positive
from streamopn.model.socket_options import SocketOptions


class SourceOptions(SocketOptions, frozen=True, kw_only=True):
    """What to take from a source, and what it cannot say for itself."""

    rate: Annotated[Positive | None, about("Samples a second, if the source does not say.", "HZ")] = None
    channels: Annotated[
        tuple[str | int, ...], about("Channels to take: names, ranges or wildcards.", "A,B|1-8", repeated)
    ] = ()
    stream: Annotated[
        tuple[str, ...],
        about("Streams to take from a socket or an XDF file; wildcards work.", "NAME", several),
    ] = ()
    decimal: Annotated[
        Literal["point", "comma"] | None,
        about("A table's decimal mark, where its numbers leave doubt.", "point|comma", lower),
    ] = None
    dates: Annotated[
        Literal["dmy", "mdy", "ymd"] | None,
        about("The order in a table's dates, where they leave doubt.", "dmy|mdy|ymd", lower),
    ] = None
