"""The Prefect flow. Each deployment of prefect.yaml is this flow with other parameters."""

import re
from typing import Any

from prefect import flow, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.states import Cancelled

from topolocate.flows.update import Update
from topolocate.flows.wiring.deployed import turn
from topolocate.flows.wiring.runners import open_runner
from topolocate.schemas.request import Request
from topolocate.schemas.settings import validate
from topolocate.schemas.summary import RunFailed, Summary
from topolocate.tasks.evaluation.scoreboard import scoreboard
from topolocate.tasks.workspace import Workspace


@flow(name="topolocate", persist_result=False)
def pipeline(
    workspace: str = ".",
    corpora: list[str] | None = None,
    experiments: list[str] | None = None,
    settings: dict[str, Any] | None = None,
    folds: int | None = None,
    train_on: list[str] | None = None,
    force: list[str] | None = None,
    only: list[str] | None = None,
    until: str | None = None,
) -> Any:
    """Bring a workspace's results up to date. The parameters are the flags of `topolocate run`."""
    flags: dict[str, Any] = {
        "corpora": corpora,
        "experiments": experiments,
        "settings": settings or {},
    }
    flags |= {"folds": folds, "train_on": train_on, "force": force, "only": only, "until": until}
    request = validate(Request, flags, "flow parameters")
    opened = Workspace.open(workspace)
    with turn(opened.cache) as alone:
        if not alone:
            return Cancelled(message="The last run of this deployment is still going.")
        with open_runner(opened.config.run) as runner:
            summary = Update(opened, request, runner).run()
    if summary.results:
        create_markdown_artifact(markdown(summary), key="topolocate-metrics", description="Metrics")
    for note in summary.notes:
        get_run_logger().warning("%s", note)
    if not summary.ok:
        raise RunFailed(summary)
    return summary


def markdown(summary: Summary) -> str:
    """The results table. Names are the user's, so no character of theirs is left as markup."""
    header, rows, notes = scoreboard(summary.results)

    def text(value: str) -> str:
        return re.sub(r"[^A-Za-z0-9 ]", lambda match: f"&#{ord(match[0])};", value)

    lines = [[text(cell) if i < 3 else cell for i, cell in enumerate(row)] for row in rows]
    table = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *lines)]
    return "\n\n".join(["\n".join(table), *map(text, notes)])
