"""Truncation and padding."""

from dataclasses import asdict, dataclass

from ._components import Config, camel_case, chosen, from_camel_case
from ._encoding import DIRECTIONS, Encoding, unsigned


@dataclass
class Truncation:
    max_length: int
    stride: int = 0
    strategy: str = "longest_first"
    direction: str = "right"

    def __post_init__(self) -> None:
        self.max_length, self.stride = unsigned(self.max_length), unsigned(self.stride)
        chosen("strategy", self.strategy, ("longest_first", "only_first", "only_second"))
        chosen("direction", self.direction, DIRECTIONS)

    def config(self) -> Config:
        direction, strategy = camel_case(self.direction), camel_case(self.strategy)
        return {
            "direction": direction,
            "max_length": self.max_length,
            "strategy": strategy,
            "stride": self.stride,
        }

    @classmethod
    def load(cls, config: Config) -> "Truncation":
        names = map(from_camel_case, (config["strategy"], config.get("direction", "Right")))
        return cls(config["max_length"], config["stride"], *names)

    def apply(self, sequences: list[Encoding], special_tokens: int) -> None:
        room, lengths = self.max_length - special_tokens, list(map(len, sequences))
        # The Rust library cuts nothing where even the special tokens do not fit.
        if 0 <= room < sum(lengths):
            for sequence, length in zip(sequences, self._shares(lengths, room), strict=True):
                sequence.truncate(length, self.stride, self.direction)

    def _shares(self, lengths: list[int], room: int) -> list[int]:
        if room == 0 or (self.strategy == "longest_first" and len(lengths) == 1):
            return [room] * len(lengths)
        if self.strategy == "longest_first":
            shorter = min(*lengths, room // 2)
            return [room - shorter, shorter] if lengths[0] > lengths[1] else [shorter, room - shorter]
        cut = int(self.strategy == "only_second")
        if cut == len(lengths):
            raise Exception("Truncation error: Second sequence not provided")
        lengths[cut] -= sum(lengths) - room
        if lengths[cut] <= 0:
            raise Exception(
                "Truncation error: Sequence to truncate too short to respect the provided max_length"
            )
        return lengths


@dataclass
class Padding:
    length: int | None = None
    pad_to_multiple_of: int | None = None
    pad_id: int = 0
    pad_token: str = "[PAD]"
    pad_type_id: int = 0
    direction: str = "right"

    def __post_init__(self) -> None:
        self.pad_id, self.pad_type_id = unsigned(self.pad_id), unsigned(self.pad_type_id)
        chosen("direction", self.direction, DIRECTIONS)

    def config(self) -> Config:
        options = asdict(self)
        return {
            "strategy": "BatchLongest" if self.length is None else {"Fixed": self.length},
            "direction": camel_case(self.direction),
            **{name: options[name] for name in ("pad_to_multiple_of", "pad_id", "pad_type_id", "pad_token")},
        }

    @classmethod
    def load(cls, config: Config) -> "Padding":
        options = {**config, "direction": from_camel_case(config["direction"])}
        strategy = options.pop("strategy")
        return cls(None if strategy == "BatchLongest" else strategy["Fixed"], **options)

    def apply(self, encodings: list[Encoding]) -> None:
        length = max(map(len, encodings), default=0) if self.length is None else self.length
        length += -length % (self.pad_to_multiple_of or 1)
        for encoding in encodings:
            encoding.pad(length, self.direction, self.pad_id, self.pad_type_id, self.pad_token)
