"""Vocabularies that are learnt here, against those that the Rust library learns."""

import pytest

# Rust numbers the continuing letters at random, and breaks ties by those numbers. This has no ties.
UNTIED = {
    "hu": 1,
    "hug": 2,
    "hugs": 4,
    "pu": 8,
    "pun": 16,
    "pug": 32,
    "bun": 64,
    "un": 128,
    "gun": 256,
    "gu": 512,
}


@pytest.mark.parametrize(
    ("model", "trainer", "splitter"),
    [
        (
            "BPE(unk_token='[UNK]')",
            "BpeTrainer(vocab_size=400, special_tokens=['[UNK]', '<s>'])",
            "Whitespace()",
        ),
        (
            "BPE()",
            "BpeTrainer(min_frequency=3, initial_alphabet=pre_tokenizers.ByteLevel.alphabet())",
            "ByteLevel()",
        ),
        ("BPE()", "BpeTrainer(max_token_length=4)", "Metaspace()"),
        ("WordLevel(unk_token='?')", "WordLevelTrainer(vocab_size=99, special_tokens=['?'])", "Whitespace()"),
    ],
)
def test_training_gives_the_same_tokenizer(agree, model, trainer, splitter):
    agree(
        f"""
        tokenizer = Tokenizer(models.{model})
        tokenizer.pre_tokenizer = pre_tokenizers.{splitter}
        tokenizer.train_from_iterator(iter([texts(100), *texts(100, seed=1)]), trainers.{trainer})
        tokenizer.to_str(), [encoding.ids for encoding in tokenizer.encode_batch(texts(20, seed=2))]
        """
    )


def test_an_assembled_bpe_is_trained_from_a_file_saved_and_loaded(agree):
    agree(
        """
        from tokenizers import ByteLevelBPETokenizer
        with open("corpus.txt", "w", encoding="utf-8", newline="") as file:
            file.write("\\n".join(texts(100)))
        tokenizer = ByteLevelBPETokenizer(lowercase=True, unicode_normalizer="nfc")
        tokenizer.train("corpus.txt", vocab_size=350, special_tokens=["<s>", "</s>"])
        loaded = ByteLevelBPETokenizer(*tokenizer.save_model(".", "own"))
        loaded.post_processor = processors.BertProcessing(("</s>", 1), ("<s>", 0))
        loaded.enable_truncation(max_length=8)
        tokenizer.to_str(), loaded.to_str(), described(loaded.encode("hello 안녕 the world"))
        """
    )


def test_an_assembled_wordpiece_learns_the_same_tokens(agree):
    found = agree(
        """
        from tokenizers import BertWordPieceTokenizer
        tokenizer = BertWordPieceTokenizer()
        tokenizer.train_from_iterator([word for word in counts for _ in range(counts[word])], 21, limit_alphabet=6)
        loaded = BertWordPieceTokenizer(*tokenizer.save_model("."))
        sorted(tokenizer.get_vocab()), loaded.encode("Guns pug", "[MASK] hun").tokens
        """,
        counts=UNTIED,
    )
    assert "gun" in found[0]
