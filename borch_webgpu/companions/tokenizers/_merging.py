"""Byte-pair training: the commonest pair of neighbouring tokens becomes a token, again and again."""

import heapq
import itertools
import math
from collections import defaultdict

Pair = tuple[int, int]


class _Pairs:
    """How often each pair occurs, and in which words. Of equally common pairs, the older tokens' comes first."""

    def __init__(self, weights: list[int]) -> None:
        self._weights = weights
        self._counts: dict[Pair, int] = defaultdict(int)
        self._fresh: dict[Pair, set[int]] = defaultdict(set)
        self._queue: list[tuple[int, Pair, set[int]]] = []

    def add(self, pair: Pair, word: int) -> None:
        self._counts[pair] += self._weights[word]
        self._fresh[pair].add(word)

    def remove(self, pair: Pair, word: int) -> None:
        self._counts[pair] -= self._weights[word]

    def pop(self, least: int) -> tuple[Pair, set[int]] | None:
        for pair, words in self._fresh.items():
            if self._counts[pair] > 0:
                heapq.heappush(self._queue, (-self._counts[pair], pair, words))
        self._fresh.clear()
        while self._queue:
            queued, pair, words = heapq.heappop(self._queue)
            if -queued == (count := self._counts[pair]):
                return (pair, words) if count >= max(least, 1) else None
            heapq.heappush(self._queue, (-count, pair, words))
        return None


def learn_merges(
    words: list[list[int]],
    weights: list[int],
    ids: dict[str, int],
    prefix: str,
    vocab_size: int,
    min_frequency: int,
    max_token_length: int | None,
) -> list[tuple[str, str]]:
    """Adds the new tokens to `ids`, and merges `words` in place."""
    pairs, tokens, lengths, merges = _Pairs(weights), list(ids), [1] * len(ids), []
    limit = math.inf if max_token_length is None else max_token_length
    for index, word in enumerate(words):
        for pair in itertools.pairwise(word):
            pairs.add(pair, index)
    while len(ids) < vocab_size and (best := pairs.pop(min_frequency)):
        (left, right), holders = best
        merges.append((tokens[left], tokens[right]))
        token = tokens[left] + tokens[right].removeprefix(prefix)
        if (merged := ids.setdefault(token, len(ids))) == len(tokens):
            tokens.append(token)
            lengths.append(0)
        lengths[merged] = lengths[left] + lengths[right]
        for index in holders:
            word, at = words[index], 0
            while at < len(word) - 1:
                if word[at] == left and word[at + 1] == right:
                    word[at : at + 2] = [merged]
                    if at > 0:
                        pairs.remove((word[at - 1], left), index)
                        if lengths[word[at - 1]] + lengths[merged] < limit:
                            pairs.add((word[at - 1], merged), index)
                    if at < len(word) - 1:
                        pairs.remove((right, word[at + 1]), index)
                        if lengths[merged] + lengths[word[at + 1]] < limit:
                            pairs.add((merged, word[at + 1]), index)
                at += 1
    # A pair that came back keeps its later place.
    return list(dict.fromkeys(reversed(merges)))[::-1]
