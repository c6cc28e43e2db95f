"""Start the pipeline once, or on a schedule. Prefect is paid for only when it has work."""

from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from topolocate.flows.update import Update
from topolocate.flows.wiring.server import configured_address, server
from topolocate.schemas.errors import InputError, SettingsError, needs_full_install
from topolocate.schemas.request import Request
from topolocate.schemas.summary import RunFailed, Summary
from topolocate.tasks.engine.progress import log
from topolocate.tasks.engine.runner import Runner
from topolocate.tasks.engine.step import fingerprint
from topolocate.tasks.io.folders import files_under
from topolocate.tasks.workspace import Workspace


def launch(workspace: Workspace, request: Request, *, dry_run: bool, prefect: bool) -> Summary:
    needs_full_install("topolocate run")
    work = workspace.corpora or workspace.has_inbox or workspace.results.exists()
    if not (work or files_under(workspace.root / "wikipedia")):
        raise InputError(
            f"{workspace.root}: nothing to do. Drop a corpus into corpora/ or texts into inbox/, "
            "or write the starter workspace with `topolocate init`."
        )
    if dry_run or prefect:
        preview = Update(workspace, request, None, settle=False).run()
        if dry_run:
            return preview
        if preview.pending or configured_address():
            return _as_flow(workspace, request)
    return Update(workspace, request, Runner()).run()


def _as_flow(workspace: Workspace, request: Request) -> Summary:
    with server():
        from topolocate.flows.pipeline import pipeline

        try:
            return pipeline(str(workspace.root), **request.model_dump(mode="json"))
        except RunFailed as failed:
            return failed.summary


def serve(workspace: Workspace, *, every: timedelta, cron: str | None, port: int) -> None:
    """Run now and then on the schedule, until interrupted."""
    configured_address()
    import prefect
    from prefect.deployments import run_deployment
    from prefect.types.entrypoint import EntrypointType

    from topolocate.flows.pipeline import pipeline

    schedule: dict[str, Any] = {"cron": cron} if cron else {"interval": every}
    try:
        deployment: Any = pipeline.to_deployment(
            f"workspace-{fingerprint(workspace.root)[:8]}",
            parameters={"workspace": str(workspace.root)},
            entrypoint_type=EntrypointType.MODULE_PATH,
            **schedule,
        )
    except ValueError:
        raise SettingsError(
            f"--cron {cron!r}: not a cron schedule. Give five fields, such as '0 3 * * *'."
        ) from None
    with server(ui_port=port) as address:
        id = deployment.apply()
        _drop_backlog(id)
        run_deployment(id, timeout=0)
        when = f"at '{cron}' (UTC)" if cron else f"every {every}"
        log.info("Running %s now and %s. Ctrl-C stops.", workspace.root, when)
        log.info("Prefect's UI: %s", address.removesuffix("/api"))
        # One run at work, and one that finds it there and is cancelled.
        prefect.serve(deployment, print_starting_message=False, query_seconds=2, limit=2)


def _drop_backlog(deployment: UUID) -> None:
    """The runs that came due while nothing served them would all do what the first does."""
    from prefect import get_client

    client = get_client(sync_client=True)
    for run in client.get_scheduled_flow_runs_for_deployments([deployment], datetime.now(UTC)):
        client.delete_flow_run(run.id)
