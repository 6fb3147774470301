"""`stickbreak check`, the workers behind it, and the pytest plugin."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from hypothesis import given
from stickbreak.theory import Claim, Mean, catalogue_claim
from stickbreak.verify import assert_holds, check
from stickbreak.verify.strategies import claim_points, simplex_points

COMMAND = [sys.executable, "-m", "stickbreak.cli", "check"]


def run(*arguments):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize(
    ("arguments", "code", "text"),
    [
        (["-log(x) >= 1 - x", "--where", "x > 0"], 0, "proved"),
        (["2^n >= n^2", "--where", "n >= 0", "--integer", "n"], 1, "n = 3"),
        (["x/x == 1"], 3, "x = 0"),
        (["gama(x) > 0"], 2, "did you mean gamma"),
        (["lemma99"], 2, "did you mean"),
        (["x > 0", "--were", "x > 1"], 2, "no such option"),
        (["missing.toml"], 2, "missing.toml"),
        (["--list"], 0, "lemma12-moment-bound-repaired"),
        (["lemma12-moment-bound", "--at", "alpha=1/2,theta=1,n=[2],F=[0.1]"], 0, "13/400"),
        (["x*(1 - x) <= C", "--where", "0 < x < 1", "--best", "C"], 0, "1/4"),
    ],
)
def test_exit_codes_and_messages(arguments, code, text):
    done = run(*arguments)
    assert (done.returncode, "Traceback" in done.stderr) == (code, False)
    assert text in done.stdout + done.stderr


def test_json_keeps_the_good_claims_beside_a_bad_one(tmp_path):
    path = tmp_path / "mixed.toml"
    path.write_text(
        "".join(f'[[claim]]\nstatement = "{s}"\n' for s in ("x^2 >= x", "x >", "x^2 >= 0"))
    )
    done = run(path, "--json")
    first, second, third = json.loads(done.stdout)
    assert done.returncode == 2 and "mixed-2" in done.stderr
    assert (first["witness"], second["verdict"], third["verdict"]) == ({"x": "1/2"}, None, "proved")


def test_reports_escape_users_text_and_spare_the_input(tmp_path):
    path, page, tex = tmp_path / "a.toml", tmp_path / "a.html", tmp_path / "a.tex"
    text = r"<script>alert(1)</script> \input{x} `\write18` [red]"
    path.write_text(f"[[claim]]\nid = '{text}'\nnote = '{text}'\nstatement = 'exp(α) >= 1 + α'")
    done = run(path, "--report", page, "--latex", tex)
    html = page.read_text()
    assert done.returncode == 0 and "[red]" in done.stdout
    assert "<script" not in html and "<math" in html and "data:image/png" in html
    assert r"\input" not in tex.read_text() and r"\write" not in tex.read_text()
    assert tex.read_text().isascii()
    assert run(path, "--report", path).returncode == 2 and "[[claim]]" in path.read_text()


def test_the_budget_cuts_off_a_call_that_hangs():
    asleep = {"m": Mean(lambda x, size, rng: time.sleep(600), lower=0, upper=1)}
    result = check(Claim("m(x) <= 1", ["x > 0"], quantities=asleep), budget=0.5)
    assert result.verdict == "undecided" and "time ran out" in result.method


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_ctrl_c_prints_what_is_known(tmp_path):
    path = tmp_path / "slow.toml"
    slow = "sin(x)^2 + sin(y)^2 + sin(x*y + exp(x))^2 + sin(x - y^3)^2 > 0"
    path.write_text(f'[[claim]]\nstatement = "x^2 >= 0"\n[[claim]]\nstatement = "{slow}"')
    process = subprocess.Popen(
        [*COMMAND, path, "--json", "--budget", "600"], stdout=subprocess.PIPE
    )
    time.sleep(6)
    process.send_signal(signal.SIGINT)
    quick, cut = json.loads(process.communicate(timeout=30)[0])
    assert (process.returncode, quick["verdict"], cut["verdict"]) == (130, "proved", "undecided")


def test_assert_holds_gives_the_witness():
    with pytest.raises(AssertionError, match="refuted at x = 1/2"):
        assert_holds("x^2 >= x")


def test_pytest_collects_claim_files(tmp_path):
    (tmp_path / "a.claims.toml").write_text(
        '[[claim]]\nstatement = "x^2 >= 0"\n[[claim]]\nstatement = "x^2 >= x"'
    )
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert "1 failed, 1 passed" in done.stdout and "x = 1/2" in done.stdout


@pytest.mark.parametrize("module", ["stickbreak.verify.pytest_plugin", "stickbreak.cli.app"])
def test_start_up_loads_no_heavy_library(module):
    code = f"import sys, {module}; print({{'numpy', 'sympy', 'flint'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@given(claim_points(catalogue_claim("lemma11-small-ball")), simplex_points(4))
def test_strategies_stay_in_their_domains(point, simplex):
    assert sum(v for name, v in point.items() if name.startswith("u[")) == 1 == sum(simplex)
    assert 0 < point["eps"] <= 1 / point["K"] and min(simplex) >= 0
