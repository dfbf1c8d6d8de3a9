from pathlib import Path

import click


@click.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True, type=Path)
def keygen(names: tuple[Path, ...]) -> None:
    """Make keys for sockets that other machines can reach.

    Each NAME gets NAME.key_secret, for its own --key, and NAME.key, for the other side's --allow (if NAME
    connects) or --server-key (if NAME binds).
    """
    from streamopn.cli import say
    from streamopn.wire.keys import create_keys

    for name in names:
        public, secret = create_keys(name)
        say(f"wrote {secret} (keep it) and {public} (hand it out)")
