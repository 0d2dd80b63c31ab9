"""Plain help, with commands and options in groups. Typer's own groups need Rich, which is slow to import."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from typer.core import TyperCommand, TyperGroup

COMMAND_GROUPS = {
    "Start here": ["demo"],
    "Classify recordings and detect events": ["train", "predict", "evaluate", "segment"],
    "See inside recordings": ["timeline", "discover"],
    "Search an archive": ["index", "search", "identify", "repeats", "serve", "export", "report"],
    "Recognise speech and adapt recognisers": ["speech", "codes", "select"],
    "Tools": ["inspect", "features", "cache"],
}


class GroupedOptions(TyperCommand):
    """An option's group is its `rich_help_panel`, or else the one that `panels` gives for its name."""

    panels: ClassVar[Mapping[str, str]] = {}

    def format_options(self, ctx: Any, formatter: Any) -> None:
        rows = []
        for parameter in self.get_params(ctx):
            plain = "Arguments" if parameter.param_type_name == "argument" else "Options"
            title = getattr(parameter, "rich_help_panel", None) or self.panels.get(str(parameter.name), plain)
            if record := parameter.get_help_record(ctx):
                rows.append((title, record))
        _write_groups(rows, formatter)


class GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        titles = {name: title for title, names in COMMAND_GROUPS.items() for name in names}
        width = max(map(len, self.commands))
        rows = [
            (titles.get(name, "Other commands"), (name.ljust(width), _summary(self.commands[name])))
            for name in dict.fromkeys([*titles, *self.commands])
            if name in self.commands
        ]
        _write_groups(rows, formatter)


def split_examples(docstring: str) -> tuple[str, str | None]:
    """A command's description, and its closing `Example:` lines, marked so that they are not wrapped."""
    description, found, examples = docstring.partition("\nExample: ")
    return description.strip(), f"\b{found}{examples}" if found else None


def _summary(command: Any) -> str:
    return " ".join(command.help.partition("\n\n")[0].split())


def _write_groups(rows: Iterable[tuple[str, tuple[str, str]]], formatter: Any) -> None:
    groups: dict[str, list[tuple[str, str]]] = {}
    for title, row in rows:
        groups.setdefault(title, []).append(row)
    for title, members in groups.items():
        with formatter.section(title):
            formatter.write_dl(members)
