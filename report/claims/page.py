"""One self-contained HTML page for a list of results."""

from collections.abc import Sequence

from latex2mathml.converter import convert
from markupsafe import Markup, escape

from ...verify.checking import landscapes
from ...verify.result import Result
from ..page import figure_uri, render_page
from .latex import formula_latex, with_formulas
from .plots import plot_landscape
from .wording import FINDINGS, MEANINGS, brief, evidence_rows, proof_lines, setting_rows

_MAX_PROOF_LINES = 200


def _typeset(text: str) -> Markup:
    return Markup(with_formulas(text, escape, convert))


def claims_page(results: Sequence[Result]) -> str:
    """Typeset statements, their evidence and a plot of each, readable offline."""
    entries = [
        {
            "result": result,
            "statement": Markup(
                convert(formula_latex(result.claim.statement) or "", display="block")
            ),
            "finding": FINDINGS.get(result.claim.finding, ""),
            "brief": _typeset(brief(result)),
            "rows": [
                (k, _typeset(v)) for k, v in (*setting_rows(result.claim), *evidence_rows(result))
            ],
            "proof": [
                {
                    "depth": min(line.depth, 12),
                    "given": _typeset(", ".join(f"`{fact}`" for fact in line.given)),
                    "statement": _typeset(f"`{line.statement}`"),
                    "reason": _typeset(line.reason),
                }
                for line in proof_lines(result)[:_MAX_PROOF_LINES]
            ],
            "lines_left_out": max(0, len(proof_lines(result)) - _MAX_PROOF_LINES),
            "plot": landscape and figure_uri(plot_landscape(landscape)),
        }
        for result, landscape in zip(results, landscapes(results), strict=True)
    ]
    meanings = {
        verdict: text
        for verdict, text in MEANINGS.items()
        if any(r.verdict == verdict for r in results)
    }
    return render_page("claims.html", title="Checked claims", entries=entries, meanings=meanings)
