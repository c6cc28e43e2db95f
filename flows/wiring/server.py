"""Find the configured Prefect server, or run one on localhost for as long as it is needed."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from topolocate.schemas.errors import TopolocateError
from topolocate.tasks.engine.cache import locked
from topolocate.tasks.engine.progress import log

START_SECONDS = 300
STOP_SECONDS = 5
#: Prefect reads these when it is imported: no telemetry, and a console with our messages alone.
DEFAULTS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_SERVER_LOGGING_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL",
}


def configured_address() -> str | None:
    """The server of PREFECT_API_URL or the active profile. Call this before importing Prefect."""
    for name, value in DEFAULTS.items():
        os.environ.setdefault(name, value)
    from prefect.settings import get_current_settings

    return get_current_settings().api.url


def _answers() -> bool:
    from prefect import get_client
    from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

    with temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}):
        client = get_client(sync_client=True, httpx_settings={"timeout": 20})
        return client.api_healthcheck() is None


@contextmanager
def server(ui_port: int | None = None) -> Iterator[str]:
    """Yield the API's address. With `ui_port`, a server of our own has the UI and the scheduler."""
    if address := configured_address():
        if not _answers():
            raise TopolocateError(
                f"No Prefect server answers at {address}. Start it, unset PREFECT_API_URL "
                "to use a temporary one, or pass --no-prefect."
            )
        yield address
        return
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.settings import PREFECT_API_URL, temporary_settings

    log.info("Starting a local Prefect server")
    port = _free_port(ui_port or 0)
    address = f"http://127.0.0.1:{port}/api"
    with temporary_settings({PREFECT_API_URL: address}), _process(port, ui_port is not None):
        try:
            yield address
        finally:
            APILogWorker.drain_all(timeout=5)
            EventsWorker.drain_all(timeout=5)


def _free_port(port: int) -> int:
    # The server of a `serve` that was just killed takes a few seconds to end.
    deadline = time.monotonic() + 2 * STOP_SECONDS
    while port and _listens(port) and time.monotonic() < deadline:
        time.sleep(0.1)
    try:
        with socket.create_server(("127.0.0.1", port)) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        raise TopolocateError(
            f"Port {port}: {error.strerror}. Choose another with --port."
        ) from None


@contextmanager
def _process(port: int, full: bool) -> Iterator[None]:
    from prefect.settings import get_current_settings

    settings = get_current_settings()
    environment = os.environ | settings.to_environment_variables(exclude_unset=True)
    environment["PREFECT_UI_ENABLED"] = str(full)
    command = [sys.executable, "-m", __name__, str(port), *["full"] * full]
    with tempfile.TemporaryFile() as output:
        process = None
        try:
            # Two servers that migrate one new database at the same time both fail.
            with locked(settings.home / "topolocate.lock", "Prefect's database"):
                # In a session of its own, Ctrl-C spares it until the flow's state is recorded.
                process = subprocess.Popen(
                    command,
                    env=environment,
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
                deadline = time.monotonic() + START_SECONDS
                while not _listens(port):
                    if process.poll() is not None or time.monotonic() > deadline:
                        output.seek(0)
                        last = output.read().decode(errors="replace").strip().splitlines()[-1:]
                        raise TopolocateError(
                            f"The local Prefect server did not start ({''.join(last)}). "
                            f"Check {settings.home}, or pass --no-prefect."
                        )
                    time.sleep(0.1)
            yield
        finally:
            if process:
                process.communicate()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _stop_with_parent() -> None:
    """Standard input closes when the parent is done with the server, or is killed."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(STOP_SECONDS)
    os._exit(0)


def _serve(port: int, full: bool) -> None:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=not full, final=True)
    uvicorn.run(app, host="127.0.0.1", port=port, log_level="error", lifespan="on")


if __name__ == "__main__":
    _serve(int(sys.argv[1]), "full" in sys.argv)
