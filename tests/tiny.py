"""A tiny random BERT, so that tests download nothing."""

import string
from pathlib import Path


def tiny_bert(folder: Path) -> Path:
    """Write a seeded encoder and its tokenizer into `folder`, for use as the `encoder` setting."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = string.ascii_letters + string.digits
    pairs = [a + b for a in string.ascii_lowercase for b in string.ascii_lowercase]
    pieces = [*letters, *pairs]
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation, *pieces]
    words += [f"##{piece}" for piece in pieces]
    vocabulary = {word: index for index, word in enumerate(words)}
    config = BertConfig(
        vocab_size=len(words),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=128,
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        BertModel(config).save_pretrained(folder)
    BertTokenizer(vocab=vocabulary, do_lower_case=False).save_pretrained(folder)
    return folder
