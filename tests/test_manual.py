"""The manual's examples and the notebooks run, and its generated pages and links are current."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from stickbreak.theory import load_claims
from stickbreak.verify import check

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
BLOCK = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.S | re.M)


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_examples(page, run, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    names = {}
    for language, block in blocks(page):
        if language == "python":
            exec(block, names)
        elif "[[claim]]" in block:
            (tmp_path / "example.toml").write_text(block)
            claims = load_claims(tmp_path / "example.toml")
            assert all(check(claim, budget=120).as_expected for claim in claims)
        for line in re.findall(r"^stickbreak (.*?)(?: > \w+\.\w+)?$", block, re.M):
            words = shlex.split(line, comments=True)
            patience = ["--budget", 120] if words[0] in ("check", "rate") else []
            # The one false statement among the examples is there to be refuted.
            run(*words, *patience, code=int("2^n >= n^2" in line))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks(path):
    notebook = nbformat.read(path, as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    stored = [output for cell in code for output in cell.outputs]
    assert any("image/png" in output.get("data", {}) for output in stored)
    assert all(output.get("name") != "stderr" for output in stored)
    assert not re.search(r"stickbreak\.\w+\.\w", "".join(cell.source for cell in code))
    NotebookClient(notebook, resources={"metadata": {"path": path.parent}}).execute()


def test_generated_pages_are_current():
    for name, write in runpy.run_path(str(ROOT / "docs/generate.py"))["PAGES"].items():
        stored = (ROOT / "docs" / name).read_text(encoding="utf-8")
        assert stored == write(), "run `python docs/generate.py`"


def test_benchmark_scripts_import():
    folder = ROOT / "benchmarks"
    imports = "import " + ", ".join(path.stem for path in folder.glob("*.py"))
    assert subprocess.run([sys.executable, "-c", imports], cwd=folder).returncode == 0


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([\w./-]+\.\w+)[#)]", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_version_is_the_one_to_cite(run):
    version = run("--version").split()[-1]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text()
