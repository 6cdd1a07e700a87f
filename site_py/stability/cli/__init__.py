"""The `stability` command. Each module here adds its own subcommands."""

import argparse
import sys
from collections.abc import Sequence
from typing import NoReturn

from stability.cli import check, compare, diagnose, project, train
from stability.errors import InputError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="stability", description="Break a tiny transformer, and rescue it.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (train, diagnose, compare, check, project):
        module.add_to(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    try:
        arguments = _parser().parse_args(argv)
        arguments.command(arguments)
    except (InputError, OSError) as error:
        print(f"stability: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("stability: interrupted.", file=sys.stderr)
        return 130
    return 0
