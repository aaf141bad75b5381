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
_EASIER = (
    "Gated DeltaNets and hybrids stay almost perfect far past their training length. Transformers learn the "
    "easier tiers, then degrade beyond it."
)
LAB_REPORTED = {
    "r-trivial": _EASIER,
    "aperiodic": _EASIER,
    "solvable": _EASIER,
    "general": (
        "Transformers never learn this tier. Gated DeltaNet with signed eigenvalues holds to about 10× its "
        "training length; with non-negative ones it degrades at once."
    ),
}
LAB_DIFFERENCES = (
    ("Size", "33,000 to 121,000 parameters, in 1 to 5 layers", "275 million parameters"),
    ("Input", "one token per statement, parsed from the prompt", "training rows that hold the program as text"),
    ("Training signal", "the whole state after every statement", "training rows that state only the final one"),
    ("Lengths", "trained up to 64, tested up to 16,000", "trained up to 256, tested up to 64,000"),
    ("Problems", "5 variables; 8 values, or 3 on solvable", "2 to 16 variables and 100 values in the test set"),
    ("Hybrids", "the last layer is attention: one of two, or of five", "two of ten layers are attention"),
)
