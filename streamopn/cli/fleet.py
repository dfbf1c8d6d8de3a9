import click

from streamopn.cli.flags import Sectioned, flags
from streamopn.model.fleet_options import FleetOptions
from streamopn.model.outputs import Outputs
from streamopn.model.socket_options import Access


@click.command(cls=Sectioned)
@click.argument("config")
@flags(FleetOptions)
@flags(Outputs, Access, without=("out", "record", "state", "lsl_outlet"))
def fleet(config: str, **given: object) -> None:
    """Follow many sources on a Ray cluster.

    CONFIG is a TOML file with any flag of this command or any setting of `run` as a key, and a [[source]]
    table with a url, a name and its own settings for each source. The same command resumes.
    """
    from streamopn.cli import say
    from streamopn.runtime.fleet import run_fleet
    from streamopn.runtime.job import with_config
    from streamopn.runtime.signals import stop_on_signal

    with stop_on_signal() as stop:
        run_fleet(with_config(given, config), say, stop)
