"""Faster float32 parts for transformers' models on a CPU. They change only the rounding."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from emmareport.linalg import linear

# Below this, the calls for each head cost more than they save.
_SHORTEST_BY_HEAD = 224


def speed_up(model: Any) -> None:
    if not torch.backends.mkldnn.is_available():
        return
    # glibc hands freed memory back to the system, to be faulted in again at every layer, unless it
    # has seen a larger block freed. See M_MMAP_THRESHOLD in mallopt(3), whose ceiling is 32 MiB.
    torch.empty(31 * 2**20, dtype=torch.uint8)
    if model.config.model_type == "esm":
        for block in model.encoder.layer:
            dense = block.intermediate.dense
            block.intermediate = PackedLinear(dense.weight, dense.bias, gelu=True)
            if model.config.position_embedding_type == "rotary":
                block.attention.self = RotaryAttention(block.attention.self)
    for name in [name for name, module in model.named_modules() if type(module) is nn.Linear]:
        dense = model.get_submodule(name)
        model.set_submodule(name, PackedLinear(dense.weight, dense.bias))


class PackedLinear(nn.Module):
    """A linear layer whose weights are laid out once for oneDNN. See `linalg.linear` for why."""

    def __init__(self, weight: Tensor, bias: Tensor | None, *, gelu: bool = False) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), 1024)
        self.bias = None if bias is None else bias.detach().clone()
        # "none" is the exact GELU, as opposed to "tanh".
        self._activation: tuple[object, ...] = ("gelu", [], "none") if gelu else ("none", [], "")

    def forward(self, rows: Tensor) -> Tensor:
        result: Tensor = torch.ops.mkldnn._linear_pointwise(
            rows, self.weight, self.bias, *self._activation
        )
        return result


class RotaryAttention(nn.Module):
    """ESM2's self-attention, which in its general form takes longer than all the linear layers.

    Queries, keys and values come from one product. Each head's columns are reordered so that the
    two that rotate together are adjacent, which makes the rotation one complex multiplication.
    """

    def __init__(self, original: Any) -> None:
        super().__init__()
        self._heads, size = original.num_attention_heads, original.attention_head_size
        paired = torch.arange(self._heads * size).view(self._heads, 2, -1).transpose(1, 2).flatten()
        scale = size**-0.5 / math.log(2)  # scores in bits, for `attend`

        def fused(part: str) -> Tensor:
            query, key, value = (
                getattr(dense, part) for dense in (original.query, original.key, original.value)
            )
            return torch.cat([query[paired] * scale, key[paired], value])

        self.project = PackedLinear(fused("weight"), fused("bias"))

    def forward(
        self,
        hidden: Tensor,
        attention_mask: Tensor | None,
        position_embeddings: tuple[Tensor, Tensor],
        **_: object,
    ) -> tuple[Tensor, None]:
        n_rows, padded, _width = hidden.shape
        projected = self.project(hidden).view(n_rows, padded, 3, self._heads, -1)
        cos, sin = (table[0].chunk(2, dim=-1)[0] for table in position_embeddings)
        turns = torch.complex(cos, sin).repeat(1, self._heads)
        pairs = torch.view_as_complex(projected.view(n_rows, padded, 3, -1, 2))
        pairs[:, :, :2] *= turns[:, None]

        lengths = [padded] * n_rows
        if attention_mask is not None:  # (n_rows, 1, padded, padded), true at keys that are real
            lengths = attention_mask[:, 0, 0].sum(dim=-1).tolist()
        output = torch.zeros_like(projected[:, :, 0])
        for row, length in enumerate(lengths):
            output[row, :length] = attend(*projected[row, :length].permute(1, 2, 0, 3))
        return output.view_as(hidden), None


def attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Attention with weights 2 ** (q · k), from (heads, length, size) to (length, heads, size)."""
    n_heads, length, size = queries.shape
    if length < _SHORTEST_BY_HEAD:
        return _attend_plainly(queries, keys, values).transpose(0, 1)
    # Softmax spends most of its time on each row's maximum and sum. With centred keys a row's
    # mean score is 0, so its weights cannot all vanish; and a row of ones under the values makes
    # the second product add them up.
    centred = keys.contiguous() - keys.mean(dim=1, keepdim=True)
    extended = torch.cat([values.transpose(1, 2), values.new_ones(n_heads, 1, length)], dim=1)
    heads = zip(queries.contiguous(), centred, extended, strict=True)
    sums = torch.stack([linear(value, linear(query, key).exp2_()) for query, key, value in heads])
    output = (sums[:, :size] / sums[:, size:]).permute(2, 0, 1)
    # A weight above 2 ** 127 overflows, which always shows in the sums.
    overflowed = ~sums.sum(dim=(1, 2)).isfinite()
    if overflowed.any():
        redone = _attend_plainly(queries[overflowed], keys[overflowed], values[overflowed])
        output[:, overflowed] = redone.transpose(0, 1)
    return output


def _attend_plainly(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    return nn.functional.scaled_dot_product_attention(
        queries[None], keys[None], values[None], scale=math.log(2)
    )[0]
