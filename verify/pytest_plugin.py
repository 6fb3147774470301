"""Collects each claim of a `*.claims.toml` file as a test. Until then it loads nothing."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from .budget import DEFAULT_BUDGET


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("claims_budget", "seconds for each claim of a *.claims.toml file", default="")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    is_claims = file_path.name.endswith(".claims.toml")
    return ClaimFile.from_parent(parent, path=file_path) if is_claims else None


class ClaimFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from ..theory.claim_files import read_entries
        from ..theory.errors import ClaimError

        try:
            entries = read_entries(self.path)
        except ClaimError as error:
            raise self.CollectError(str(error)) from None
        for entry in entries:
            yield ClaimItem.from_parent(self, name=entry.id, entry=entry)


class ClaimItem(pytest.Item):
    def __init__(self, *, entry: Any, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.entry = entry

    def runtest(self) -> None:
        from ..theory.claim_files import BadClaim
        from .checking import check_each, summary

        result = self.entry
        if not isinstance(result, BadClaim):
            budget = float(self.config.getini("claims_budget") or DEFAULT_BUDGET)
            ((_, result),) = check_each([result], budget=budget)
        if isinstance(result, BadClaim):
            pytest.fail(result.message, pytrace=False)
        if not result.as_expected:
            pytest.fail(f"expected {result.claim.expect}, but {summary(result)}", pytrace=False)

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.path, None, f"claim {self.name}"
