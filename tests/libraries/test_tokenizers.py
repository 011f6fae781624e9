"""transformers' tokenizers, which it builds from the parts of ours. `tests/text` has the parts themselves."""

import zlib
from pathlib import Path

import pytest
import transformers
from huggingface_hub import hf_hub_download

SETTING_OUT = """
import pathlib, tempfile, transformers, zlib
folder = pathlib.Path(tempfile.mkdtemp())
for name, packed in files.items():
    (folder / name).write_bytes(zlib.decompress(packed))
tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
texts = ["Héllo,  wörld! 안녕하세요 👩‍👩‍👧", "", "One more\\n\\ttext: ﬁne ① 🇰🇷"]
"""
BERT, CHAT, T5 = "google-bert/bert-base-uncased", "HuggingFaceTB/SmolLM2-135M-Instruct", "google-t5/t5-small"


def files_of(model):
    names = ("config.json", "tokenizer.json", "tokenizer_config.json")
    return {name: zlib.compress(Path(hf_hub_download(model, name)).read_bytes(), 1) for name in names}


@pytest.mark.parametrize("model", [BERT, T5])
def test_batches_windows_and_words(agree, model):
    agree(
        SETTING_OUT
        + """
padded = tokenizer(texts, padding=True, truncation=True, max_length=12, return_tensors="pt")
windows = tokenizer(
    ["Who?", "What is it?"], [texts[0] * 2, texts[2]], truncation="only_second", max_length=16, stride=2,
    padding="max_length", return_overflowing_tokens=True, return_offsets_mapping=True,
)
words = tokenizer(texts[0].split(), is_split_into_words=True)
(
    dict(padded), tokenizer.batch_decode(padded.input_ids, skip_special_tokens=True),
    dict(windows), windows.sequence_ids(1), windows.char_to_token(0, 2, sequence_index=1),
    words.tokens(), words.word_ids(), tuple(words.word_to_chars(1)),
)
""",
        files=files_of(model),
    )


def test_a_chat_is_templated_streamed_and_saved_for_the_desktop(agree, kernel, tmp_path):
    files = files_of(CHAT)
    source = """
tokenizer.add_special_tokens({"pad_token": "<pad>"})
chat = [{"role": "user", "content": texts[0]}]
ids = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt").input_ids[0]
streamer, pieces = transformers.TextStreamer(tokenizer, skip_special_tokens=True), []
streamer.on_finalized_text = lambda text, stream_end=False: pieces.append(text)
for id in ids:
    streamer.put(id[None])
streamer.end()
"""
    ids, pieces, size = agree(SETTING_OUT + source + "ids, pieces, len(tokenizer)", files=files)
    assert "안녕하세요" in "".join(pieces)
    saving = "{pathlib.Path(file).name: pathlib.Path(file).read_bytes() for file in tokenizer.save_pretrained(folder)}"
    for name, content in kernel.run(SETTING_OUT + source + saving, files=files).items():
        (tmp_path / name).write_bytes(content)
    loaded = transformers.AutoTokenizer.from_pretrained(tmp_path)
    chat = [{"role": "user", "content": "Héllo,  wörld! 안녕하세요 👩‍👩‍👧"}]
    assert loaded.apply_chat_template(chat, add_generation_prompt=True).input_ids == ids.tolist()
    assert (len(loaded), loaded.pad_token_id) == (size, size - 1)


def test_a_new_vocabulary_is_trained_like_an_old_one(agree):
    agree(
        """
        import this, transformers
        corpus = [[line] for line in "".join(this.d.get(letter, letter) for letter in this.s).splitlines()]
        trained = transformers.GPT2Tokenizer().train_new_from_iterator(corpus, 330)
        sorted(trained.get_vocab().items()), trained.tokenize("Simple is better than 안녕")
        """
    )
