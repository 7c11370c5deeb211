"""The manual agrees with the code, and everything that points into it leads somewhere."""

import pkgutil
import re
from functools import cache
from pathlib import Path

import pytest
import typer
from markdown_it import MarkdownIt
from typer.core import TyperGroup

from docs import generate
from flawboard.cli import app

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])
SOURCE_FOLDERS = ("benchmarks", "client", "evaluation", "platform", "templates", "tests", "workers")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@cache
def blocks_of(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def inline_tokens(page):
    for block in blocks_of(page):
        yield from block.children or ()


def links_of(page):
    targets = [token.attrGet("href") or token.attrGet("src") for token in inline_tokens(page)]
    return [target for target in targets if target and "://" not in target]


def anchors_of(page):
    """As GitHub makes them from headings."""
    blocks = blocks_of(page)
    headings = [blocks[index + 1].content for index, block in enumerate(blocks) if block.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, origin):
    path, _, anchor = link.partition("#")
    target = (origin.parent / path).resolve() if path else origin
    return target.exists() and (not anchor or anchor in anchors_of(target))


@each_page
def test_generated_tables_are_current(page):
    assert generate.regenerate(page.read_text()) == page.read_text(), "Run `make docs`."


def test_every_generated_table_is_on_one_page():
    asked_for = [block[2] for page in PAGES for block in generate.GENERATED.finditer(page.read_text())]
    assert sorted(asked_for) == sorted(generate.TABLES)


@each_page
def test_links_and_their_anchors_exist(page):
    assert [link for link in links_of(page) if not leads_somewhere(link, page)] == []


def test_the_readme_links_to_every_page():
    readme = ROOT / "README.md"
    linked = {ROOT / link.partition("#")[0] for link in links_of(readme)}
    assert set(PAGES) - linked == {readme}


def test_pages_that_code_and_templates_name_exist():
    sources = [ROOT / name for name in ("Dockerfile", "Makefile", "docker-compose.yml", "pyproject.toml")]
    for folder in SOURCE_FOLDERS:
        sources += [path for path in (ROOT / folder).rglob("*") if path.suffix in (".py", ".html", ".js", ".yaml")]
    named = [
        (str(source.relative_to(ROOT)), link)
        for source in sources
        for link in re.findall(r"\b(?:docs/[\w/-]+|CONTRIBUTING|CHANGELOG)\.md(?:#[\w-]+)?", source.read_text())
    ]
    assert named
    assert [(source, link) for source, link in named if not leads_somewhere(link, ROOT / "README.md")] == []


@each_page
def test_files_and_modules_that_a_page_names_exist(page):
    text = page.read_text()
    paths = re.findall(rf"(?<![\w/.-])(?:{'|'.join(SOURCE_FOLDERS)})/[a-z_0-9/]+\.py", text)
    modules = re.findall(r"python -m ((?:tests|benchmarks)\.[\w.]+)", text)
    paths += [module.replace(".", "/") + ".py" for module in modules]
    assert [path for path in paths if not (ROOT / path).exists()] == []


def unknown_words(line):
    """The subcommand or the options of a `flawboard` command line that do not exist."""
    words = line.split()[1:]
    command = typer.main.get_command(app)
    while isinstance(command, TyperGroup) and words and not words[0].startswith("-"):
        name = words.pop(0)
        if name not in command.commands:
            return [name]
        command = command.commands[name]
    known = {flag for parameter in command.params for flag in parameter.opts} | {"--help"}
    return [word for word in words if word.startswith("--") and word not in known]


@each_page
def test_commands_and_options_that_a_page_shows_exist(page):
    snippets = [block.content for block in blocks_of(page) if block.type == "fence" and block.info == "sh"]
    snippets += [token.content for token in inline_tokens(page) if token.type == "code_inline"]
    lines = re.findall(r"^flawboard [^#|>\\\n]+", "\n".join(snippets), re.MULTILINE)
    lines = [line for line in lines if "--task counting" not in line]  # The example task brings options of its own.
    assert {line: unknown_words(line) for line in lines if unknown_words(line)} == {}


@each_page
def test_names_that_a_page_imports_exist(page):
    for statement in re.findall(r"^from flawboard\S* import .+", page.read_text(), re.MULTILINE):
        _, module, _, names = statement.split(maxsplit=3)
        for name in names.split(", "):
            pkgutil.resolve_name(f"{module}:{name}")
