"""The dataset card, whose header lets Hugging Face `datasets` load the folder."""

from pathlib import Path
from typing import Any

from statebench_core.datasets.build.sinks import column_types
from statebench_core.datasets.schema import CHAT


def _feature(name: str, kind: Any) -> dict[str, Any]:
    if not isinstance(kind, list):
        return {"name": name, "dtype": kind}
    item = kind[0]
    return {"name": name, "list": [_feature(*field) for field in item.items()] if isinstance(item, dict) else item}


def config_folder(config: str) -> str:
    return config if config in ("canonical", CHAT) else f"rendered/{config}"


def dataset_card(manifest: dict[str, Any], configs: list[str]) -> str:
    from huggingface_hub import DatasetCard, DatasetCardData

    header = DatasetCardData(configs=[], dataset_info=[])
    for config in configs:
        pattern = f"{config_folder(config)}/{{}}*.{manifest['file_type']}"
        files = [{"split": split, "path": pattern.format(split)} for split in manifest["splits"]]
        features = [_feature(*column) for column in column_types(config).items()]
        header["configs"].append({"config_name": config, "data_files": files})
        header["dataset_info"].append({"config_name": config, "features": features})
    template = str(Path(__file__).with_name("card.md"))
    return str(DatasetCard.from_template(header, template, manifest=manifest, example=configs[-1]))
