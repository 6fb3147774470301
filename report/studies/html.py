"""A study as one self-contained page."""

from ...verify.studies.results import StudyResult
from ..page import figure_uri, render_page
from .plots import plot_study
from .sections import case_section, headline, mean_section, notes, slope_section


def study_page(result: StudyResult) -> str:
    """The HTML report: each measure's figure, slopes and means, and the cases' settings.

    >>> from dataclasses import replace
    >>> from stickbreak.verify import load_study, run_study
    >>> small = replace(load_study("cluster-growth"), sizes=(10,), replicates=(5,))
    >>> "Number of clusters" in study_page(run_study(small, jobs=1))
    True
    """
    *problems, summary = headline(result)
    return render_page(
        "study.html",
        title=result.study.title,
        problems=problems,
        summary=summary,
        notes=notes(result),
        cases=case_section(result),
        measures=[
            {
                "figure": figure_uri(plot_study(result, measure.name)),
                "slopes": slope_section(result, measure),
                "means": mean_section(result, measure),
            }
            for measure in result.measures
        ],
    )
