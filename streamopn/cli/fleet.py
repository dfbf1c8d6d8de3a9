import click

from streamopn.cli.flags import flags
from streamopn.model.outputs import Outputs


@click.command()
@click.argument("config")
@click.option(
    "--ray", metavar="ADDRESS", help="The Ray cluster. Default: the file's `ray` key, or a local one."
)
@flags(Outputs, without=("record", "baseline", "lsl_outlet", "out", "state"))
def fleet(config: str, **given: object) -> None:
    """Follow many sources on a Ray cluster.

    CONFIG is a TOML file with `folder` (storage that every node sees), shared settings, and a [[source]]
    table with a `url` for each source. The same command resumes.
    """
    from streamopn.cli import say
    from streamopn.runtime.fleet import run_fleet
    from streamopn.runtime.job import with_config
    from streamopn.runtime.signals import stop_on_signal

    with stop_on_signal() as stop:
        run_fleet(with_config(given, config), say, stop)
