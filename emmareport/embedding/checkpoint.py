"""What a model is, read from its config and vocabulary without loading it."""

import json
import string
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from emmareport.dataset import AMINO_ACIDS
from emmareport.embedding import hub
from emmareport.embedding.catalog import FAMILIES, T5, ModelRequest
from emmareport.embedding.store import Recipe, Store
from emmareport.embedding.windows import WINDOW
from emmareport.messages import InputError

# Vocabularies of text, or of words of several residues, are far larger.
_MOST_TOKENS = 512
_SUPPORTED = "ESM2, ESM-1b, ESMC, ProtT5, ProstT5, Ankh, Ankh3 or ProtBert"


@dataclass(frozen=True)
class Tokens:
    """Ids are looked up letter by letter: the models' tokenizers merge or add tokens silently."""

    before: list[int]
    residues: dict[str, int]  # A to Z
    after: list[int]
    padding: int

    def encode(self, sequence: str) -> list[int]:
        return [*self.before, *map(self.residues.__getitem__, sequence), *self.after]

    @property
    def read_as_x(self) -> set[str]:
        unknown = self.residues["X"]
        return {letter for letter, token in self.residues.items() if token == unknown} - {"X"}


@dataclass(frozen=True)
class Checkpoint:
    revision: str  # the Hub's commit, or the hash of a folder's contents
    family: str
    depth: int
    width: int
    attention_width: int
    layer_parameters: int  # in one layer's matrices
    tokens: Tokens

    def operations(self, length: int, n_layers: int) -> int:
        """The floating-point operations of the matrix products for one window."""
        return n_layers * length * (2 * self.layer_parameters + 4 * length * self.attention_width)


def resolve(request: ModelRequest, store: Store) -> Checkpoint:
    """The folder as it is now; or the Hub revision that this store used before, or the newest."""
    source = request.source
    if isinstance(source, Path):
        return _read(source, hub.folder_revision(source), request)
    if pinned := store.load(*_pin_key(source)):
        fields = json.loads(str(pinned["json"]))
        return Checkpoint(**{**fields, "tokens": Tokens(**fields["tokens"])})
    folder = hub.fetch_description(source)
    return _read(folder, folder.name, request)


def pin(source: str | Path, checkpoint: Checkpoint, store: Store) -> None:
    """Keep later builds on this revision, and let them start without the network."""
    if isinstance(source, str):
        store.cached(*_pin_key(source), lambda: {"json": np.array(json.dumps(asdict(checkpoint)))})


def _pin_key(hub_id: str) -> tuple[str, Recipe]:
    return f"revision-{hub_id}", {"hub_id": hub_id}


def _read(folder: Path, revision: str, request: ModelRequest) -> Checkpoint:
    try:
        config = _json(folder / "config.json")
        vocabulary = _vocabulary(folder)
        family = request.listed.family if request.listed else _family(config, vocabulary)
        checkpoint = Checkpoint(
            revision, family, *_sizes(config, family), _tokens(vocabulary, family)
        )
        if request.listed and checkpoint.width != request.listed.width:
            raise ValueError(f"its width is {checkpoint.width}, not {request.listed.width}")
    except (OSError, ValueError, TypeError, AttributeError, RuntimeError, KeyError) as error:
        reason = f"its config or vocabulary lacks {error}" if type(error) is KeyError else error
        raise InputError(
            f"{request.source}: cannot be used as a model ({reason}). "
            f"Give a checkpoint of {_SUPPORTED} in the layout of transformers 5."
        ) from error
    return checkpoint


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _vocabulary(folder: Path) -> dict[str, int]:
    tokenizer = _json(folder / "tokenizer.json")
    if (folder / "vocab.txt").exists():
        pieces: Any = (folder / "vocab.txt").read_text(encoding="utf-8").splitlines()
    elif tokenizer:
        pieces = tokenizer["model"]["vocab"]
        if isinstance(pieces, list):  # a unigram model lists each piece with its score
            pieces = [piece for piece, _ in pieces]
    elif (folder / "spiece.model").exists():
        from sentencepiece import SentencePieceProcessor

        model = SentencePieceProcessor(model_file=str(folder / "spiece.model"))
        pieces = [model.id_to_piece(token) for token in range(model.get_piece_size())]
    else:
        raise ValueError("it has no vocab.txt, tokenizer.json or spiece.model")
    if isinstance(pieces, list):
        pieces = {piece.strip(): token for token, piece in enumerate(pieces)}
    added = _json(folder / "tokenizer_config.json").get("added_tokens_decoder", {})
    return {
        **_json(folder / "added_tokens.json"),
        **{entry["content"]: int(token) for token, entry in added.items()},
        **{entry["content"]: entry["id"] for entry in tokenizer.get("added_tokens", [])},
        **pieces,
    }


def _family(config: dict[str, Any], vocabulary: dict[str, int]) -> str:
    kind = config.get("model_type", "bert")  # ProtBert's config does not say
    if kind not in ("esm", "esmc", "t5", "bert"):
        raise ValueError(f'its type is "{kind}"')
    if len(vocabulary) > _MOST_TOKENS:
        raise ValueError(f"its {len(vocabulary):,} tokens are not single amino acids")
    if kind == "t5":
        signs = {"<AA2fold>": "prostt5", "[NLU]": "ankh3", "▁M": "prott5"}
        return next((family for sign, family in signs.items() if sign in vocabulary), "ankh")
    return "protbert" if kind == "bert" else str(kind)


def _sizes(config: dict[str, Any], family: str) -> tuple[int, int, int, int]:
    """No defaults: an ESMC config in the older layout would silently take the 6B model's size."""
    if FAMILIES[family].architecture is T5:
        depth, width, inner = config["num_layers"], config["d_model"], config["d_ff"]
        attention = config["d_kv"] * config["num_heads"]
        gated = config.get("feed_forward_proj", "").startswith("gated")
    else:
        width = attention = config["hidden_size"]
        depth, inner = config["num_hidden_layers"], config["intermediate_size"]
        gated = family == "esmc"
        if not gated and config.get("position_embedding_type", "absolute") == "absolute":
            # ESM numbers positions from 2.
            positions = config["max_position_embeddings"] - (2 if family == "esm" else 0)
            if positions < WINDOW + 2:
                raise ValueError(f"it reads {positions - 2} residues at most, not {WINDOW}")
    return int(depth), int(width), int(attention), width * (4 * attention + (2 + gated) * inner)


def _tokens(vocabulary: dict[str, int], family: str) -> Tokens:
    layout = FAMILIES[family]

    def token(letter: str) -> int:
        piece = layout.residue_prefix + letter
        if letter not in AMINO_ACIDS and (letter in layout.read_as_x or piece not in vocabulary):
            piece = layout.residue_prefix + "X"
        return vocabulary[piece]

    return Tokens(
        before=[vocabulary[layout.first]] if layout.first else [],
        residues={letter: token(letter) for letter in string.ascii_uppercase},
        after=[vocabulary[layout.last]],
        padding=vocabulary[layout.padding],
    )
