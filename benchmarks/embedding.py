"""Embedding on a CPU in float32: fair-esm, a transformers loop, emmareport, and the limit.

All three run the same weights on the same sequences, and their vectors are compared.
Run as `python -m benchmarks.embedding [MODEL]`; fair-esm comes with the `benchmark` extra.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.stats import lognorm

from emmareport.dataset import AMINO_ACIDS, Vectors
from emmareport.embedding.catalog import parse_model
from emmareport.embedding.checkpoint import resolve
from emmareport.embedding.embed import embed_models
from emmareport.embedding.store import Store
from emmareport.embedding.windows import WINDOW, group_by_length
from emmareport.linalg import linear
from emmareport.progress import SILENT
from emmareport.workers import LOCAL

N_SEQUENCES = 64
# From transformers' names for the weights to fair-esm's, the longer first where two overlap.
FAIR_NAMES = {
    "embeddings.word_embeddings": "embed_tokens",
    "encoder.emb_layer_norm_after": "emb_layer_norm_after",
    "encoder.layer": "layers",
    "attention.self.query": "self_attn.q_proj",
    "attention.self.key": "self_attn.k_proj",
    "attention.self.value": "self_attn.v_proj",
    "attention.output.dense": "self_attn.out_proj",
    "attention.LayerNorm": "self_attn_layer_norm",
    "intermediate.dense": "fc1",
    "output.dense": "fc2",
    "LayerNorm": "final_layer_norm",
}


def synthetic_sequences() -> list[str]:
    """Log-normal lengths like DeepLoc's, cut to one window because the peers have no windows."""
    rng = np.random.default_rng(0)
    quantiles = (np.arange(N_SEQUENCES) + 0.5) / N_SEQUENCES
    lengths = lognorm.ppf(quantiles, 0.75, scale=420).clip(40, WINDOW).astype(int)
    return ["".join(rng.choice(list(AMINO_ACIDS), length)) for length in rng.permutation(lengths)]


def fair_esm_loop(model: Any, sequences: list[str]) -> Callable[[], Vectors]:
    """fair-esm's model with these weights, in its default batches of 4,096 tokens."""
    import esm  # type: ignore[import-untyped]

    config = model.config
    depth = config.num_hidden_layers
    fair = esm.model.esm2.ESM2(depth, config.hidden_size, config.num_attention_heads).eval()
    weights = {}
    for key, value in model.state_dict().items():
        for ours, theirs in FAIR_NAMES.items():
            key = key.replace(ours, theirs)
        weights[key] = value
    for layer in range(depth):
        weights[f"layers.{layer}.self_attn.rot_emb.inv_freq"] = model.rotary_emb.inv_freq
    fair.load_state_dict(weights, strict=False)  # the language-model head stays random

    def loop() -> Vectors:
        dataset = esm.FastaBatchedDataset(range(len(sequences)), sequences)
        convert = fair.alphabet.get_batch_converter(WINDOW)
        vectors = np.empty((len(sequences), config.hidden_size), np.float32)
        for batch in dataset.get_batch_indices(4096, extra_toks_per_seq=1):
            tokens = convert([dataset[i] for i in batch])[2]
            states = fair(tokens, repr_layers=[depth])["representations"][depth]
            for state, i in zip(states, batch, strict=True):
                vectors[i] = state[1 : len(sequences[i]) + 1].mean(dim=0)
        return vectors

    return loop


def transformers_loop(model: Any, tokenizer: Any, sequences: list[str]) -> Vectors:
    """Sorted by length, in batches of 1,024 tokens, which suit a CPU best."""
    vectors = np.empty((len(sequences), model.config.hidden_size), np.float32)
    for batch in group_by_length([len(sequence) for sequence in sequences], 1024):
        inputs = tokenizer([sequences[i] for i in batch], padding=True, return_tensors="pt")
        for state, i in zip(model(**inputs).last_hidden_state, batch, strict=True):
            vectors[i] = state[1 : len(sequences[i]) + 1].mean(dim=0)
    return vectors


def timed(function: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    with torch.inference_mode():
        return function(), time.perf_counter() - start


def product_rate(multiply: Callable[[torch.Tensor, torch.Tensor], torch.Tensor]) -> float:
    """The best of 20 products of 4096 × 480 by 480 × 1920, in operations a second."""
    rows, weight = torch.randn(4096, 480), torch.randn(1920, 480)
    seconds = min(timed(lambda: multiply(rows, weight))[1] for _ in range(20))
    return 2 * 4096 * 480 * 1920 / seconds


def run(name: str = "esm2-35m") -> list[tuple[str, str]]:
    import transformers

    request, sequences = parse_model(name), synthetic_sequences()
    products = linear, torch.nn.functional.linear
    before = [product_rate(product) for product in products]
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        ours = embed_models(
            [request], sequences, store, device="cpu", workers=LOCAL, progress=SILENT
        )
        checkpoint = resolve(request, store)
    limit, default_limit = map(max, before, map(product_rate, products))

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = transformers.EsmModel.from_pretrained(request.source, add_pooling_layer=False).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(request.source)
    peers = {
        "fair-esm": timed(fair_esm_loop(model, sequences)),
        "transformers loop": timed(lambda: transformers_loop(model, tokenizer, sequences)),
    }

    residues = sum(map(len, sequences))
    work = sum(checkpoint.operations(len(sequence) + 2, checkpoint.depth) for sequence in sequences)

    def speed(seconds: float) -> str:
        return f"{residues / seconds:,.0f} residues/s, {work / seconds / 1e9:.0f} GFLOP/s"

    job = f"{len(sequences)} sequences, {residues:,} residues, {torch.get_num_threads()} threads"
    rows = [(f"Embedding with {name} on a CPU", job), ("emmareport", speed(ours.seconds))]
    for peer, (vectors, seconds) in peers.items():
        gap = np.linalg.norm(ours.spaces[0].vectors - vectors, axis=1)
        error = (gap / np.linalg.norm(vectors, axis=1)).max()
        if not error < 1e-4:
            raise AssertionError(f"The vectors differ from those of {peer} by {error:.1e}")
        rows += [
            (peer, speed(seconds)),
            (f"Speed-up over {peer}", f"{seconds / ours.seconds:.1f}×, vectors within {error:.0e}"),
        ]
    rates = f"{limit / 1e9:.0f} GFLOP/s with oneDNN, {default_limit / 1e9:.0f} by PyTorch's default"
    share = work / ours.seconds / max(limit, default_limit)
    return [*rows, ("Matrix-product limit", rates), ("Share of the limit", f"{share:.0%}")]


if __name__ == "__main__":
    for measure, result in run(*sys.argv[1:]):
        print(f"{measure:<40}{result}")
