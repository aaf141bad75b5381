"""Which of transformers' classes runs a checkpoint as a language model."""

from typing import Any

import transformers
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText

from statebench_core.errors import WorkbenchError
from statebench_core.models.hf.files import Source
from statebench_core.models.hf.quantisation import check_quantisation


def open_config(source: Source) -> Any:
    """Raises if the checkpoint is not one that can be run here."""
    whole = source.whole
    stated = whole.read_json("config.json")
    kind = stated.get("model_type")
    if isinstance(kind, str) and kind not in transformers.CONFIG_MAPPING and "auto_map" not in stated:
        raise WorkbenchError(
            f"{whole.location} has the architecture {kind!r:.60}, which transformers {transformers.__version__} does "
            "not know. Upgrade transformers, or serve the model and use server/."
        )
    config = whole.open(AutoConfig)
    check_quantisation(config, whole.location)
    network_class(config, whole.location)
    return config


def network_class(config: Any, location: str) -> Any:
    if type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        return AutoModelForCausalLM
    # A model that also reads images is a causal language model when it is given none.
    if type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING and not config.is_encoder_decoder:
        return AutoModelForImageTextToText
    raise WorkbenchError(
        f"{location} has the architecture {config.model_type!r}, which is not a causal language model. "
        "Choose a text-generation model."
    )
