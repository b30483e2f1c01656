"""GPT-2 and Llama-style blocks, cut at the attention so that tokens of many texts can go through as one matrix.

A stack's ``place`` gives the first hidden states, and whatever its blocks need to know of positions. A block's
``project`` gives queries, keys and values, and its ``finish`` does everything after the attention.

Shapes: hidden states are [..., tokens, width]; queries, keys and values are [..., tokens, heads, head width].
"""

from typing import Any

import torch
from torch import Tensor

from unconfound.hypa.dense import Dense

Rotation = tuple[Tensor, Tensor] | None


class Gpt2Block:
    def __init__(self, block: Any, config: Any, index: int, dtype: torch.dtype) -> None:
        self.norm1, self.norm2, self.heads = block.ln_1, block.ln_2, config.n_head
        layers = (block.attn.c_attn, block.attn.c_proj, block.mlp.c_fc, block.mlp.c_proj)
        self.qkv, self.out, self.up, self.down = (Dense(layer.weight.T, layer.bias, dtype) for layer in layers)
        fusable = config.activation_function == "gelu_new"  # the same formula, which transformers spells in 8 ops
        self.activation = None if fusable else block.mlp.act
        self.scale = (config.n_embd // config.n_head) ** -0.5 if config.scale_attn_weights else 1.0
        self.scale /= index + 1 if config.scale_attn_by_inverse_layer_idx else 1

    def project(self, hidden: Tensor, rotation: Rotation) -> tuple[Tensor, Tensor, Tensor]:
        q, k, v = self.qkv(self.norm1(hidden)).unflatten(-1, (3, self.heads, -1)).unbind(-3)
        return q, k, v

    def finish(self, hidden: Tensor, attended: Tensor) -> Tensor:
        hidden = hidden + self.out(attended.flatten(-2))
        normed = self.norm2(hidden)
        return hidden + self.down(self.activation(self.up(normed)) if self.activation else self.up.then_gelu(normed))


class Gpt2Stack:
    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        base = model.base_model
        self.blocks = [Gpt2Block(block, model.config, i, dtype) for i, block in enumerate(base.h)]
        self.norm, self.position_table = base.ln_f, base.wpe

    def place(self, embeddings: Tensor, positions: Tensor) -> tuple[Tensor, Rotation]:
        return embeddings + self.position_table(positions), None


class LlamaBlock:
    def __init__(self, block: Any, dtype: torch.dtype) -> None:
        attention, mlp = block.self_attn, block.mlp
        self.norm1, self.norm2, self.activation = block.input_layernorm, block.post_attention_layernorm, mlp.act_fn
        self.q_norm, self.k_norm = (getattr(attention, name, torch.nn.Identity()) for name in ("q_norm", "k_norm"))
        self.head_width, self.scale = attention.head_dim, attention.scaling
        layers = (attention.q_proj, attention.k_proj, attention.v_proj, attention.o_proj)
        self.q, self.k, self.v, self.out = (Dense(layer.weight, layer.bias, dtype) for layer in layers)
        layers_after = (mlp.gate_proj, mlp.up_proj, mlp.down_proj)
        self.gate, self.up, self.down = (Dense(layer.weight, layer.bias, dtype) for layer in layers_after)

    def project(self, hidden: Tensor, rotation: Rotation) -> tuple[Tensor, Tensor, Tensor]:
        assert rotation is not None
        cos, sin = rotation
        normed = self.norm1(hidden)
        q, k, v = (layer(normed).unflatten(-1, (-1, self.head_width)) for layer in (self.q, self.k, self.v))

        def rotate(x: Tensor) -> Tensor:
            first, second = x.chunk(2, dim=-1)
            return (x * cos + torch.cat([-second, first], dim=-1) * sin).to(v.dtype)

        return rotate(self.q_norm(q)), rotate(self.k_norm(k)), v

    def finish(self, hidden: Tensor, attended: Tensor) -> Tensor:
        hidden = hidden + self.out(attended.flatten(-2))
        normed = self.norm2(hidden)
        return hidden + self.down(self.activation(self.gate(normed)) * self.up(normed))


class LlamaStack:
    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        base = model.base_model
        self.blocks = [LlamaBlock(block, dtype) for block in base.layers]
        self.norm, self.rotary = base.norm, base.rotary_emb

    def place(self, embeddings: Tensor, positions: Tensor) -> tuple[Tensor, Rotation]:
        cos, sin = self.rotary(embeddings, positions[None])
        return embeddings, (cos[0, :, None], sin[0, :, None])


STACKS: dict[str, Any] = {"gpt2": Gpt2Stack, **dict.fromkeys(("llama", "mistral", "qwen2", "qwen3"), LlamaStack)}


def has_stack(config: Any) -> bool:
    """Whether the blocks above compute exactly this model. A sliding window needs a mask that they lack."""
    rope = getattr(config, "rope_parameters", None) or {}
    fixed_rope = rope.get("rope_type", "default") in ("default", "linear", "llama3", "yarn")
    whole_rope = rope.get("partial_rotary_factor", 1) == 1
    return config.model_type in STACKS and not getattr(config, "sliding_window", None) and fixed_rope and whole_rope
