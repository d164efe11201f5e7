"""The manual's quick examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from parqour.worlds.course.layouts import registry

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(
        r"^```(sh|python|toml)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S
    )


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.stem)
def test_the_examples_run(page, cli, monkeypatch):
    monkeypatch.setattr(registry, "SECTION_TYPES", dict(registry.SECTION_TYPES))  # One adds a type.
    names = {}
    for language, text in examples(page):
        if language == "python":
            exec(text, names)
        elif language == "toml":
            Path(text.split()[1]).write_text(text, encoding="utf-8")
        else:
            for line in text.splitlines():
                printed = cli(*shlex.split(line, comments=True)[1:])
                assert printed.status == 0, (line, printed.err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_files_and_to_the_functions_that_they_name(page):
    for label, target, anchor in re.findall(
        r"\[([^\]]+)\]\((?!https:)([^)#]+)#?([^)]*)", page.read_text(encoding="utf-8")
    ):
        assert (page.parent / target).exists(), target
        if anchor:
            headings = re.findall("^#+ (.*)", (page.parent / target).read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
        if re.fullmatch(r"`\w+`", label) and target.endswith(".py"):
            source = (page.parent / target).read_text(encoding="utf-8")
            assert re.search(rf"(def|class) {label.strip('`')}\b", source), label
