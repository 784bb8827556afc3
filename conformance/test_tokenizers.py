"""Text must become the ids and masks that the libraries tokenizers and sentencepiece give."""

import json
import random

import numpy as np
import pytest

from harness.environments import TEXT
from harness.tokenizing import train_json, train_sentencepiece

LENGTH = 96
PARTS = [
    *[
        "the",
        "quick",
        "Fox",
        "Foxes",
        "lazy dog",
        "I'M",
        "it's",
        "we'll",
        "'\u017f",
        "1234567",
        "3.14",
        "½²٣",
        "a" * 11,
    ],
    *[" ", " ", " ", " ", "  ", "     ", "\n", "\r\n", "\n\n", "\t", "\xa0", "\u3000", "\x85", "\u2028", "▁", "\u200b"],
    *["café", "cafe\u0301", "\u0323", "İstanbul", "ΟΔΟΣ", "Straße", "ǅ", "ﬁ", "\uff21", "\u212b", "привет", "हिन्दी"],
    *["中文", "日本語の", "한국어", "\u1112\u1161\u11ab", "👩\u200d👧", "\x00", "\x7f", "\ufeff", "\ufffd", "\ue000"],
    *["<s>", "</s>", "<unk>", "<mask>", "<end>", "<0x41>", "<b>", "...", "?!", "$", "—", "«", "##", "_"],
]
UNSEEN = ["🫠", "ქართული", "zzz", "e" + "\u0301\u0323" * 20, "b" * 101]
STYLES = "gpt2 roberta smollm2 llama3 qwen inverted llama2 mistral gemma metaspace bert-uncased bert-cased"
RAW = {"normalization_rule_name": "identity", "remove_extra_whitespaces": False, "byte_fallback": True}
SENTENCEPIECE = {
    "llama2": RAW | {"split_digits": True, "allow_whitespace_only_pieces": True},
    "gemma": RAW
    | {
        "add_dummy_prefix": False,
        "user_defined_symbols": ["<b>", "\n", "\n\n", "▁▁"],
        "pad_id": 3,
        "bos_piece": "<bos>",
    },
    "default": {"user_defined_symbols": ["<mask>", "ﬁ"]},
    "folded": {"normalization_rule_name": "nmt_nfkc_cf", "split_by_whitespace": False},
    "suffix": {"treat_whitespace_as_suffix": True},
}


def mixtures(parts, count):
    draw = random.Random(count)
    texts = ("".join(draw.choices(parts, k=draw.randint(1, 16))) for _ in range(count))
    return [text for text in texts if text.strip()]


CORPUS, TEXTS = mixtures(PARTS, 500), mixtures(PARTS + UNSEEN, 600)


@pytest.fixture
def run(qtool, tmp_path):
    """Runs a model that returns its inputs."""
    source, model, texts = tmp_path / "m.qir", tmp_path / "m.tflite", tmp_path / "texts.jsonl"
    source.write_text(f"func main(ids: int32[1,{LENGTH}], mask: int32[1,{LENGTH}]) {{ return ids, mask }}")
    qtool("opt", source, "-o", model)
    texts.write_text("\n".join(map(json.dumps, TEXTS)))

    def call(tokenizer, status=0):
        (tmp_path / "tokenizer.model").write_bytes(tokenizer)
        return qtool("run", model, "--data", texts, "--tokenizer", tmp_path, "-o", tmp_path / "out.npz", status=status)

    return call


@pytest.mark.parametrize(
    ("train", "style"),
    [pytest.param(train_json, style, id=style) for style in STYLES.split()]
    + [pytest.param(train_sentencepiece, options, id=f"sp-{name}") for name, options in SENTENCEPIECE.items()],
)
def test_ids_and_masks(run, tmp_path, train, style):
    tokenizer, ids, masks = TEXT.call(train, style, CORPUS, TEXTS, LENGTH)
    run(tokenizer)
    with np.load(tmp_path / "out.npz") as outputs:
        for text, got, want in zip(TEXTS, outputs["ids"].reshape(-1, LENGTH).tolist(), ids, strict=True):
            assert got == want, ascii(text)
        assert outputs["mask"].reshape(-1, LENGTH).tolist() == masks


def test_unigram_is_refused(run):
    tokenizer, _, _ = TEXT.call(train_sentencepiece, {"model_type": "unigram"}, CORPUS, [], LENGTH)
    message = run(tokenizer, status=1).stderr
    assert "Unigram" in message
    assert "token ids" in message
