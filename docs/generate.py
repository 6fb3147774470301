"""Write the pages that come from the code: `python docs/generate.py`."""

import base64
import inspect
import json
import re
from pathlib import Path

from stickbreak import files, numerics, report, theory, verify
from stickbreak.report.claims.wording import FINDINGS, setting_rows
from stickbreak.theory.catalogue import FAMILIES, family_claims, find_in_catalogue

NOTICE = "`python docs/generate.py` writes this page."


def statement(claim) -> str:
    setting = "; ".join(f"{label} {text}" for label, text in setting_rows(claim))
    return f"`{claim.statement}`" + (f" <sub>{setting}</sub>" if setting else "")


def errata() -> str:
    lines = [
        "# Errata",
        "",
        "The errors and misprints that the [catalogue](catalogue.md) finds: in the paper of"
        " Catalano, De Blasi, Lijoi and Prünster (JMLR 23, 2022) and, last, in Emilion's slides"
        " (SDA 2017). An *error* is a false statement that an argument or a remark relies on. A"
        " *misprint* is one whose right form the argument uses. `stickbreak check ID` gives the"
        f" evidence, and `stickbreak check ID-repaired` checks the repair. {NOTICE}",
    ]
    for family, title in FAMILIES.items():
        lines += ["", f"## {title}"]
        for claim in (claim for claim in family_claims(family) if claim.finding):
            place = claim.source[0].upper() + claim.source[1:]
            lines += ["", f"### {claim.id}", "", f"{place}: **{FINDINGS[claim.finding]}**."]
            lines[-1] += f" {claim.note}".rstrip()
            lines += ["", f"- As printed: {statement(claim)}"]
            if repair := find_in_catalogue(f"{claim.id}-repaired"):
                lines.append(f"- The repair ({repair.expect}): {statement(repair)}")
    return "\n".join(lines) + "\n"


def signature(name, item) -> str:
    """Without annotations, whose text depends on the versions of Python and NumPy."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(item).parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    text = f"{name}{inspect.Signature(parameters)}".replace("<factory>", "{}")
    return re.sub(r"<function (\w+) at \w+>", r"\1", text)


def summary(item) -> str:
    """The docstring, without its examples."""
    text = inspect.cleandoc(item.__doc__ or "") if not is_generated(item) else ""
    return re.sub(r"^\s*>>>.*?(\n\s*\n|\Z)", "", text, flags=re.S | re.M).strip()


def is_generated(item) -> bool:
    return (item.__doc__ or "").startswith(f"{getattr(item, '__name__', '')}(")


def methods(cls):
    for name, member in inspect.getmembers(cls):
        function = member.fget if isinstance(member, property) else member
        is_ours = str(getattr(function, "__module__", "")).startswith("stickbreak")
        if name[0] != "_" and inspect.isroutine(function) and callable(function) and is_ours:
            shown = name if isinstance(member, property) else signature(name, member)
            first = " ".join(summary(function).partition("\n\n")[0].split())
            yield f"- `{shown}`" + (f": {first}" if first else "")


def entry(name, item) -> list[str]:
    if quantity := getattr(item, "quantity", None):
        return ["", f"### {name}", "", f"`{quantity.signature}`, as a SymPy function."]
    is_error = inspect.isclass(item) and issubclass(item, Exception)
    parts = [f"### {name}", "" if is_error else f"`{signature(name, item)}`", summary(item)]
    parts.append("\n".join(methods(item)) if inspect.isclass(item) else "")
    return [line for part in parts if part for line in ("", part)]


def api() -> str:
    lines = [
        "# API reference",
        "",
        f"The public names of each layer. `help(name)` adds a runnable example. {NOTICE}",
    ]
    for layer in (theory, verify, numerics, files, report):
        lines += ["", f"## {layer.__name__}"]
        for name in sorted(layer.__all__, key=str.lower):
            lines += entry(name, getattr(layer, name))
    return "\n".join(lines) + "\n"


PAGES = {"errata.md": errata, "api.md": api}


def picture() -> bytes:
    """The README's picture is the plot of the notebook on Pitman-Yor moments."""
    notebook = Path(__file__).parents[1] / "notebooks/pitman_yor_moments.ipynb"
    cells = json.loads(notebook.read_text(encoding="utf-8"))["cells"]
    data = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
    return base64.b64decode(next(item["image/png"] for item in data if "image/png" in item))


if __name__ == "__main__":
    Path(__file__).with_name("lemma12.png").write_bytes(picture())
    for page, write in PAGES.items():
        Path(__file__).with_name(page).write_text(write(), encoding="utf-8")
