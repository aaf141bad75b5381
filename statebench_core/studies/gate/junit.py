"""A gate's verdict as the XML that CI systems show."""

from xml.etree.ElementTree import Element, SubElement, tostring

from statebench_core.studies.gate.verdict import FAIL, INCONCLUSIVE
from statebench_core.textfiles import xml_safe


def junit(model: str, verdict: str, sentence: str, details: str, seconds: float) -> bytes:
    model, sentence, details = map(xml_safe, (model, sentence, details))
    counts = {"tests": "1", "failures": str(int(verdict == FAIL)), "errors": str(int(verdict == INCONCLUSIVE))}
    suites = Element("testsuites")
    suite = SubElement(suites, "testsuite", counts, name="statebench gate", time=f"{seconds:.1f}")
    case = SubElement(
        suite, "testcase", classname="statebench.gate", name=f"{model} is no worse", time=f"{seconds:.1f}"
    )
    if kind := {FAIL: "failure", INCONCLUSIVE: "error"}.get(verdict):
        SubElement(case, kind, message=sentence).text = f"{sentence}\n{details}".strip()
    SubElement(case, "system-out").text = sentence
    xml: bytes = tostring(suites, encoding="utf-8", xml_declaration=True)
    return xml
