"""What an n-gram model and a neural one have in common."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from .._runtime.types import Corpus, Floats, Sentence, Token
from .._text.subwords.tokenizer import Subwords
from ..results import Continuation, Evaluation, TokenScore, TokenScores


class LanguageModel(Protocol):
    """Each method means what it means in `Model`. Every log is base 10."""

    @property
    def vocab(self) -> Sequence[Token]: ...

    @property
    def tokenizer(self) -> str | Subwords: ...

    @property
    def lowercase(self) -> bool: ...

    def score(self, sentence: Sentence, bos: bool = True, eos: bool = True) -> float: ...

    def score_batch(self, sentences: Iterable[Sentence], bos: bool = True, eos: bool = True) -> Floats: ...

    def token_scores(self, sentence: Sentence, bos: bool = True, eos: bool = True) -> list[TokenScore]: ...

    def token_scores_batch(self, sentences: Iterable[Sentence], bos: bool = True, eos: bool = True) -> TokenScores: ...

    def perplexity(self, sentence: Sentence, bos: bool = True, eos: bool = True) -> float: ...

    def evaluate(self, corpus: Corpus, *, top_k: int | None = None, encoding: str = "utf-8") -> Evaluation: ...

    def distribution(self, context: Sentence = ()) -> Floats: ...

    def predict(
        self, prompt: Sentence, k: int = 10, *, prefix: str = "", bos: bool = True
    ) -> Sequence[tuple[Token, float]]: ...

    def sample(
        self,
        prompt: Sentence = "",
        *,
        max_tokens: int = ...,
        min_tokens: int = 0,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int | None = None,
        bos: bool = True,
    ) -> Continuation: ...


def require_model(model: object, call: str) -> None:
    if not hasattr(model, "vocab"):
        raise TypeError(f"{call} takes a model first, not a {type(model).__name__}; open a file with Model.load")
