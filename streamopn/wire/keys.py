"""CURVE key files, in ZeroMQ's own certificate format."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

import zmq
import zmq.auth

from streamopn.model.errors import InputError, OutputError


def create_keys(name: Path) -> tuple[Path, Path]:
    """Write NAME.key, to hand out, and NAME.key_secret, which only its owner can read."""
    public, secret = Path(f"{name}.key"), Path(f"{name}.key_secret")
    for path in (public, secret):
        if os.path.lexists(path):
            raise OutputError(f"{path} already exists: choose another name, or delete the old keys")
    try:
        # Inside a private folder, so that the secret is never open to others, not even for a moment.
        with tempfile.TemporaryDirectory(dir=name.parent) as folder:
            new_public, new_secret = map(Path, zmq.auth.create_certificates(folder, "new"))
            new_secret.chmod(0o600)
            new_secret.rename(secret)
            new_public.rename(public)
    except OSError as error:
        raise OutputError(f"cannot write {secret}: {error.strerror}") from None
    return public, secret


def _load(path: Path) -> tuple[bytes, bytes | None]:
    try:
        keys = zmq.auth.load_certificate(path)
    except (OSError, ValueError, IndexError):
        keys = (b"", None)
    if any(key is not None and len(key) != 40 for key in keys):
        raise InputError(f"cannot read a key from {path}: give a file made by `streamopn keygen`")
    return keys


def own_keys(path: str | None) -> tuple[bytes, bytes]:
    """The public and the secret key in a secret file."""
    if path is None:
        raise InputError("--allow and --server-key need your own key too: add --key NAME.key_secret")
    public, secret = _load(Path(path).expanduser())
    if secret is None:
        raise InputError(f"{path} holds only a public key: give --key the file that ends in .key_secret")
    return public, secret


def public_key(path: str | Path) -> bytes:
    return _load(Path(path).expanduser())[0]


class AllowList:
    """The clients that may connect, in the form that pyzmq's authenticator asks for."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._keys: set[bytes] = set()
        for path in (Path(path).expanduser() for path in paths):
            files = list(path.glob("*.key")) if path.is_dir() else [path]
            if not files:
                raise InputError(f"{path} holds no .key file: put the clients' public keys there")
            self._keys.update(map(public_key, files))

    def callback(self, domain: str, key: bytes) -> bool:
        return key in self._keys
