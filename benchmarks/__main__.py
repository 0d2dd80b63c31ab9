"""Runs a benchmark, and prints its Markdown tables. `make benchmark-tools` installs the peers."""

import argparse
import ast
import importlib
import re
import subprocess
import sys
from functools import cached_property
from pathlib import Path

HERE = Path(__file__).parent


class Arguments(argparse.Namespace):
    @cached_property
    def corpora(self):
        """The folder of the corpora that `tools/corpora.py` builds, which takes some minutes the first time."""
        if not (folder := self.work / "corpora").exists():
            unfinished = self.work / "unfinished corpora"
            subprocess.run([sys.executable, self.data.parent / "tools/corpora.py", unfinished], check=True)
            unfinished.rename(folder)
        return folder


def summaries():
    """The first line of each module that has `PARTS`. Importing them all would need every peer."""
    sources = {path.stem: path.read_text() for path in sorted(HERE.glob("*.py"))}
    return {
        name: ast.get_docstring(ast.parse(source)).splitlines()[0]
        for name, source in sources.items()
        if re.search("^PARTS = ", source, re.MULTILINE)
    }


def main():
    known = summaries()
    parser = argparse.ArgumentParser(
        "python benchmarks",
        description=__doc__,
        epilog="\n".join(f"{name:19}{summary}" for name, summary in known.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("name", choices=known, metavar="NAME", help="one of the benchmarks below")
    parser.add_argument("parts", nargs="*", metavar="PART", help="all of its parts by default")
    parser.add_argument("--data", type=Path, default=HERE.parent.parent / "shared/data", help="the corpora")
    parser.add_argument(
        "--work", type=Path, default=HERE.parent / ".benchmarks", help="keeps what is built for the next run"
    )
    parser.add_argument("--kaldi", type=Path, help="where Kaldi is installed; by default, kaldi in --work")
    parser.add_argument("--scale", type=float, default=1.0, help="shrinks the inputs of speed")
    parser.add_argument("--rows", type=re.compile, default="", help="a pattern that a row of speed must have")
    args = parser.parse_args(namespace=Arguments())
    args.data, args.work = args.data.resolve(), args.work.resolve()
    args.kaldi = args.kaldi or args.work / "kaldi"
    if not args.data.is_dir():
        parser.error(f"there are no corpora in {args.data}; give --data")
    parts = {part.__name__: part for part in importlib.import_module(args.name).PARTS}
    if set(args.parts) - set(parts):
        parser.error(f"the parts of {args.name} are {', '.join(parts)}")
    args.work.mkdir(parents=True, exist_ok=True)
    for name in args.parts or parts:
        parts[name](args)


if __name__ == "__main__":
    main()
