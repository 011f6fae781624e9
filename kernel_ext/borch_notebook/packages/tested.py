"""The libraries that are tested in a tab: at which version, and with which dependencies. `%pip` reads this too."""

VERSIONS = {
    "accelerate": "1.16.0",
    "gymnasium": "1.4.0",
    "huggingface-hub": "2.8.0",
    "lightning": "2.6.6",
    "peft": "0.22.0",
    "pytorch-lightning": "2.6.6",
    "timm": "1.0.32",
    "torchmetrics": "1.9.0",
    "transformers": "5.27.1",
    # What they stand on.
    "farama-notifications": "0.0.6",
    "filelock": "4.7.0",
    "httpcore2": "2.18.4",
    "httpx2": "2.18.4",
    "httpx2-jsfetch": "1.0",
    "truststore": "0.10.5",
    "lightning-utilities": "0.15.3",
}
# Other versions ask for other tokenizers, or for one another's. So a pin in a notebook does not move these.
HELD = ["accelerate", "huggingface-hub", "peft", "transformers"]
# What a package asks for and runs without: native code, servers, and its command line.
LEFT_OUT = {
    "accelerate": ["psutil"],
    "fsspec": ["aiohttp"],
    "huggingface-hub": ["click", "hf-xet"],
    "peft": ["psutil"],
    # Every site has its own tokenizers.
    "transformers": ["kernels", "tokenizers", "typer"],
}
BROUGHT = {
    # It imports this, which httpx2 brings only on a desktop.
    "huggingface-hub": ["httpcore2"],
    # For `Trainer`, and for chat templates. On a desktop, PyTorch brings Jinja.
    "transformers": ["accelerate", "jinja2"],
}
