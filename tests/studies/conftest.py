import pytest

GROWTH = """
format = 1
kind = "cluster-growth"
sizes = [10, 100]
replicates = 5

[quick]
sizes = [10]
replicates = 2

[defaults]
concentration = 1

[[case]]
name = "DP"

[[case]]
name = "HDP"
parent = { strength = 1 }
"""


@pytest.fixture
def study_file(tmp_path):
    """Writes a small study, with each old text replaced by the new one after it."""

    def write(*edits, text=GROWTH):
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            assert old in text
            text = text.replace(old, new, 1)
        (tmp_path / "mine.toml").write_text(text, encoding="utf-8")
        return tmp_path / "mine.toml"

    return write
