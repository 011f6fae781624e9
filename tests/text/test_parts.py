"""Each part of a tokenizer by itself, against the Rust library."""

import pytest
from harness.tab import RemoteError

BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
LLAMA_3 = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
POSSESSIVE = r"\w++e|\s*+\n|.?+a|\p{Han}+"


@pytest.mark.parametrize(
    "part",
    [
        *(
            f"{name}()"
            for name in [
                "NFC",
                "NFD",
                "NFKC",
                "NFKD",
                "Lowercase",
                "StripAccents",
                "Nmt",
                "ByteLevel",
                "Strip",
            ]
        ),
        "Strip(left=False)",
        "Prepend('▁x')",
        "BertNormalizer(False, False, True, False)",
        "Replace('e', '$&é')",
        r"Replace(Regex(r'\d*'), '#')",
        "Sequence([NFKD(), Lowercase(), StripAccents(), Strip()])",
    ],
)
def test_a_normalizer_keeps_offsets(agree, part):
    agree(
        """
        tokenizer = tiny()
        tokenizer.normalizer = eval(part, {**vars(normalizers), "Regex": Regex})
        again = Tokenizer.from_str(tokenizer.to_str())
        [(again.normalizer.normalize_str(text), again.encode(text).offsets) for text in texts(30)], again.to_str(True)
        """,
        part=part,
    )


@pytest.mark.parametrize(
    "part",
    [
        *(
            f"{name}()"
            for name in [
                "BertPreTokenizer",
                "Whitespace",
                "WhitespaceSplit",
                "ByteLevel",
                "Metaspace",
                "Digits",
            ]
        ),
        "ByteLevel(add_prefix_space=False, use_regex=False)",
        "Metaspace(prepend_scheme='never', split=False)",
        "CharDelimiterSplit('-')",
        "FixedLength(3)",
        "Sequence([Digits(True), Metaspace(prepend_scheme='first')])",
        *(f"Punctuation({behavior!r})" for behavior in BEHAVIORS),
        *(f"Split(Regex('[a-e]'), {behavior!r}, invert=True)" for behavior in BEHAVIORS),
        *(f"Split(Regex({pattern!r}), 'isolated')" for pattern in (LLAMA_3, POSSESSIVE)),
    ],
)
def test_a_pre_tokenizer_splits(agree, part):
    agree(
        """
        splitter = pickle.loads(pickle.dumps(eval(part, {**vars(pre_tokenizers), "Regex": Regex})))
        [splitter.pre_tokenize_str(text) for text in texts(30)], splitter.__getstate__()
        """,
        part=part,
    )


@pytest.mark.parametrize(
    "part",
    [
        *(
            f"{name}()"
            for name in ["ByteLevel", "WordPiece", "ByteFallback", "Metaspace", "BPEDecoder", "CTC"]
        ),
        "WordPiece('#', cleanup=False)",
        "Metaspace(prepend_scheme='never')",
        "Replace(Regex('a+'), 'b')",
        "Strip('a', 2, 1)",
        "Sequence([Replace('▁', ' '), ByteFallback(), Fuse(), Strip(left=1)])",
    ],
)
def test_a_decoder_joins(agree, part):
    agree(
        """
        decoder = eval(part, {**vars(decoders), "Regex": Regex})
        tokens = "<0x41>;<0xC3>;<0xA9>;<0xFF>;##ing;a</w>;▁a▁;<pad>;|;Ã;©;Ġa;n't;.;do not;aaaba;안녕".split(";")
        draw = random.Random(0)
        [decoder.decode(draw.choices(tokens, k=draw.randint(1, 6))) for _ in range(200)], decoder.__getstate__()
        """,
        part=part,
    )


@pytest.mark.parametrize(
    "part",
    [
        "None",
        "BertProcessing(('S', 1), ('C', 2))",
        "RobertaProcessing(('S', 1), ('C', 2))",
        "ByteLevel(add_prefix_space=False)",
        "Sequence([ByteLevel(), TemplateProcessing('X $A:2 Y', '$B:3 X:1 $A Y:2', [('X', 5), {'id': 'Y', 'ids': [1, 2], 'tokens': ['a', 'b']}])])",
    ],
)
def test_pairs_are_cut_padded_and_searched(agree, part):
    agree(
        """
        tokenizer, draw = tiny(), random.Random(0)
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.ByteLevel(), pre_tokenizers.FixedLength(1)])
        tokenizer.post_processor = eval(part, vars(processors))

        def trial():
            strategy = draw.choice(["longest_first", "longest_first", "only_first", "only_second"])
            tokenizer.enable_truncation(draw.randint(0, 16), strategy=strategy, direction=draw.choice(["left", "right"]))
            tokenizer.enable_padding(direction=draw.choice(["left", "right"]), length=draw.choice([None, 14]), pad_type_id=7)
            pair = ["".join(draw.choices("ab cé", k=draw.randint(0, 6))) for _ in range(draw.randint(1, 2))]
            encoding = pickle.loads(pickle.dumps(tokenizer.encode(*pair, add_special_tokens=draw.random() < 0.8)))
            of_tokens = [encoding.token_to_sequence, encoding.token_to_chars, encoding.token_to_word]
            of_places = [encoding.word_to_tokens, encoding.word_to_chars, encoding.char_to_token, encoding.char_to_word]
            return (
                described(encoding),
                [find(token) for find in of_tokens for token in range(len(encoding) + 2)],
                [find(place, sequence) for find in of_places for place in range(7) for sequence in (0, 1)],
            )

        [outcome(trial) for _ in range(80)], tokenizer.to_str()
        """,
        part=part,
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"unk_token": "?", "ignore_merges": True},
        {"unk_token": "?", "fuse_unk": True, "byte_fallback": True},
        {"unk_token": "?", "continuing_subword_prefix": "##"},
        {"unk_token": "?", "continuing_subword_prefix": "##", "end_of_word_suffix": "</w>"},
    ],
    ids=str,
)
def test_bpe_treats_affixes_and_unknown_characters_as_rust_does(agree, options):
    agree(
        """
        prefix, suffix = options.get("continuing_subword_prefix", ""), options.get("end_of_word_suffix", "")
        pairs = [*map(tuple, "## aa th in xx".split()), ("th", "e"), ("in", "g"), ("aa", "aa"), ("aa", "a"), ("##", "#")]
        forms = lambda text: [start + text + end for start in ("", prefix) for end in ("", suffix)]
        merges = [(start + a, prefix + b + end) for a, b in pairs for start in ("", prefix) for end in ("", suffix)]
        tokens = ["?", *(f"<0x{byte:02X}>" for byte in range(0xF0)), "hello"]
        tokens += [form for text in [*"#aeghintx안é", *map("".join, pairs)] for form in forms(text)]
        vocabulary = {token: id for id, token in enumerate(dict.fromkeys(tokens))}
        tokenizer = Tokenizer(models.BPE(vocabulary, list(dict.fromkeys(merges)), **options))
        tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
        [described(encoding) for encoding in tokenizer.encode_batch(texts(40) + ["##### #a ###a"])]
        """,
        options=options,
    )


@pytest.mark.parametrize("byte_fallback", [False, True])
def test_unigram_treats_unknown_characters_as_rust_does(agree, byte_fallback):
    agree(
        """
        pieces = ["<unk>", *(f"<0x{byte:02X}>" for byte in range(0xF0)), *"aeht-", "aa", "aaa", "the", "--", "😀a"]
        scored = [(piece, -1 - id % 7 / 3) for id, piece in enumerate(pieces)]
        [described(one) for one in Tokenizer(models.Unigram(scored, 0, byte_fallback)).encode_batch(texts(40))]
        """,
        byte_fallback=byte_fallback,
    )


@pytest.mark.parametrize("splits_special", [False, True])
def test_added_tokens_are_cut_out_first(agree, splits_special):
    agree(
        """
        tokenizer = tiny()
        tokenizer.normalizer = normalizers.BertNormalizer()
        plain = [AddedToken("ing", single_word=True), AddedToken("안녕", lstrip=True, rstrip=True), AddedToken("Å", normalized=False)]
        counts = [
            tokenizer.add_tokens([*plain, "Tokenizers", "a", "", "Tokenizers", "th", "the"]),
            tokenizer.add_special_tokens(["<s>", AddedToken("<mask>", lstrip=True), AddedToken("ñ", normalized=True), "th"]),
        ]
        tokenizer.encode_special_tokens = splits_special
        encodings = tokenizer.encode_batch(texts(60))
        decoded = tokenizer.decode_batch([encoding.ids + [999] for encoding in encodings])
        counts, list(map(described, encodings)), decoded, tokenizer.get_vocab(), list(map(tokenizer.id_to_token, range(20)))
        """,
        splits_special=splits_special,
    )


@pytest.mark.parametrize(
    "call",
    [
        "tiny().encode(None)",
        r"tiny().encode('\ud800')",
        "tiny().encode('a b', is_pretokenized=True)",
        "tiny().encode_batch(['a', None])",
        "tiny().decode([-100])",
        "tiny().decode([0.5])",
        "tiny().add_tokens([1])",
        "tiny().enable_truncation(4, stride=5)",
        "tiny().enable_padding(direction='up')",
        "setattr(tiny(), 'normalizer', decoders.Fuse())",
        "Tokenizer(models.WordPiece({'a': 0})).encode('b')",
        "Tokenizer(models.BPE({'a': 0}, [], unk_token='?')).encode('b')",
        "Tokenizer(models.Unigram([('a', 0.0)])).encode('b')",
        "models.BPE({'a': 0}, [('a', 'b')])",
        "processors.TemplateProcessing('[CLS] $A')",
        "pre_tokenizers.Split(' ', 'sideways')",
        "normalizers.Precompiled(b'no')",
        "Regex('(')",
        "tiny().train_from_iterator(['a'], trainers.BpeTrainer())",
    ],
)
def test_bad_input_raises_what_rust_raises(agree, call):
    assert agree("outcome(eval, call, globals())[0]", call=call).endswith(("Error", "Exception"))


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ("Tokenizer(models.BPE(dropout=0.1)).encode('a')", "at random"),
        ("Tokenizer(models.Unigram([('a', 0.0)], alpha=0.1)).encode('a')", "at random"),
        ("pre_tokenizers.PreTokenizer.custom(object())", "cannot be written in Python"),
        ("pre_tokenizers.UnicodeScripts()", "UnicodeScripts is not available"),
        ("Regex('(?>a+)a')", "not supported"),
        ("Regex('(ab)++a')", "not supported"),
        ("trainers.UnigramTrainer(vocab_size=9)", "Unigram model cannot be trained"),
    ],
)
def test_what_would_differ_is_refused(here, call, reason):
    with pytest.raises(RemoteError, match=reason):
        here(call)
