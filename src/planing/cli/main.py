"""The entry point, and its exit status: 2 for bad input, and 130 for Ctrl-C."""

import io
import os
import shlex
import signal
import sys
from typing import NoReturn

from planing.cli.commands import app
from planing.cli.process_settings import configure_jax
from planing.runtime.errors import GiveawayError, InputError, printable
from planing.runtime.scratch import remove_unfinished


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A batch node's ASCII locale must not lose a finished result over one name.
        sys.stdout.reconfigure(errors="backslashreplace")
    # A batch system's request to stop must clear away unfinished files, as Ctrl-C does.
    previous = {number: signal.signal(number, _interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        try:
            configure_jax()
            app(prog_name="planing")
        finally:
            sys.stdout.flush()
    except InputError as error:
        _stop(2, printable(_message(error)))
    except MemoryError:
        _stop(1, "out of memory; use fewer --inputs, or fewer events with --where")
    except OSError as error:
        # Python would try again to write what is left when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        _stop(
            1,
            printable(
                f"{error.strerror or error}{f': {error.filename}' if error.filename else ' while writing the result'}"
            ),
        )
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _interrupt(number: int, _: object) -> NoReturn:
    """Compiled jobs cannot be stopped and libraries swallow exceptions, so this does not unwind."""
    remove_unfinished()
    if cluster := sys.modules.get("planing.runtime.cluster"):
        cluster.leave_all()
    show_cursor = "\x1b[?25h" if sys.stderr.isatty() else ""
    os.write(2, f"{show_cursor}\ninterrupted; no partial file is left\n".encode())
    os._exit(128 + number)


def _stop(status: int, message: str) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(status)


def _message(error: InputError) -> str:
    if not isinstance(error, GiveawayError):
        return str(error)
    command = shlex.join(["planing", *sys.argv[1:]])
    return (
        f"{error.cause}.\nTo leave out:\n  {command} --exclude {shlex.quote(','.join(error.columns))}\n"
        f"To keep:\n  {command} --inputs '*'"
    )
