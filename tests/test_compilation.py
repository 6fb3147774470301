"""Cached machine code follows the source, and a cache is not needed."""

import subprocess
import sys

import numba
from stickbreak.numerics.compilation import compiled

HEADER = "from stickbreak.numerics.compilation import compiled\n"
RUN = "from package.outer import outer; print(outer(), sum(outer.stats.cache_hits.values()))"


def test_a_change_two_files_away_is_compiled_again(tmp_path):
    (package := tmp_path / "package").mkdir()
    (package / "inner.py").write_text(
        HEADER + "from .constants import VALUE\n@compiled\ndef inner(): return VALUE"
    )
    (package / "outer.py").write_text(
        HEADER + "from . import inner\n@compiled\ndef outer(): return inner.inner()"
    )

    def value_and_cache_hits(value):
        (package / "constants.py").write_text(f"VALUE = {value}")
        return subprocess.check_output([sys.executable, "-B", "-c", RUN], cwd=tmp_path).split()

    assert list(map(value_and_cache_hits, (1, 1, 2))) == [[b"1", b"0"], [b"1", b"1"], [b"2", b"0"]]


def test_with_nowhere_to_keep_a_cache(monkeypatch):
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])
    assert compiled(lambda x: x + 1)(1) == 2
