"""Real tokenizers, against the Rust library."""

import pickle

import pytest
from harness.tab import RemoteError
from tokenizers import Tokenizer

BERT = "google-bert/bert-base-uncased"


def test_a_real_tokenizer_encodes_and_decodes_as_rust_does(agree, model):
    found = agree(
        """
        tokenizer = Tokenizer.from_pretrained(model)
        some = texts(120)
        plain = tokenizer.encode_batch(some + list(zip(some[4:20], some[20:])))
        words = tokenizer.encode_batch([text.split(" ") for text in some[4:30]], is_pretokenized=True)
        ids = [encoding.ids for encoding in plain]
        tokenizer.enable_truncation(24, stride=3)
        tokenizer.enable_padding(direction="left", pad_to_multiple_of=16)
        cut = tokenizer.encode_batch([(text[:9], text * 2) for text in some[4:20]])

        def streamed(ids, known):
            stream = decoders.DecodeStream(ids[:known], skip_special_tokens=known == 1)
            return [outcome(stream.step, tokenizer, id) for id in ids[known:]]

        {
            "encodings": [described(encoding) for encoding in plain + words + cut],
            "decoded": (tokenizer.decode_batch(ids), tokenizer.decode_batch(ids, skip_special_tokens=False)),
            "streamed": [streamed(one, index % 3) for index, one in enumerate(ids[4:40])],
            "sizes": (tokenizer.get_vocab_size(), tokenizer.get_vocab_size(False), tokenizer.num_special_tokens_to_add(True)),
            "added": repr(tokenizer.get_added_tokens_decoder()),
            "word": [token.as_tuple() for token in tokenizer.model.tokenize("unbelievablé")],
        }
        """,
        model=model,
    )
    assert any(encoding["overflowing"] for encoding in found["encodings"])


@pytest.mark.parametrize("model", ["openai-community/gpt2", BERT])
def test_a_saved_file_is_the_one_that_rust_writes(agree, model):
    agree(
        """
        import hashlib, pathlib
        tokenizer = Tokenizer.from_pretrained(model)
        tokenizer.add_tokens(["안녕", AddedToken("x y", lstrip=True)])
        tokenizer.enable_truncation(9, strategy="only_second", direction="left")
        tokenizer.enable_padding(length=12, pad_token="_")
        tokenizer.save("saved.json")
        again = Tokenizer.from_file("saved.json")
        files = ["saved.json", *tokenizer.model.save(".", "model")]
        [hashlib.sha256(pathlib.Path(file).read_bytes()).hexdigest() for file in files], again.truncation, again.padding
        """,
        model=model,
    )


def test_each_library_opens_the_others_pickles(here):
    theirs = Tokenizer.from_pretrained(BERT)
    encoding = theirs.encode("Héllo there", "again")
    returned = here(
        """
        tokenizer, encoding, token = pickle.loads(given)
        pickle.dumps((tokenizer, tokenizer.encode("Héllo there", "again"), encoding, AddedToken("a", lstrip=True)))
        """,
        given=pickle.dumps((theirs, encoding, theirs.get_added_tokens_decoder()[0])),
    )
    tokenizer, made_there, passed_through, token = pickle.loads(returned)
    assert tokenizer.to_str() == theirs.to_str()
    for one in (made_there, passed_through):
        assert (one.ids, one.offsets, one.sequence_ids) == (
            encoding.ids,
            encoding.offsets,
            encoding.sequence_ids,
        )
    assert token.lstrip


def test_a_change_reaches_those_that_share_a_part_and_no_copy(agree):
    found = agree(
        """
        tokenizer = Tokenizer.from_pretrained(model)
        before = tokenizer.encode("Hello [MASK]").tokens
        twin, sharing = copy.deepcopy(tokenizer), Tokenizer(tokenizer.model)
        sharing.normalizer = tokenizer.normalizer
        sharing.encode("Hello")
        tokenizer.normalizer.lowercase = False
        tokenizer.model.unk_token = "[unused0]"
        twin.add_tokens(["hello [mask]"])
        before, [one.encode("Hello [MASK]").tokens for one in (tokenizer, twin, sharing)], tokenizer.get_vocab_size()
        """,
        model=BERT,
    )
    assert found[1][0][1] == "[unused0]"


def test_ties_between_splits_fall_as_in_rust_even_in_a_copy(agree):
    agree(
        """
        import numpy
        read = Tokenizer.from_pretrained("google-t5/t5-small")
        built = copy.copy(read)
        built.model = models.Unigram([(token, float(numpy.float32(score))) for token, score in json.loads(read.to_str())["model"]["vocab"]], 2)
        runs = [start + mark * count + "b" for mark in "-*.0" for count in range(2, 25) for start in ("", "the")]
        [[encoding.ids for encoding in one.encode_batch(runs)] for one in (read, built, copy.deepcopy(built))]
        """
    )


def test_a_loaders_workers_tokenize(agree):
    agree(
        """
        tokenizer = tiny()
        tokenizer.encode("a")
        collate = lambda some: [one.ids for one in tokenizer.encode_batch(some)]
        list(torch.utils.data.DataLoader(["ab", "cd", "e!", "a"], batch_size=2, num_workers=2, collate_fn=collate))
        """
    )


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"model": {"type": "Other"}}', '{"version": "2.0"}'])
def test_what_is_no_tokenizer_is_refused(here, text):
    with pytest.raises(RemoteError, match="ValueError: This is not a tokenizer's JSON"):
        here("Tokenizer.from_str(text)", text=text)


def test_a_vocabularys_ids_are_whole_numbers(agree):
    found = agree(
        """
        import numpy

        def read(id):
            try:
                tokenizer = Tokenizer(models.WordLevel({"one": id}, "one"))
            except TypeError:
                return "refused"
            return tokenizer.decode(tokenizer.encode("one").ids)

        [read(id) for id in (numpy.int64(7), "7", 7.0)]
        """
    )
    assert found == ["one", "refused", "refused"]
