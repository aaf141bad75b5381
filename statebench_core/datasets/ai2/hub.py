"""Fetch one config and token stratum of Ai2's dataset from the Hugging Face Hub."""

import os
from pathlib import Path

from statebench_core.errors import WorkbenchError, unknown

HUB_PREFIX = "hub:"
REPOSITORY = "allenai/state-bench"


def fetch(location: str) -> list[Path]:
    """`location` is `hub:CONFIG/STRATUM`, or `hub:canonical`. Files already fetched are not fetched again."""
    import huggingface_hub as hub

    config, _, stratum = location.removeprefix(HUB_PREFIX).strip().partition("/")
    api = hub.HfApi(endpoint=os.environ.get("HF_ENDPOINT"))
    try:
        configs: dict[str, dict[str, list[str]]] = {}
        for name in api.list_repo_files(REPOSITORY, repo_type="dataset"):
            parts = name.split("/")
            if len(parts) == 3 and parts[0] == "data" and (split := parts[2].partition("-")[0]).startswith("test"):
                configs.setdefault(parts[1], {}).setdefault(split.partition("__")[2], []).append(name)
        if config not in configs:
            raise unknown("config", config, configs)
        if stratum not in configs[config]:
            raise unknown("token stratum", stratum, configs[config], f", as in {HUB_PREFIX}{config}/STRATUM")
        names = sorted(configs[config][stratum])
        return [Path(api.hf_hub_download(REPOSITORY, name, repo_type="dataset")) for name in names]
    except WorkbenchError:
        raise
    except Exception as error:  # The Hub client's errors share no base class.
        raise WorkbenchError(
            f"Could not fetch {REPOSITORY} from the Hub ({type(error).__name__}). Check the network, or rebuild the "
            "same problems offline with `statebench dataset build OUT --preset ai2-test`."
        ) from None
