"""The dataset card, whose header lets Hugging Face `datasets` load the folder."""

from typing import Any

import orjson

from statebench_core.datasets.build.sinks import column_types


def _feature(name: str, kind: Any) -> dict[str, Any]:
    if not isinstance(kind, list):
        return {"name": name, "dtype": kind}
    item = kind[0]
    return {
        "name": name,
        "list": [_feature(*field) for field in item.items()] if isinstance(item, dict) else item,
    }


def config_folder(config: str) -> str:
    return config if config == "canonical" else f"rendered/{config}"


def dataset_card(manifest: dict[str, Any], configs: list[str]) -> str:
    def files(config: str) -> list[dict[str, str]]:
        ending = manifest["file_type"]
        return [{"split": split, "path": f"{config_folder(config)}/{split}*.{ending}"} for split in manifest["splits"]]

    def features(config: str) -> list[dict[str, Any]]:
        return [_feature(*column) for column in column_types(config).items()]

    # JSON is also YAML.
    header = {
        "configs": [{"config_name": config, "data_files": files(config)} for config in configs],
        "dataset_info": [{"config_name": config, "features": features(config)} for config in configs],
    }
    sizes = "\n".join(f"| {split} | {size:,} |" for split, size in manifest["splits"].items())
    tokens = f"counted by `{manifest['tokenizer']}`" if manifest["tokenizer"] else "estimates"
    return f"""---
{chr(10).join(f"{key}: {orjson.dumps(value).decode()}" for key, value in header.items())}
---

# State-tracking problems

Built by StateBench Workbench in the layout of Ai2's StateBench (Petty, Merrill and Sabharwal, arXiv 2611.03094).
The workbench is independent of Ai2: the traces follow their generator, and the wording and options are its own.

Settings: `{manifest["settings"]}`

| Split | Source problems |
|---|---|
{sizes}

{manifest["split_guarantee"]}

The `canonical` config holds each problem's operations; the others hold prompts, one for each format and tier.
The general tier is called `periodic`. Rows of one source share `source_example_id`. Token lengths are {tokens}.

```python
from datasets import load_dataset

rows = load_dataset("path/to/this/folder", "{configs[-1]}")
```
"""
