"""Claims and proofs as LaTeX. Formulas are printed from their trees, exactly as they were typed."""

import re
import unicodedata
from collections.abc import Callable, Iterable

import sympy

from ...theory.errors import ClaimError
from ...theory.language.syntax import Node, parse_expression, parse_relations
from ...verify.result import Result
from .wording import evidence_rows, proof_lines, setting_rows

_RELATIONS = {"<=": r"\le", ">=": r"\ge", "==": "=", "!=": r"\ne", "<<": r"\ll", ">>": r"\gg"}
_RELATIONS |= {
    "<~": r"\lesssim",
    ">~": r"\gtrsim",
    "~~": r"\asymp",
    "~": r"\sim",
    "<": "<",
    ">": ">",
}
_SHAPES = {
    "sqrt": r"\sqrt{{{0}}}",
    "abs": r"\left|{0}\right|",
    "floor": r"\left\lfloor {0}\right\rfloor",
    "ceil": r"\left\lceil {0}\right\rceil",
    "binomial": r"\binom{{{0}}}{{{1}}}",
    "rf": r"\left({0}\right)_{{{1}}}",
    "polygamma": r"\psi^{{({0})}}\left({1}\right)",
    "betainc": r"I_{{{2}}}\left({0}, {1}\right)",
}
_LETTERS = {"gamma": r"\Gamma", "digamma": r"\psi", "Phi": r"\Phi", "beta": r"\mathrm{B}"}
_LETTERS |= {"loggamma": r"\log\Gamma", "log": r"\log", "exp": r"\exp", "gammainc": "P"}
_ESCAPES = {char: "\\" + char for char in "&%$#_{}"}
_ESCAPES |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_ESCAPES |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
_BINDING = {"add": 1, "neg": 1, "mul": 2, "inv": 2, "pow": 3}


def escaped(text: str) -> str:
    return "".join(_ESCAPES.get(char, char if char.isprintable() else " ") for char in text)


def formula_latex(text: str) -> str | None:
    r"""An expression or a chain of relations; None if the text is neither.

    >>> formula_latex("log(1 + x) <= x^2/2")
    '\\log\\left(1 + x\\right) \\le \\frac{x^{2}}{2}'
    """
    try:
        if not re.search("[<>=~≤≥]", text):
            return _latex(parse_expression(text))
        relations = parse_relations(text)
        rest = (f" {_RELATIONS[r.operator]} {_latex(r.right)}" for r in relations)
        return _latex(relations[0].left) + "".join(rest)
    except (ClaimError, IndexError):
        return None


def with_formulas(text: str, plain: Callable[[str], str], formula: Callable[[str], str]) -> str:
    """Text whose formulas, between backticks, are typeset."""
    pieces = [(formula_latex(p) if i % 2 else None, p) for i, p in enumerate(text.split("`"))]
    return "".join(plain(piece) if latex is None else formula(latex) for latex, piece in pieces)


def _name(name: str) -> str:
    if not re.fullmatch(r"[^\W_]+(_[^\W_]+)?", name):
        return rf"\mathrm{{{escaped(name)}}}"
    head, underscore, tail = name.partition("_")
    head = {"eps": "varepsilon", "epsbar": "varepsilonbar"}.get(head, head)
    latex = sympy.latex(sympy.Symbol(head + underscore + tail))
    if re.fullmatch("[A-Za-z]{3,}", head) and latex.startswith(head):
        return rf"\mathrm{{{escaped(name)}}}"
    return latex


def _grouped(node: Node, least: int) -> str:
    binding = 2 if node.binds else _BINDING.get(node.kind, 4)
    return rf"\left({_latex(node)}\right)" if binding < least else _latex(node)


def _product(factors: list[Node]) -> str:
    if len(factors) == 1:
        return _latex(factors[0])
    pieces = []
    for position, factor in enumerate(factors):
        leading_minus = position == 0 and factor.kind == "neg"
        is_last = position == len(factors) - 1
        text = (
            _latex(factor)
            if leading_minus
            else _grouped(factor, 2 if is_last else 3 if factor.binds else 2)
        )
        pieces.append(
            (r"\cdot " if position and text[0].isdigit() else r"\, " * bool(position)) + text
        )
    return "".join(pieces) or "1"


def _latex(node: Node) -> str:
    args = node.args
    match node.kind:
        case "number":
            literal = re.match(r"([0-9.]+)(?:[eE]([-+]?[0-9]+))?", node.text[node.start :])
            assert literal is not None
            return rf"({literal[1]}\cdot 10^{{{int(literal[2])}}})" if literal[2] else literal[1]
        case "name":
            return "e" if node.name == "E" else _name(node.name)
        case "add":
            signed = [
                f" - {_grouped(a.args[0], 2)}" if a.kind == "neg" else f" + {_latex(a)}"
                for a in args[1:]
            ]
            return _latex(args[0]) + "".join(signed).replace("+ -", "- ")
        case "neg":
            return f"-{_grouped(args[0], 2)}"
        case "mul":
            above = _product([arg for arg in args if arg.kind != "inv"])
            below = [arg.args[0] for arg in args if arg.kind == "inv"]
            return rf"\frac{{{above}}}{{{_product(below)}}}" if below else above
        case "pow":
            base = _grouped(args[0], 4)
            return (
                f"{{{base}}}" if args[0].kind == "call" or "^" in base else base
            ) + f"^{{{_latex(args[1])}}}"
        case "element":
            return f"{{{_latex(args[0])}}}_{{{_latex(args[1])}}}"
    texts = [_latex(arg) for arg in args]
    if node.kind == "list":
        return rf"\left[{', '.join(texts)}\right]"
    if node.binds:
        limits = f"_{{{texts[1]}={texts[2]}}}^{{{texts[3]}}}"
        if node.name == "vector":
            return rf"\left({texts[0]}\right){limits}"
        return rf"\{node.name}{limits} {_grouped(args[0], 2)}"
    if node.name == "factorial":
        return f"{_grouped(args[0], 4)}!"
    if node.name in _SHAPES:
        return _SHAPES[node.name].format(*texts)
    head = _LETTERS.get(node.name, rf"\mathrm{{{escaped(node.name)}}}")
    return rf"{head}\left({', '.join(texts)}\right)"


def _line(text: str) -> str:
    return with_formulas(text, escaped, lambda latex: f"${latex}$")


def _greek_command(letter: re.Match[str]) -> str:
    """pdfLaTeX cannot set a Greek letter that is typed directly."""
    name = unicodedata.name(letter[0], "?").split()[-1]
    symbol = sympy.Symbol(name.title() if letter[0].isupper() else name.lower())
    return rf"\ensuremath{{{sympy.latex(symbol)}}}"


def claims_latex(results: Iterable[Result]) -> str:
    """A LaTeX document with each claim, its evidence and its proof."""
    lines = [r"\documentclass{article}", r"\usepackage{amsmath,amssymb}"]
    lines += [r"\usepackage[margin=2cm]{geometry}", r"\begin{document}", r"\raggedright"]
    for result in results:
        claim = result.claim
        title = "Claim" if claim.id == claim.statement else escaped(claim.id)
        lines += [
            "",
            rf"\subsection*{{{title}: {result.verdict}}}",
            rf"\[ {formula_latex(claim.statement)} \]",
        ]
        rows = (*setting_rows(claim), *evidence_rows(result))
        lines += [rf"\textit{{{label}}} {_line(text)}\par" for label, text in rows]
        for step in proof_lines(result):
            given = f"If {', '.join(f'`{fact}`' for fact in step.given)}: " if step.given else ""
            text = _line(f"{given}`{step.statement}` ({step.reason})")
            lines.append(rf"\smallskip{{\leftskip={1 + min(step.depth, 12)}em {text}\par}}")
    return re.sub("[Α-Ωα-ω]", _greek_command, "\n".join([*lines, r"\end{document}", ""]))
