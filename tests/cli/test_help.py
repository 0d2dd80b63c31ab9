import re
import shlex

import pytest
import typer

from audiolect.cli.commands import app
from audiolect.cli.help import COMMAND_GROUPS

PROGRAM = typer.main.get_command(app)
COMMANDS = {name: each for name, each in PROGRAM.commands.items() if name != "speech"} | {
    f"speech {name}": each for name, each in PROGRAM.commands["speech"].commands.items()
}
MOST_IN_A_GROUP = 12


def sections(text):
    """The first lines of the entries under each heading."""
    found = re.findall(r"^([A-Z][\w ,]+):\n((?:  .*\n)+)", text, re.MULTILINE)
    return {title: re.findall(r"^  (\S.*)", body, re.MULTILINE) for title, body in found}


def test_every_command_is_listed_in_a_group(cli):
    listed = sections(cli("--help").stdout)
    del listed["Options"]
    assert {title: [line.split()[0] for line in lines] for title, lines in listed.items()} == COMMAND_GROUPS


@pytest.mark.parametrize("name", COMMANDS)
def test_options_are_explained_in_groups_with_their_defaults(cli, name):
    groups = sections(cli(*name.split(), "--help").stdout)
    assert "Common options" in groups
    assert max(map(len, groups.values())) <= MOST_IN_A_GROUP
    context = typer.Context(COMMANDS[name])
    for option in COMMANDS[name].params:
        assert re.match(r"[^\[ ]", option.help or ""), f"{option.name} is not explained"
        if option.param_type_name == "option" and not (option.required or option.is_flag):
            # A name or a file that is not given is simply not used. A number or a choice always has some value.
            has_value = option.default is not None or re.search(r"^[NK]$|\|", option.metavar or "")
            assert not has_value or "[default: " in option.get_help_record(context)[1], option.name


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_example_that_it_accepts(cli, name):
    examples = re.findall(r"^ *Example: (.*)", cli(*name.split(), "--help").stdout, re.MULTILINE)
    assert examples
    for example in examples:
        assert example.startswith(f"audiolect {name}")
        COMMANDS[name].make_context(name, shlex.split(example)[1 + len(name.split()) :])
