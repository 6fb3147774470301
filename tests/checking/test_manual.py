"""The manual's examples run, and reach the verdicts that they state."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from stickbreak.theory import load_claims
from stickbreak.verify import check

ROOT = Path(__file__).parents[2]


def blocks(language):
    pages = [
        (ROOT / "docs" / name).read_text(encoding="utf-8")
        for name in ("claims.md", "derivations.md")
    ]
    found = [
        block for page in pages for block in re.findall(f"```{language}\n(.*?)```", page, re.S)
    ]
    return [pytest.param(block, id=str(number)) for number, block in enumerate(found)]


@pytest.mark.parametrize("block", blocks("python"))
def test_python_examples(block):
    exec(block, {})


@pytest.mark.parametrize("block", blocks("toml"))
def test_claim_files(block, tmp_path):
    (tmp_path / "example.toml").write_text(block)
    assert all(
        check(claim, budget=60).as_expected for claim in load_claims(tmp_path / "example.toml")
    )


@pytest.mark.parametrize("block", blocks("console"))
def test_commands(block):
    for line in block.splitlines():
        command = [sys.executable, "-m", "stickbreak.cli", *shlex.split(line)[2:], "--budget", "60"]
        assert subprocess.run(command, capture_output=True, check=False).returncode == (
            "2^n" in line
        )


@pytest.mark.filterwarnings("ignore:.*non-interactive")
def test_the_notebook_runs(monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    assert (
        runpy.run_path(str(ROOT / "notebooks/pitman_yor_moments.py"))["general"].verdict
        == "derived"
    )
