"""Source that makes tiny models of transformers. A seed gives them the same weights here and on the desktop."""

MODELS = """
import pathlib, tokenizers, transformers
transformers.logging.set_verbosity_error()
torch.manual_seed(0)
ids, mask = torch.randint(3, 40, (2, 8)), torch.tensor([[1] * 8, [1] * 5 + [0] * 3])
SIZES = dict(hidden_size=16, num_hidden_layers=2, num_attention_heads=2, intermediate_size=32, initializer_range=0.3)
TEXT = dict(SIZES, vocab_size=40, max_position_embeddings=32, pad_token_id=0, bos_token_id=None, eos_token_id=None)

def gpt2():
    return transformers.GPT2LMHeadModel(transformers.GPT2Config(**TEXT))
def bert():
    return transformers.BertForSequenceClassification(transformers.BertConfig(**TEXT))
def llama():
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(**TEXT, num_key_value_heads=1))

def tokenizer():
    words = tokenizers.Tokenizer(tokenizers.models.WordPiece({f"w{n}": n for n in range(40)}, unk_token="w1"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="w0")
def files_in(folder):
    return {path.name: path.read_bytes() for path in pathlib.Path(folder).iterdir()}
"""
