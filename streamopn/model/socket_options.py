"""How sockets are opened, and who may use them."""

from typing import Annotated

from streamopn.model.options import Options, about


class Access(Options, frozen=True, kw_only=True):
    """Keys, for every socket that a command opens."""

    insecure: Annotated[bool, about("Allow binding beyond loopback without keys.")] = False


class SocketOptions(Access, frozen=True, kw_only=True):
    """How to receive from a ZeroMQ sender."""
