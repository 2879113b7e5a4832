"""Tiny checkpoints with each family's architecture and files, and its makers' way to use them."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import transformers
from sentencepiece import SentencePieceProcessor, sentencepiece_model_pb2
from tokenizers import Tokenizer, models, processors

ESM_TOKENS = ["<cls>", "<pad>", "<eos>", "<unk>", *"LAGVSERTIDPKQNFYMHWCXBUZO.-"]
ESM_TOKENS += ["<null_1>", "<mask>"]
T5_SPECIALS = ["<pad>", "</s>", "<unk>"]
T5_LETTERS = "ALGVSREDTIPKFQNYMHWCXBOUZ"
SIZES = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
}


@dataclass
class Tiny:
    folder: Path
    encoder: torch.nn.Module
    tokenize: Callable[[str], list[int]]
    first_residue: int

    @torch.inference_mode()
    def vector(self, sequence, layer=None):
        """One plain forward pass of one sequence."""
        ids = torch.tensor([self.tokenize(sequence)])
        output = self.encoder(input_ids=ids, output_hidden_states=True)
        state = output.last_hidden_state if layer is None else output.hidden_states[layer]
        return state[0, self.first_residue :][: len(sequence)].mean(dim=0).numpy()


def relative_error(found, expected):
    return (np.linalg.norm(found - expected, axis=-1) / np.linalg.norm(expected, axis=-1)).max()


def shake(model):
    """Fresh models have zero biases and unit norms, which would hide a misplaced one."""
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.2 * torch.randn_like(parameter))
    return model.eval()


def spaced(sequence):
    return " ".join(re.sub("[UZOBJ]", "X", sequence))


def esm2(folder, **changes):
    settings = {"position_embedding_type": "rotary", "emb_layer_norm_before": False, **SIZES}
    config = transformers.EsmConfig(
        vocab_size=33,
        pad_token_id=1,
        mask_token_id=32,
        token_dropout=True,
        max_position_embeddings=1026,
        **settings | changes,
    )
    model = shake(transformers.EsmForMaskedLM(config))
    if model.esm.rotary_emb:
        model.esm.rotary_emb.inv_freq *= 1.01  # the real frequencies are not the formula's either
    model.save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(ESM_TOKENS))
    tokenizer = transformers.EsmTokenizer(str(folder / "vocab.txt"))
    return Tiny(folder, model.esm, lambda s: tokenizer(s.replace("J", "X")).input_ids, 1)


def esm1b(folder):
    return esm2(folder, position_embedding_type="absolute", emb_layer_norm_before=True)


def esmc(folder):
    model = shake(transformers.EsmcForMaskedLM(transformers.EsmcConfig(**SIZES)))
    model.save_pretrained(folder)
    tokenizer = transformers.EsmcTokenizer()
    tokenizer.save_pretrained(folder)
    return Tiny(folder, model.esmc, lambda s: tokenizer(s.replace("J", "X")).input_ids, 1)


def t5(folder, model_class, feed_forward, *, half=False):
    config = transformers.T5Config(
        vocab_size=150,
        d_model=32,
        d_kv=16,
        d_ff=48,
        num_layers=3,
        num_decoder_layers=1,
        num_heads=4,
        feed_forward_proj=feed_forward,
    )
    model = shake(model_class(config))
    (model.half() if half else model).save_pretrained(folder)
    return model.float().encoder


def sentencepiece(folder, pieces, *, spaces):
    proto = sentencepiece_model_pb2.ModelProto()
    kind = proto.SentencePiece
    for piece, role in zip(T5_SPECIALS, [kind.CONTROL, kind.CONTROL, kind.UNKNOWN], strict=True):
        proto.pieces.add(piece=piece, type=role)
    for piece in pieces:
        proto.pieces.add(piece=piece, score=-1)
    proto.normalizer_spec.add_dummy_prefix = spaces
    (folder / "spiece.model").write_bytes(proto.SerializeToString())
    return SentencePieceProcessor(model_file=str(folder / "spiece.model"))


def prott5(folder):
    encoder = t5(folder, transformers.T5EncoderModel, "relu", half=True)
    pieces = sentencepiece(folder, [f"▁{letter}" for letter in T5_LETTERS], spaces=True)
    return Tiny(folder, encoder, lambda s: [*pieces.encode(spaced(s)), 1], 0)


def prostt5(folder):
    encoder = t5(folder, transformers.T5ForConditionalGeneration, "relu", half=True)
    pieces = sentencepiece(folder, [f"▁{letter}" for letter in T5_LETTERS], spaces=True)
    added = [*T5_LETTERS[:20].lower(), "<fold2AA>", "<AA2fold>"]
    ids = {token: number for number, token in enumerate(added, start=128)}
    (folder / "added_tokens.json").write_text(json.dumps(ids))
    return Tiny(folder, encoder, lambda s: [149, *pieces.encode(spaced(s)), 1], 1)


def ankh(folder):
    encoder = t5(folder, transformers.T5ForConditionalGeneration, "gated-gelu")
    tokenizer = Tokenizer(models.Unigram([(p, -1.0) for p in [*T5_SPECIALS, *T5_LETTERS]], 2))
    tokenizer.post_processor = processors.TemplateProcessing(
        "$A </s>", special_tokens=[("</s>", 1)]
    )
    tokenizer.save(str(folder / "tokenizer.json"))

    def tokenize(sequence):
        return tokenizer.encode(list(sequence.replace("J", "X")), is_pretokenized=True).ids

    return Tiny(folder, encoder, tokenize, 0)


def ankh3(folder):
    encoder = t5(folder, transformers.T5ForConditionalGeneration, "gated-silu")
    pieces = sentencepiece(folder, [*T5_LETTERS, "[NLU]", "[S2S]"], spaces=False)
    return Tiny(folder, encoder, lambda s: [*pieces.encode("[NLU]" + s.replace("J", "X")), 1], 1)


def protbert(folder):
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"LAGVESIKRDTPNQFYMHCWXUBZO"]
    config = transformers.BertConfig(vocab_size=30, max_position_embeddings=2048, **SIZES)
    model = shake(transformers.BertForMaskedLM(config))
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    settings = config.to_dict()
    del settings["model_type"]
    (folder / "config.json").write_text(json.dumps(settings))
    (folder / "vocab.txt").write_text("\n".join(tokens) + "\n")
    tokenizer = transformers.BertTokenizer.from_pretrained(folder, do_lower_case=False)
    return Tiny(folder, model.bert, lambda s: tokenizer(spaced(s)).input_ids, 1)


MAKERS = {m.__name__: m for m in (esm2, esm1b, esmc, prott5, prostt5, ankh, ankh3, protbert)}


def make(kind, folder, seed=0):
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(seed)
    return MAKERS[kind](folder)
