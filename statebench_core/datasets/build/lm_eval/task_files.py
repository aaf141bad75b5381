"""One task for each mode, format and tier, so that the harness pools none of them."""

from itertools import product
from pathlib import Path

import orjson

from statebench_core.datasets.choosing import Generated
from statebench_core.formats.asking.modes import GENERATE, LIKELIHOOD
from statebench_core.formats.format import Format
from statebench_core.formats.grid import Grid
from statebench_core.formats.prompt import render
from statebench_core.problems.problem import Problem, make_problem
from statebench_core.problems.tiers import ai2_tier_id

FOLDER = "lm-eval"
TASK_PREFIX = "statebench_"
_LOADER = "statebench_tasks.py"

_SHARED = """\
task: {task}
tag: {tag}
custom_dataset: !function statebench_tasks.load
dataset_kwargs: {arguments}
test_split: test
num_fewshot: 0
metadata: {{version: 1}}
"""
_BY_MODE = {
    LIKELIHOOD: """\
output_type: multiple_choice
doc_to_text: prefix
doc_to_choice: choices
doc_to_target: correct_choice_index
target_delimiter: " "
# By total, per character and per byte. `statebench import` gives the score per token, which is Ai2's.
metric_list:
  - {metric: acc, aggregation: mean, higher_is_better: true}
  - {metric: acc_norm, aggregation: mean, higher_is_better: true}
  - {metric: acc_bytes, aggregation: mean, higher_is_better: true}
""",
    GENERATE: """\
output_type: generate_until
doc_to_text: !function statebench_tasks.message
doc_to_target: answer
generation_kwargs: {until: [], do_sample: false, max_gen_toks: 2048}
process_results: !function statebench_tasks.score_strictly
metric_list:
  - {metric: strict_match, aggregation: mean, higher_is_better: true}
""",
}


def task_files(prompts: Generated) -> dict[str, str]:
    """Each file's text, by its path in the dataset. They are the same for every shard."""
    files = {f"{FOLDER}/{_LOADER}": Path(__file__).with_name(_LOADER).read_text(encoding="utf-8")}
    examples = _one_of_each_size(prompts)
    for format, tier, mode in product(prompts.formats, prompts.tiers, _BY_MODE):
        arguments = {
            "config": f"{format.name}--{ai2_tier_id(tier)}",
            "mode": mode.name,
            "by_variables": {str(problem.variables): _missing_columns(problem, format) for problem in examples},
        }
        tag = TASK_PREFIX + mode.name
        task = f"{tag}_{format.name}_{tier}"
        # JSON is YAML too.
        shared = _SHARED.format(task=orjson.dumps(task).decode(), tag=tag, arguments=orjson.dumps(arguments).decode())
        files[f"{FOLDER}/{task}.yaml"] = shared + _BY_MODE[mode]
    return files


def _one_of_each_size(prompts: Generated) -> list[Problem]:
    if isinstance(prompts, Grid):
        specs = [prompts.spec(prompts.tiers[0], count, prompts.lengths[0], 0) for count in prompts.variables]
    else:
        by_count = {source.spec.variables: source.spec for source in prompts.sources}
        specs = [spec.in_tier(prompts.tiers[0]) for spec in by_count.values()]
    return list(map(make_problem, specs))


def _missing_columns(problem: Problem, format: Format) -> dict[str, str]:
    """What Ai2's schema has no column for. It depends only on the format and the number of variables."""
    prompt = render(problem, format)
    question = prompt.text(GENERATE).removeprefix(prompt.prefix)
    return {"question": question, "format_definition": prompt.format.definition}
