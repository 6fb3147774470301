"""A proof drawn as a graph: one row for each claim, under the claim that it supports."""

from matplotlib.figure import Figure

from ...verify.graphs import ProofNode
from ..terminal import printable
from .wording import FINDINGS

_FILLS = {"proved": "#c9ebd0", "derived": "#e6f5dc", "cited": "#dbe4f7", "supported": "#d5eef5"}
_FAILING, _OPEN = "#f8cfcc", "#fbf0cf"
_ROW, _INDENT, _WIDTH = 0.25, 0.3, 9.0
_MOST_ROWS, _DEEPEST, _LONGEST_NAME = 200, 10, 40


def plot_proof_graph(graph: ProofNode) -> Figure:
    """Cited results are blue, and a printed statement that fails stands in red by its repair."""
    rows = list(graph.walk())[:_MOST_ROWS]
    figure = Figure(figsize=(_WIDTH, _ROW * (len(rows) + 1)))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.15, _WIDTH - 0.15), ylim=(len(rows), -1))
    axes.set_axis_off()

    def box(x: float, row: int, text: str, fill: str) -> None:
        style = {"boxstyle": "round,pad=0.22", "facecolor": fill, "edgecolor": "#8a96a3", "lw": 0.5}
        axes.text(x, row, text, va="center", size=8.5, bbox=style, parse_math=False, zorder=3)

    last_at_depth, seen = {}, set()
    for row, (depth, node) in enumerate(rows):
        x, last_at_depth[depth] = min(depth, _DEEPEST) * _INDENT, row
        if depth:
            stem = x - _INDENT * 0.6
            axes.plot([stem, stem, x], [last_at_depth[depth - 1], row, row], "#8a96a3", lw=0.8)
        is_repeat = node.claim in seen
        label = f"{_name(node.claim.id)}: {'see above' if is_repeat else node.verdict}"
        fill = _FAILING if node.verdict in ("refuted", "contradicted") else _OPEN
        box(x, row, label, "white" if is_repeat else _FILLS.get(node.verdict, fill))
        if node.printed and not is_repeat:
            axes.plot([x, _WIDTH * 0.66], [row, row], ":", color="#b5483f", lw=0.9)
            finding = FINDINGS.get(node.printed.claim.finding, "false")
            box(_WIDTH * 0.66, row, f"as printed: refuted, {finding}", _FAILING)
        seen.add(node.claim)
    return figure


def _name(id: str) -> str:
    return printable(id if len(id) <= _LONGEST_NAME else id[: _LONGEST_NAME - 3] + "...")
