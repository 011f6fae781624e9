"""tiktoken, against the desktop's. That one is given the Hub's files, since it would fetch its own elsewhere."""

import base64
import hashlib

import pytest
import tiktoken
from harness.tab import RemoteError
from huggingface_hub import hf_hub_download
from tiktoken.load import data_gym_to_mergeable_bpe_ranks
from tiktoken_ext import openai_public

CL100K_WORDS = r"""'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s"""


@pytest.fixture(scope="module", autouse=True)
def desktop_gpt2():
    files = [hf_hub_download("openai-community/gpt2", name) for name in ("merges.txt", "vocab.json")]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TIKTOKEN_CACHE_DIR", "")
        ranks = data_gym_to_mergeable_bpe_ranks(*files)
        special = {"<|endoftext|>": 50256}
        gpt2 = tiktoken.Encoding(
            "gpt2", pat_str=openai_public.r50k_pat_str, mergeable_ranks=ranks, special_tokens=special
        )
        patch.setitem(tiktoken.registry.ENCODINGS, "gpt2", gpt2)
        yield


def test_gpt2_encodes_and_decodes(agree):
    agree(
        """
        import tiktoken
        gpt2 = pickle.loads(pickle.dumps(tiktoken.encoding_for_model("gpt2")))
        some = texts(200) + ["half \\ud83d of a pair"]
        ids = gpt2.encode_batch(some, allowed_special="all")
        {
            "ids": (ids, gpt2.encode_ordinary_batch(some), gpt2.encode(some[2], disallowed_special=())),
            "array": repr(gpt2.encode_to_numpy("a<|endoftext|>", allowed_special={"<|endoftext|>"})),
            "text": (gpt2.decode_batch([one[1:] for one in ids]), gpt2.decode(torch.tensor(ids[2]).tolist(), "ignore")),
            "bytes": (gpt2.decode_bytes_batch(ids), gpt2.decode_tokens_bytes(ids[3]), gpt2.token_byte_values()[::99]),
            "offsets": gpt2.decode_with_offsets(ids[2]),
            "single": (gpt2.encode_single_token("<|endoftext|>"), gpt2.encode_single_token(b" the"), gpt2.decode_single_token_bytes(255)),
            "facts": (repr(gpt2), gpt2.n_vocab, gpt2.eot_token, gpt2.max_token_value, gpt2.special_tokens_set, gpt2.is_special_token(50256)),
        }
        """
    )


@pytest.mark.parametrize(
    "call",
    [
        "gpt2.encode('a<|endoftext|>')",
        "gpt2.encode('a b', disallowed_special={' b'})",
        "gpt2.encode(None)",
        "gpt2.decode([50257])",
        "gpt2.decode([-1])",
        "gpt2.decode([[1]])",
        "gpt2.encode_single_token('two words')",
        "tiktoken.get_encoding('gpt3')",
        "tiktoken.encoding_for_model('llama')",
    ],
)
def test_bad_input_raises_what_the_desktop_raises(agree, call):
    source = "import tiktoken; gpt2 = tiktoken.get_encoding('gpt2'); outcome(eval, call, globals())[0]"
    assert agree(source, call=call).endswith("Error")


def test_an_encoding_of_ones_own_is_read_from_a_file(agree):
    agree(
        """
        import base64, tiktoken, tiktoken.load
        ranks = list(tiktoken.get_encoding("gpt2")._mergeable_ranks.items())[:5000]
        with open("own.tiktoken", "wb") as file:
            file.writelines(b"%s %d\\n" % (base64.b64encode(token), rank) for token, rank in ranks)
        ranks = tiktoken.load.load_tiktoken_bpe("own.tiktoken")
        own = tiktoken.Encoding("own", pat_str=words, mergeable_ranks=ranks, special_tokens={"<s>": 5000, "</s>": 5002})
        copy.deepcopy(own).encode_batch(texts(200) + ["a \\n\\n  b 1234567 \\n "], allowed_special="all"), own.n_vocab
        """,
        words=CL100K_WORDS,
    )


@pytest.mark.parametrize("name", ["r50k_base", "p50k_base", "p50k_edit"])
def test_the_other_encodings_have_the_published_files_hash(here, monkeypatch, name):
    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda address, expected_hash: expected_hash)
    published = getattr(openai_public, name)()
    source = (
        "import tiktoken; found = tiktoken.get_encoding(name); found._mergeable_ranks, found._special_tokens"
    )
    ranks, special = here(source, name=name)
    file = b"".join(
        b"%s %d\n" % (base64.b64encode(token), ranks[token]) for token in sorted(ranks, key=ranks.get)
    )
    assert (hashlib.sha256(file).hexdigest(), special) == (
        published["mergeable_ranks"],
        published["special_tokens"],
    )


def test_every_model_has_the_desktops_encoding(agree):
    names = [
        *tiktoken.model.MODEL_TO_ENCODING,
        *(f"{start}x" for start in tiktoken.model.MODEL_PREFIX_TO_ENCODING),
    ]
    agree("import tiktoken; list(map(tiktoken.encoding_name_for_model, names))", names=names)


def test_an_encoding_that_is_not_here_says_so(here):
    with pytest.raises(RemoteError, match="NotImplementedError: tiktoken's o200k_base is not available here"):
        here("import tiktoken; tiktoken.encoding_for_model('gpt-4o')")
