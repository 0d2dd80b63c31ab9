"""The command line: a thin layer over the Python functions, which it imports only when one is run."""

from audiolect.cli.process import own_process


def main() -> None:
    with own_process():
        from audiolect.cli.commands import app  # Only now that Ctrl-C is handled.

        app(prog_name="audiolect")
