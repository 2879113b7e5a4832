"""Loading a checkpoint's weights into its transformers class, with nothing left to chance."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from emmareport.embedding.catalog import Architecture
from emmareport.embedding.devices import Precision, is_out_of_memory
from emmareport.messages import InputError, count, name_some

# The contact head is never run, and a checkpoint without rotary frequencies uses the formula's.
_OPTIONAL = ("contact_head.", "rotary_emb.inv_freq")


def load_model(folder: Path, architecture: Architecture, precision: Precision, name: str) -> Any:
    """Transformers fills missing weights with random numbers; that is refused here."""
    import transformers

    options = {"add_pooling_layer": False} if architecture.has_pooler else {}
    try:
        with _silenced(transformers.logging):
            model, report = getattr(transformers, architecture.model_class).from_pretrained(
                folder,
                dtype=getattr(torch, precision),
                attn_implementation="sdpa",
                local_files_only=True,
                output_loading_info=True,
                ignore_mismatched_sizes=True,  # reported below
                **options,
            )
    except Exception as error:  # each file format has its own errors
        if is_out_of_memory(error):
            raise
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{name}: the weights in {folder} cannot be loaded ({reason}). "
            "Download or save the model again."
        ) from error

    faults = {
        "missing": report["missing_keys"],
        "of the wrong shape": [key for key, *_ in report["mismatched_keys"]],
        "not used by this architecture": [
            key
            for key in report["unexpected_keys"]
            if key.removeprefix(f"{model.base_model_prefix}.").startswith(architecture.blocks)
            and key.endswith(("weight", "bias"))
        ],
    }
    for fault, keys in faults.items():
        if keys := [key for key in keys if not key.startswith(_OPTIONAL)]:
            raise InputError(
                f"{name}: the checkpoint has {count(len(keys), 'weight')} {fault} "
                f"({name_some(sorted(keys), 3)}), so its vectors would be wrong. "
                f"Give a complete checkpoint that {architecture.model_class} loads."
            )
    return model.eval().requires_grad_(False)


def stop_at(model: Any, architecture: Architecture, layer: int) -> None:
    """Drop the layers after this one. The final norm belongs to the last layer."""
    blocks = model.get_submodule(architecture.blocks)
    if layer < len(blocks):
        del blocks[layer:]
        if architecture.final_norm:
            model.set_submodule(architecture.final_norm, torch.nn.Identity())


@contextmanager
def _silenced(logging: Any) -> Iterator[None]:
    """Without transformers' bar, and its table of the heads that we leave out on purpose."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(
        lambda bar, args, options: bar(*args, **options | {"disable": True})
    )
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
