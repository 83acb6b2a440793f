"""The entry point, and its exit status: 2 for bad input."""

import io
import shlex
import sys

from planing.cli.commands import app
from planing.cli.process_settings import configure_jax
from planing.runtime.errors import GiveawayError, InputError, printable


def main() -> None:
    configure_jax()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A batch node's ASCII locale must not lose a finished result over one name.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="planing")
    except InputError as error:
        print(f"error: {printable(_message(error))}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print("error: out of memory; use fewer --inputs, or fewer events with --where", file=sys.stderr)
        sys.exit(1)


def _message(error: InputError) -> str:
    if not isinstance(error, GiveawayError):
        return str(error)
    command = shlex.join(["planing", *sys.argv[1:]])
    return (
        f"{error.cause}.\nTo leave out:\n  {command} --exclude {shlex.quote(','.join(error.columns))}\n"
        f"To keep:\n  {command} --inputs '*'"
    )
