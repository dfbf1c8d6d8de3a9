import click


@click.command()
def measures() -> None:
    """List the further measures that --measure can ask for."""
    from streamopn.engine.header import MEASURES

    width = max(map(len, MEASURES))
    for name, measure in MEASURES.items():
        click.echo(f"{name:<{width}}  per {measure.per:<7}  {measure.help}")
