"""What only a kernel mixture reports: its bandwidths, its stability and what it cannot tell."""

import numpy as np

from ...numerics.kernels.family import KernelFamily
from ...numerics.kernels.mixture import KernelMixture
from ...numerics.kernels.selection import HELD_OUT_ROWS

_STABLE = 0.75


def stability_line(model: KernelMixture) -> list[str]:
    if np.isnan(model.stability_) or model.n_components_ == 1:
        return []
    return [f"Stability under resampling {model.stability_:.2f} (1 is the same classes, 0 chance)."]


def kernel_rows(model: KernelMixture) -> list[list[str]]:
    """Each class's stability and, line by line, its blocks, kernels and bandwidths."""
    table = model.parameter_table()
    table["bandwidth"] = table["bandwidth"].map("{:.3g}".format)
    return [
        [
            str(member),
            "-" if np.isnan(stability) else f"{stability:.2f}",
            *("\n".join(own[name]) for name in ("block", "kernel", "bandwidth")),
        ]
        for (member, own), stability in zip(
            table.groupby("class"), model.class_stability_, strict=True
        )
    ]


def kernel_notes(model: KernelMixture, rows: int, chosen: bool) -> list[str]:
    """`chosen` says whether several values of K were tried."""
    notes = []
    if model.stability_ < _STABLE:
        notes.append("THE CLASSES ARE UNSTABLE: resampled rows give different ones.")
    if model.n_components_ > 1 and model.n_kernels_ == 1:
        notes.append(
            "With one kernel for the whole row, many sets of classes give the same density. "
            "These reflect their start and the gaps between the rows."
        )
    if model.n_components_ > 1 and model.n_kernels_ == 2:
        notes.append("Two blocks do not always identify the classes, so check their stability.")
    if chosen and model.criterion_ != "heldout":
        notes.append("K and its scores are the Dirichlet mixture's, which splits curved classes.")
    elif chosen and model.n_components_ == 1:
        notes.append(
            "Classes that differ in one block alone do not raise the likelihood; -k asks for them."
        )
    if chosen and model.criterion_ == "heldout":
        notes.append(f"Each further class had to gain {KernelFamily.class_price} nat a row.")
    if chosen and model.criterion_ == "heldout" and rows > HELD_OUT_ROWS:
        notes.append(f"K was chosen on at most {HELD_OUT_ROWS:,} distinct rows.")
    return notes
