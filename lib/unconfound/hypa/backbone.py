"""A frozen causal language model, read as a classifier: m(x; P) is one label word's logit minus the other's.

This class is the general path, for any causal model, and the reference for the fast one in ``packed``. It always
runs in float32: bf16 would round two large logits before they are subtracted, and tie many scores.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from unconfound.errors import InputError, ModelError
from unconfound.hypa.tokens import TokenRows
from unconfound.progress import progress
from unconfound.runtime import Runtime


class Backbone:
    """Prompts are [prompt length, width] in float32; ``rows`` are lists of token ids, of any lengths."""

    def __init__(self, model: Any, label_ids: tuple[int, int], runtime: Runtime, tokenizer: Any = None) -> None:
        self.model = model.eval().requires_grad_(False).to(runtime.device)
        self.label_ids, self.runtime, self.tokenizer = label_ids, runtime, tokenizer
        self.embed = self.model.get_input_embeddings()
        self.width: int = self.embed.weight.shape[1]
        self.chunk_tokens = 1024 if runtime.device.type == "cpu" else 8192
        self.max_positions = _position_limit(model.config)

    def check(self, prompt: Tensor, rows: TokenRows) -> Tensor:
        """``prompt`` on the device, once it is known to fit the model together with ``rows``."""
        if prompt.dim() != 2 or len(prompt) == 0 or prompt.shape[1] != self.width:
            raise InputError(f"A prompt of shape {tuple(prompt.shape)} does not fit. Give [length, {self.width}].")
        if not len(rows) or not all(len(row) for row in rows):
            raise InputError("There are no texts, or one has no tokens. Give at least one text, and none empty.")
        longest = max(map(len, rows))
        if self.max_positions and len(prompt) + longest > self.max_positions:
            raise InputError(
                f"A prompt of {len(prompt)} and a text of {longest} tokens pass this model's limit of "
                f"{self.max_positions} positions. Lower max_length or prompt_length."
            )
        return self.runtime.put(prompt)

    def _run(self, prompts: Tensor, rows: TokenRows, **options: Any) -> tuple[Any, tuple[Tensor, Tensor]]:
        """The model's output for a prompt per row, and the index of the read-out positions in it.

        Padding goes on the right, where a causal model's real tokens cannot see it, so it needs no mask.
        """
        longest = max(map(len, rows))
        ids = self.runtime.put([[*row, *[0] * (longest - len(row))] for row in rows])
        output = self.model(inputs_embeds=torch.cat([prompts, self.embed(ids)], dim=1), use_cache=False, **options)
        last = self.runtime.put([prompts.shape[1] + len(row) - 1 for row in rows])
        return output, (torch.arange(len(rows), device=ids.device), last)

    def _margins(self, prompts: Tensor, rows: TokenRows) -> Tensor:
        output, read_out = self._run(prompts, rows)
        logits = output.logits[read_out].float()
        return logits[:, self.label_ids[1]] - logits[:, self.label_ids[0]]

    def margins(self, prompt: Tensor, rows: TokenRows) -> Tensor:
        """m(x; P) for one batch, differentiable in ``prompt``."""
        return self._margins(self.check(prompt, rows).expand(len(rows), -1, -1), rows)

    def states(self, prompt: Tensor, rows: TokenRows) -> Tensor:
        """The last layer's state at each row's read-out position, [rows, width]."""
        output, read_out = self._run(
            self.check(prompt, rows).expand(len(rows), -1, -1), rows, output_hidden_states=True
        )
        return output.hidden_states[-1][read_out].float()

    def margins_and_gradients(self, prompt: Tensor, rows: TokenRows) -> tuple[Tensor, Tensor]:
        """m(x; P), [rows], and each row's own ∇_P m, [rows, prompt length, width]."""
        with torch.enable_grad():
            copies = self.check(prompt, rows).detach().expand(len(rows), -1, -1).requires_grad_()
            margins = self._margins(copies, rows)
            return margins.detach(), torch.autograd.grad(margins.sum(), copies)[0]

    def _scorer(self, prompt: Tensor) -> tuple[Callable[[TokenRows], Tensor], int]:
        """A function from rows to margins, and the tokens each row costs beyond its own."""
        return lambda rows: self.margins(prompt, rows), len(prompt)

    def chunks(self, rows: TokenRows, extra_tokens: int, description: str) -> Iterator[list[int]]:
        """Positions in ``rows``, longest first, in groups small enough to keep memory flat."""
        chunk: list[int] = []
        with progress(None, description, len(rows), "row") as bar:
            for i in sorted(range(len(rows)), key=lambda i: -len(rows[i])):
                if chunk and (len(chunk) + 1) * (len(rows[chunk[0]]) + extra_tokens) > self.chunk_tokens:
                    yield chunk
                    bar.update(len(chunk))
                    chunk = []
                chunk.append(i)
            yield chunk

    @torch.no_grad()
    def map_rows(
        self, function: Callable[[TokenRows], Tensor], rows: TokenRows, extra_tokens: int, description: str
    ) -> NDArray[np.float32]:
        """``function`` of every row, computed in ``chunks`` and returned in the rows' order."""
        order, parts = [], []
        for chunk in self.chunks(rows, extra_tokens, description):
            order += chunk
            parts.append(function([rows[i] for i in chunk]))
        return torch.cat(parts).cpu().numpy()[np.argsort(order)]

    @torch.no_grad()
    def score(self, prompt: Tensor, rows: TokenRows, description: str = "scoring") -> NDArray[np.float32]:
        """m(x; P) for any number of rows, in their order."""
        scorer, extra_tokens = self._scorer(self.check(prompt, rows))
        return self.map_rows(scorer, rows, extra_tokens, description)

    @torch.no_grad()
    def represent(self, prompt: Tensor, rows: TokenRows) -> NDArray[np.float32]:
        """``states`` for any number of rows, in their order."""
        extra_tokens = self._scorer(self.check(prompt, rows))[1]
        return self.map_rows(lambda chunk: self.states(prompt, chunk), rows, extra_tokens, "reading states")

    def task_direction(self) -> Tensor:
        """The paper's W_task: one label word's row of the head minus the other's, [width]."""
        head = self.model.get_output_embeddings().weight
        return (head[self.label_ids[1]] - head[self.label_ids[0]]).float()

    @torch.no_grad()
    def require_causal(self) -> None:
        """Refuse a model whose tokens see later ones: its scores would depend on their batch mates."""
        prompt = self.token_prompt([self.label_ids[0]])
        first, second = (self.margins(prompt, [[1], [1, 1, 1]]), self.margins(prompt, [[1]]))
        if not torch.allclose(first[:1], second, rtol=1e-4, atol=1e-3):
            raise ModelError(
                f"This {self.model.config.model_type} model is not causal: a token's output depends on later tokens. "
                "HyPA needs a decoder, such as openai-community/gpt2."
            )

    def token_prompt(self, ids: Sequence[int]) -> Tensor:
        """The prompt that equals writing these tokens before the text."""
        return self.embed(self.runtime.put(list(ids))).detach().float()


def _position_limit(config: Any) -> int | None:
    """The longest sequence allowed. Some rotary schemes change with the batch's longest row past a threshold."""
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":
        return rope.get("original_max_position_embeddings") or config.original_max_position_embeddings
    return getattr(config, "max_position_embeddings", None) or getattr(config, "max_seq_len", None)
