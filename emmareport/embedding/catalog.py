"""The language models known by name, and how a name is read. Imports nothing heavy."""

import difflib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from emmareport.messages import InputError, shorten


@dataclass(frozen=True)
class Architecture:
    """Where things are in a transformers class."""

    model_class: str
    blocks: str  # the list of layers
    final_norm: str | None
    has_pooler: bool = False


ESM = Architecture("EsmModel", "encoder.layer", "encoder.emb_layer_norm_after", has_pooler=True)
ESMC = Architecture("EsmcModel", "layers", "norm")
T5 = Architecture("T5EncoderModel", "encoder.block", "encoder.final_layer_norm")
BERT = Architecture("BertModel", "encoder.layer", None, has_pooler=True)


@dataclass(frozen=True)
class Family:
    """How a model's makers turn a sequence into tokens."""

    architecture: Architecture
    first: str | None  # the token before the residues
    last: str
    padding: str = "<pad>"
    residue_prefix: str = ""
    read_as_x: str = ""  # besides the letters that the vocabulary lacks


FAMILIES = {
    "esm": Family(ESM, "<cls>", "<eos>"),
    "esmc": Family(ESMC, "<cls>", "<eos>"),
    "prott5": Family(T5, None, "</s>", residue_prefix="▁", read_as_x="BOUZ"),
    "prostt5": Family(T5, "<AA2fold>", "</s>", residue_prefix="▁", read_as_x="BOUZ"),
    "ankh": Family(T5, None, "</s>"),
    "ankh3": Family(T5, "[NLU]", "</s>"),
    "protbert": Family(BERT, "[CLS]", "[SEP]", padding="[PAD]", read_as_x="BOUZ"),
}

NON_COMMERCIAL = "non-commercial"


@dataclass(frozen=True)
class Model:
    name: str
    hub_id: str
    family: str
    depth: int
    width: int
    parameters: str  # of the encoder
    download: str
    licence: str = "MIT"
    half: bool = False  # whether float16 is safe on a GPU
    run_for_real: bool = False


def _esm2(depth: int, width: int, size: str, download: str, run_for_real: bool = False) -> Model:
    name, hub_id = f"esm2-{size.lower()}", f"facebook/esm2_t{depth}_{size}_UR50D"
    return Model(name, hub_id, "esm", depth, width, size, download, "MIT", True, run_for_real)


# fmt: off
MODELS = {model.name: model for model in (
    _esm2(6, 320, "8M", "31 MB", run_for_real=True),
    _esm2(12, 480, "35M", "136 MB", run_for_real=True),
    _esm2(30, 640, "150M", "595 MB", run_for_real=True),
    _esm2(33, 1280, "650M", "~2.6 GB"),
    _esm2(36, 2560, "3B", "~11 GB"),
    _esm2(48, 5120, "15B", "~60 GB"),
    Model("esm1b", "facebook/esm1b_t33_650M_UR50S", "esm", 33, 1280, "650M", "~2.6 GB"),
    Model("esmc-300m", "biohub/ESMC-300M", "esmc", 30, 960, "300M", "~1.3 GB"),
    Model("esmc-600m", "biohub/ESMC-600M", "esmc", 36, 1152, "600M", "~2.3 GB"),
    Model("prott5", "Rostlab/prot_t5_xl_half_uniref50-enc", "prott5", 24, 1024, "1.2B", "~2.4 GB",
          "AFL-3.0", half=True),
    Model("prostt5", "Rostlab/ProstT5_fp16", "prostt5", 24, 1024, "1.2B", "~5.6 GB", half=True),
    Model("ankh-base", "ElnaggarLab/ankh-base", "ankh", 48, 768, "450M", "~2.9 GB",
          NON_COMMERCIAL),
    Model("ankh-large", "ElnaggarLab/ankh-large", "ankh", 48, 1536, "1.2B", "~7.5 GB",
          NON_COMMERCIAL),
    Model("ankh3-large", "ElnaggarLab/ankh3-large", "ankh3", 48, 1536, "1.2B", "~7.5 GB",
          NON_COMMERCIAL),
    Model("protbert", "Rostlab/prot_bert", "protbert", 30, 1024, "420M", "~1.7 GB", "AFL-3.0"),
)}
# fmt: on


@dataclass(frozen=True)
class ModelRequest:
    name: str  # as shown in the report
    source: str | Path  # a Hub id, or an absolute folder
    layer: int | None = None  # None is the last
    listed: Model | None = None

    def layer_of(self, depth: int) -> int:
        """The layer asked for, in a model this deep. Layer 0 is the input embedding."""
        if self.layer is not None and self.layer > depth:
            raise InputError(
                f'Model "{self.name}": there is no layer {self.layer}. '
                f"Choose one from 0 to {depth}."
            )
        return depth if self.layer is None else self.layer


def parse_model(name: str, *, other_names: Sequence[str] = ()) -> ModelRequest:
    """Read a listed name, a folder or a Hub id, each with an optional @LAYER."""
    base, layer = name, None
    if "@" in name and not _is_folder(name):
        base, _, digits = name.rpartition("@")
        if not re.fullmatch(r"[0-9]{1,4}", digits):
            raise InputError(
                f'Model "{shorten(name)}": what follows "@" must be a layer number, '
                "as in esm2-35m@6."
            )
        layer = int(digits)
    suffix = "" if layer is None else f"@{layer}"

    for model in MODELS.values():
        if base.lower() == model.name or (base == model.hub_id and not _is_folder(base)):
            request = ModelRequest(model.name + suffix, model.hub_id, layer, model)
            request.layer_of(model.depth)
            return request
    if _is_folder(base):
        # Not resolve(): a link's own name is the one that the user knows.
        folder = Path(os.path.abspath(os.path.expanduser(base)))  # noqa: PTH100, PTH111
        if not (folder / "config.json").is_file():
            raise InputError(
                f"{base}: this folder has no config.json. Give a folder written by "
                "transformers' save_pretrained."
            )
        return ModelRequest(folder.name + suffix, folder, layer)
    if re.fullmatch(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", base, flags=re.ASCII):
        return ModelRequest(base + suffix, base, layer)
    if "/" in base or os.sep in base:
        raise InputError(f"{shorten(base)}: there is no such model folder. Check the path.")
    if base in other_names and layer is not None:
        raise InputError(f'Model "{name}": {base} has no layers. Leave out "{suffix}".')
    nearest = difflib.get_close_matches(base.lower(), [*MODELS, *other_names], n=1, cutoff=0.5)
    hint = f' Did you mean "{nearest[0]}"?' if nearest else ""
    raise InputError(
        f'Unknown model "{shorten(base)}".{hint} `emmareport models` lists the names; '
        "a Hugging Face id or a folder also works."
    )


def _is_folder(name: str) -> bool:
    # Unlike pathlib's, these two never raise on an odd or overlong name.
    return os.path.isdir(os.path.expanduser(name))  # noqa: PTH111, PTH112


def describe_models() -> str:
    """The text of `emmareport models`."""
    rows = [("Name", "Size", "Layers", "Dimensions", "Download", "Licence", "Run on real weights")]
    for model in MODELS.values():
        sizes = (model.parameters, str(model.depth), str(model.width), model.download)
        rows.append((model.name, *sizes, model.licence, "yes" if model.run_for_real else "no"))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return (
        f"{table}\n\n"
        'Models marked "no" are tested on tiny checkpoints of the same architecture.\n'
        "-m also takes a Hugging Face id or a folder of one of these families, and NAME@LAYER."
    )
