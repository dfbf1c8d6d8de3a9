"""Flags made from option declarations."""

from collections.abc import Callable
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

import click

from streamopn.model.options import Options

F = TypeVar("F", bound=Callable[..., Any])


def flags(*classes: type[Options], without: tuple[str, ...] = ()) -> Callable[[F], F]:
    """Give a command one flag per option. It receives keywords, None for each flag that was not typed."""

    def decorate(command: F) -> F:
        for options in reversed(classes):
            defaults = options()
            for name, (kind, meta) in reversed(options.declared().items()):
                if name not in without:
                    command = _flag(name, get_args(kind)[0], meta, getattr(defaults, name))(command)
        return command

    return decorate


def _flag(name: str, kind: Any, meta: Any, default: Any) -> Callable[[F], F]:
    flag = name.replace("_", "-")
    if kind is bool:
        spelling = f"--{flag}/--no-{flag}" if default else f"--{flag}"
        return click.option(spelling, name, is_flag=True, default=None, help=meta.description)
    shown = default[0] if default and isinstance(default, tuple) else default
    kinds = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
    return click.option(
        f"--{flag}",
        name,
        metavar=meta.extra["metavar"],
        help=meta.description + (f" Default: {shown}." if default else ""),
        multiple=any(get_origin(each) is tuple for each in kinds),
        callback=lambda context, parameter, value: None if value == () else value,
    )
