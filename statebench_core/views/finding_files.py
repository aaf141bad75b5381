"""The files that a study's options name, written once a run from the command line or Python has ended."""

from pathlib import Path

from statebench_core.errors import WorkbenchError
from statebench_core.output import whole_file
from statebench_core.studies.checkup.finding import CheckupFinding
from statebench_core.studies.finding import Finding
from statebench_core.studies.gate.junit import junit
from statebench_core.studies.gate.reading import GateFinding
from statebench_core.studies.gate.unfinished import mark_finished
from statebench_core.studies.shrink.finding import ShrinkFinding
from statebench_core.studies.wordings.finding import WordingFinding
from statebench_core.textfiles import user_path

_FROM_THE_STORE = "The replies are stored, and the same command writes the file from them."


def _write(path: str, content: bytes, if_it_fails: str = _FROM_THE_STORE) -> Path:
    try:
        with whole_file(user_path(path)) as file:
            file.write(content)
    except WorkbenchError as error:
        raise WorkbenchError(f"{error} {if_it_fails}") from None
    return user_path(path)


def _gate_files(finding: GateFinding) -> list[Path]:
    reading, written = finding.reading, []
    if finding.record and reading.file:
        written.append(_write(finding.record, reading.file.encode()))
    if finding.record and not reading.can_go_on:
        mark_finished(user_path(finding.record))
    if finding.junit:
        model, seconds = finding.evidence.setups[0].model, finding.evidence.run.seconds
        content = junit(model, reading.verdict, finding.answer, finding.listing, seconds)
        written.append(_write(finding.junit, content, if_it_fails=finding.answer))
    return written


def write_files(finding: Finding) -> list[Path]:
    """Each view is imported only where it is needed, since the charts take a second to load."""
    match finding:
        case GateFinding():
            return _gate_files(finding)
        case CheckupFinding(out=str(out)):
            from statebench_core.views.html.checkup import checkup_page

            return [_write(out, checkup_page(finding).encode())]
        case WordingFinding(out=str(out)) if finding.scope:
            from statebench_core.views.slides.deck import deck_html

            return [_write(out, deck_html(finding).encode())]
        case ShrinkFinding(out=str(out)) if finding.smallest:
            from statebench_core.views.bug_report import bug_report

            return [_write(out, bug_report(finding.smallest, finding.answer, user_path(out).name).encode())]
    return []
