"""The `topolocate` command."""

import logging
import os
import signal
import sys
from contextlib import suppress
from typing import Any

import click

from topolocate import geocode_command, text_commands, workspace_commands
from topolocate.console import say, show_logs, use_utf8
from topolocate.review_command import review
from topolocate.schemas.errors import SettingsError, TopolocateError, needs
from topolocate.schemas.version import VERSION


class Commands(click.Group):
    """Turns each expected failure into one message and an exit status."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with needs("This command"):
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except (TopolocateError, OSError) as error:
            from topolocate.tasks.engine.runner import explain

            say(f"Error: {explain(error, str(ctx.invoked_subcommand))}")
            ctx.exit(2 if isinstance(error, SettingsError) else 1)
        except KeyboardInterrupt as interrupt:
            with suppress(OSError):  # after a hang-up there is no terminal
                say("\nInterrupted.")
            ctx.exit(128 + getattr(interrupt, "signal", signal.SIGINT))


@click.group(
    cls=Commands,
    commands=[
        *workspace_commands.COMMANDS,
        *text_commands.COMMANDS,
        geocode_command.geocode,
        review,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(VERSION)
@click.option("-w", "--workspace", metavar="DIR", help="The workspace of the command that follows.")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
@click.pass_context
def cli(ctx: click.Context, workspace: str | None, quiet: bool) -> None:
    """Tell where on Earth each place name in a text is."""
    show_logs(logging.WARNING if quiet else logging.INFO)
    if workspace:
        ctx.default_map = {str(ctx.invoked_subcommand): {"workspace": workspace}}


def _interrupt(number: int, _: object) -> None:
    """Unwind as after Ctrl-C, so that half-written files go and checkpoints stay."""
    # A library may turn the interrupt into an error of its own.
    sys.excepthook = lambda *_: say("\nInterrupted.")
    interrupt: Any = KeyboardInterrupt()
    interrupt.signal = number
    raise interrupt


def main() -> None:
    use_utf8()
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)  # Windows has no SIGHUP
        if number and signal.getsignal(number) in (signal.default_int_handler, signal.SIG_DFL):
            signal.signal(number, _interrupt)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    cli(sys.argv[1:], prog_name="topolocate")
