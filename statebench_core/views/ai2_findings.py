"""What Ai2 reports. None of it was measured here, and no curve is ever drawn from it."""

CITATION = (
    "Petty, Merrill and Sabharwal, “A Fine-Grained Hierarchy and Benchmark for State Tracking in Language Models”, "
    "arXiv 2611.03094. Taken from its abstract and from accounts of Ai2's announcement. This workbench is "
    "independent of Ai2."
)
REPORTED = (
    "Gemini 3.8 Flash, Claude Opus 5.5, GPT-6 Sol and GPT-6 Luna handle the two easier tiers. On solvable and "
    "general their accuracy drops steeply with length, to 13% or less on the longest general problems.",
    "Nearly all open pretrained models tested, Olmo 3 7B and Olmo Hybrid among them, handle r-trivial, weaken with "
    "length on aperiodic, and are at chance on general.",
    "Small hybrid and Gated DeltaNet models that nearly always solve r-trivial problems in one format fall to about "
    "chance when the same problems are written as spreadsheet edits.",
)
