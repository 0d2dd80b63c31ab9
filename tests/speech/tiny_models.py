"""Tiny pretrained models with random weights, in the folders' real formats."""

import json
import string

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

LETTERS = ["<pad>", "<s>", "</s>", "<unk>", "|", *string.ascii_uppercase, "'"]


def save_ctc(folder, kind=transformers.Wav2Vec2ForCTC):
    torch.manual_seed(0)
    config = transformers.Wav2Vec2Config(
        vocab_size=len(LETTERS), hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16,
        conv_dim=(8,) * 7, num_conv_pos_embeddings=4, num_conv_pos_embedding_groups=2,
    )  # fmt: skip
    kind(config).save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps({letter: number for number, letter in enumerate(LETTERS)}))
    transformers.Wav2Vec2CTCTokenizer(folder / "vocab.json").save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    return folder


def save_whisper(folder):
    """Whisper's libraries know its special tokens by their order, and a multilingual model by its empty one."""
    torch.manual_seed(0)
    pieces = sorted(pre_tokenizers.ByteLevel.alphabet())
    pieces += [f"Ġw{number}" for number in range(50256 - len(pieces))] + [""]
    marks = [
        "endoftext",
        "startoftranscript",
        "en",
        "cs",
        "translate",
        "transcribe",
        "startoflm",
        "startofprev",
    ]
    marks = [f"<|{mark}|>" for mark in (*marks, "nospeech", "notimestamps")]
    tokeniser = Tokenizer(models.BPE({piece: number for number, piece in enumerate(pieces)}, []))
    tokeniser.pre_tokenizer, tokeniser.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
    tokeniser.add_special_tokens(marks)
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokeniser).save_pretrained(folder)
    sizes = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in _SIZES.items()}
    model = transformers.WhisperForConditionalGeneration(transformers.WhisperConfig(d_model=8, **sizes))
    model.generation_config = transformers.GenerationConfig(
        suppress_tokens=list(range(2000, 50257)) + list(range(50258, 51865)),
        begin_suppress_tokens=[50257],
        lang_to_id={"<|en|>": 50259, "<|cs|>": 50260},
    )
    model.save_pretrained(folder)
    return folder


_SIZES = {"layers": 1, "attention_heads": 1, "ffn_dim": 8}
