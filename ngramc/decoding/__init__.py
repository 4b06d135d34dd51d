"""Speech recognition with a model: CTC beam search, and shallow fusion in transformers' `generate`."""

from ._ctc import Beam, CTCDecoder, CTCStream
from ._logits import LogitsProcessor

__all__ = ["Beam", "CTCDecoder", "CTCStream", "LogitsProcessor"]
