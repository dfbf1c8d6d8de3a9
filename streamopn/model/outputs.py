"""Where a run's results go."""

from typing import Annotated

from streamopn.model.options import Options, about, home_path


class Outputs(Options, frozen=True, kw_only=True):
    """Where the results go."""

    out: Annotated[str | None, about("Write the results: .jsonl, .csv or .parquet.", "FILE", home_path)] = (
        None
    )
    record: Annotated[str | None, about("Keep the raw stream, as .mcap.", "FILE", home_path)] = None
    state: Annotated[str | None, about("Checkpoint here; the same command resumes.", "DIR", home_path)] = None
    overwrite: Annotated[bool, about("Replace output files that exist.")] = False
    baseline: Annotated[
        str | None, about("Take the alerts' baseline from earlier results.", "RESULTS", home_path)
    ] = None
    publish: Annotated[str | None, about("Publish the records over ZeroMQ.", "URL")] = None
    webhook: Annotated[str | None, about("POST each alert to this address.", "URL")] = None
    metrics: Annotated[str | None, about("Serve Prometheus metrics.", "[HOST:]PORT", str)] = None
    lsl_outlet: Annotated[str | None, about("Offer the headline metrics as an LSL stream.", "NAME")] = None
