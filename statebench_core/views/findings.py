"""Each finding's chart and page, chosen by the finding's type. They show what it holds, and work nothing out."""

from markupsafe import Markup

from statebench_core.analysis.accuracy import accuracy_by
from statebench_core.errors import WorkbenchError
from statebench_core.studies.anatomy.study import AnatomyFinding
from statebench_core.studies.beliefs.study import BeliefFinding
from statebench_core.studies.checkup.finding import CheckupFinding
from statebench_core.studies.finding import CurveFinding, Finding, GapFinding
from statebench_core.studies.gate.reading import GateFinding
from statebench_core.studies.horizon.finding import HorizonFinding
from statebench_core.studies.memory.study import MemoryFinding
from statebench_core.studies.shrink.finding import ShrinkFinding
from statebench_core.studies.slips.report import SlipFinding
from statebench_core.studies.wordings.finding import WordingFinding
from statebench_core.views.charts import gaps, slips
from statebench_core.views.charts.beliefs import belief_chart
from statebench_core.views.charts.curves import curve_chart
from statebench_core.views.charts.horizon import horizon_chart
from statebench_core.views.charts.memory import survival_chart
from statebench_core.views.charts.shrinking import shrinking_chart
from statebench_core.views.charts.style import Chart, captioned
from statebench_core.views.charts.waterfall import waterfall_chart
from statebench_core.views.figure import Figure, result_view
from statebench_core.views.html.checkup import checkup_view
from statebench_core.views.html.markup import note, picture, stack
from statebench_core.views.slides.deck import slides_of


def _described_chart(finding: Finding) -> tuple[str, Chart]:
    match finding:
        case CurveFinding() if finding.placed["scored"].any():
            return "Accuracy against length, by tier", curve_chart(finding.points, finding.layout)
        case HorizonFinding():
            description = "Accuracy against length, with each horizon and its 95% interval"
            return description, horizon_chart(finding.fitted, finding.table)
        case MemoryFinding():
            description = "The share of values that the model still has right, after each rewrite"
            return description, survival_chart(finding.rewrites)
        case GapFinding() if finding.evidence.frame["scored"].any():
            return gaps.DESCRIPTION, gaps.gap_chart({"": finding.gaps}, accuracy_by(finding.evidence.frame, ["mode"]))
        case GateFinding() if finding.reading.gap:
            return gaps.DESCRIPTION, gaps.gap_chart({"": [finding.reading.gap]})
        case SlipFinding():
            return slips.DESCRIPTION, slips.slips_chart(finding.report)
        case AnatomyFinding():
            return "Each part's share of the gap between two formats", waterfall_chart(finding.effects)
        case BeliefFinding():
            return "What the model believes after each line", belief_chart(finding.atlas)
        case ShrinkFinding():
            return "The size of each program that was asked, in order", shrinking_chart(finding.table)
        case CheckupFinding() if finding.overview:
            return _described_chart(finding.overview)
    raise WorkbenchError("Nothing here has been scored on a curve, so there is no chart.")


def figure_of(finding: Finding) -> Figure:
    """Raises if there is nothing to draw yet."""
    description, chart = _described_chart(finding)
    numbers = finding.points if isinstance(finding, CurveFinding) else finding.table
    return Figure(description, chart, numbers, sources=finding.sources, finding=finding.sentence)


def chart_of(finding: Finding) -> Chart:
    """An Altair chart, with its sources under it."""
    return captioned(_described_chart(finding)[1], finding.sources.caption)


def page_of(finding: Finding) -> Markup:
    """All of a finding, for a notebook."""
    if isinstance(finding, CheckupFinding):
        return checkup_view(finding)
    if isinstance(finding, WordingFinding) and finding.scope:
        return stack(*(picture(slide.svg, slide.description) for slide in slides_of(finding)), note(finding.sentence))
    return result_view(finding.sentence, lambda: chart_of(finding), finding.shown)
