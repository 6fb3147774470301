"""One self-contained HTML page for a list of results."""

from collections.abc import Sequence

from latex2mathml.converter import convert
from markupsafe import Markup, escape

from ...verify.checking import landscapes
from ...verify.graphs import all_below, proof_graph
from ...verify.result import Result
from ..page import figure_uri, render_page
from .graph import plot_proof_graph
from .latex import formula_latex, with_formulas
from .plots import plot_landscape
from .wording import FINDINGS, MEANINGS, brief, evidence_rows, proof_lines, setting_rows

_MAX_PROOF_LINES = 200


def _typeset(text: str) -> Markup:
    return Markup(with_formulas(text, escape, convert))


def _graph(result: Result, beside: Sequence[Result]) -> dict[str, object]:
    graph = proof_graph(result, beside)
    nodes = list({node.claim: node for _, node in graph.walk()}.values())
    return {
        "image": figure_uri(plot_proof_graph(graph)),
        "closes": result.verdict in ("proved", "derived"),
        "checked": sum(node.verdict in ("proved", "derived") for node in nodes),
        "failing": [node.printed for node in nodes if node.printed],
        "trusted": [node.claim for node in nodes if node.verdict == "cited"],
    }


def claims_page(results: Sequence[Result]) -> str:
    """Typeset statements, their evidence and a plot of each, readable offline."""
    used = all_below([part for result in results for part in result.rests_on])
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
            "graph": _graph(result, results)
            if result.rests_on and result.claim not in used
            else None,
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
