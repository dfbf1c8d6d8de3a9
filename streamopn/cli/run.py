from typing import Any

import click

from streamopn.cli.flags import Sectioned, flags
from streamopn.model.outputs import Outputs
from streamopn.model.settings import Settings
from streamopn.model.source_options import SourceOptions


@click.command(cls=Sectioned)
@click.argument("source")
@flags(Settings, Outputs, SourceOptions)
@click.option("--dashboard", is_flag=True, help="Also show the run in a browser, and print the address.")
@click.option("--config", metavar="FILE", help="Read settings from TOML; flags win over it.")
def run(source: str, dashboard: bool, config: str | None, **given: Any) -> None:
    """Analyse a recording or a live stream.

    SOURCE is a file, - for standard input, tcp://HOST:PORT, ipc://PATH, lsl://NAME or a simulator such as
    sim://rossler3?kappa=0.08. A terminal gets a live view, and a pipe gets JSON Lines.
    """
    from streamopn.cli import say
    from streamopn.runtime.console import dashboard_sinks, run_in_console
    from streamopn.runtime.job import Job, with_config
    from streamopn.runtime.signals import stop_on_signal

    job = Job.of(source, with_config(given, config))
    with stop_on_signal() as stop, dashboard_sinks(dashboard, say, stop) as sinks:
        run_in_console(job, say, stop, sinks)
