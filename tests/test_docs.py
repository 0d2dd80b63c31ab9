import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_the_python_examples_run(archive, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("sounds").symlink_to(archive / "train")
    Path("new").symlink_to(archive / "new")
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL):
        exec(example, {})
    assert "new/rain/rain-01.wav rain" in capsys.readouterr().out


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
