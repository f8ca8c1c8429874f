"""An encoder of the user's own, which wraps or replaces the built-in one."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from treeshift.parser.errors import SettingsError
from treeshift.parser.network.batch import Batch
from treeshift.parser.network.encoders.finetuned import FineTunedEncoder
from treeshift.parser.network.encoders.lexical import LexicalEncoder
from treeshift.parser.network.encoders.pretrained import Pretrained
from treeshift.parser.network.protocols import Groups
from treeshift.parser.network.vocabulary import Vocabulary
from treeshift.parser.plugins.trust import instantiate

BuiltIn = LexicalEncoder | FineTunedEncoder


def built_in_encoder(module: nn.Module) -> BuiltIn | None:
    """Return the built-in encoder of a network, unless the user's has replaced it."""
    return next((each for each in module.modules() if isinstance(each, BuiltIn)), None)


class OwnEncoder(nn.Module):
    """A user's encoder, built as `Class(built_in, vocabulary, **arguments)`, whose output shapes are checked."""

    def __init__(self, node: Mapping[str, Any], built_in: BuiltIn, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.name, self.own = node["_target_"], instantiate(node, built_in, vocabulary)
        if not isinstance(self.own, nn.Module) or not isinstance(getattr(self.own, "width", None), int):
            raise SettingsError(
                f"encoder: {self.name} must be a torch module that sets self.width to its vectors' size."
            )
        self.width: int = self.own.width  # type: ignore[assignment]
        if {each for each in built_in.modules() if isinstance(each, Pretrained)} - set(self.modules()):
            raise SettingsError(
                f"encoder: {self.name} drops the embedding's transformer. Keep built_in, or use embedding=word."
            )

    def optimiser_groups(self) -> Groups:
        """Return the built-in encoder's parameters that have their own learning rates."""
        return built_in.optimiser_groups() if (built_in := built_in_encoder(self)) else {}

    def forward(self, batch: Batch) -> Tensor:
        """Return the tokens' vectors, as [tokens, width]."""
        states, wanted = self.own(batch), (len(batch.sentence), self.width)
        if not isinstance(states, Tensor) or states.shape != wanted:
            got = list(states.shape) if isinstance(states, Tensor) else type(states).__name__
            raise SettingsError(
                f"encoder: {self.name} must return a tensor [tokens, width], here {list(wanted)}; got {got}. Tokens "
                "include each sentence's root, and batch.unpadded() flattens [sentences, longest, width]."
            )
        return states.contiguous()
