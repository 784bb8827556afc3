"""Small tokenizers, trained by the reference libraries. The functions run in the environment TEXT."""

import io
import json
from typing import Any

LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
SIZE = 700
SPECIAL = ["<unk>", "<s>", "</s>", "<pad>"]

# A tokenizer's file, and for each text its ids with the special tokens, padded to a length, and their mask.
Trained = tuple[bytes, list[list[int]], list[list[int]]]


def _steps(style: str) -> tuple[list[Any], list[Any], dict[str, bool]]:
    """Returns the normalizers, the pre-tokenizers and the options of BPE."""
    from tokenizers import Regex
    from tokenizers import normalizers as n
    from tokenizers import pre_tokenizers as p

    spell, words = p.ByteLevel(add_prefix_space=False, use_regex=False), p.ByteLevel(add_prefix_space=False)
    fallback = {"byte_fallback": True, "fuse_unk": True}
    styles: dict[str, tuple[list[Any], list[Any], dict[str, bool]]] = {
        "gpt2": ([], [words], {}),
        "roberta": ([], [p.ByteLevel(add_prefix_space=True)], {}),
        "smollm2": ([], [p.Digits(individual_digits=True), words], {}),
        "llama3": ([], [p.Split(Regex(LLAMA3), "isolated"), spell], {"ignore_merges": True}),
        "qwen": ([n.NFC()], [p.Split(Regex(LLAMA3.replace("{1,3}", "")), "isolated"), spell], {}),
        "inverted": ([n.NFKC()], [p.Split(Regex(LLAMA3), "removed", invert=True), p.Digits(), spell], {}),
        "llama2": ([n.Prepend("▁"), n.Replace(" ", "▁")], [], fallback),
        "mistral": ([], [p.Metaspace(prepend_scheme="first", split=False)], fallback),
        "gemma": ([n.Replace(" ", "▁")], [p.Split(" ", "merged_with_previous")], fallback),
        "metaspace": ([n.NFKD(), n.StripAccents(), n.Lowercase(), n.Replace(Regex(" {2,}"), " ")], [p.Metaspace()], {}),
        "bert-uncased": ([n.BertNormalizer()], [p.BertPreTokenizer()], {}),
        "bert-cased": ([n.BertNormalizer(lowercase=False)], [p.BertPreTokenizer()], {}),
    }
    return styles[style]


def train_json(style: str, corpus: list[str], texts: list[str], length: int) -> Trained:
    import tokenizers as t

    normalizers, splitters, options = _steps(style)
    bert = style.startswith("bert")
    model = t.models.WordPiece(unk_token="<unk>") if bert else t.models.BPE(unk_token="<unk>", **options)
    tokenizer = t.Tokenizer(model)
    tokenizer.normalizer = t.normalizers.Sequence(normalizers)
    tokenizer.pre_tokenizer = t.pre_tokenizers.Sequence(splitters)
    trainer = t.trainers.WordPieceTrainer if bert else t.trainers.BpeTrainer
    tokenizer.train_from_iterator(corpus, trainer(vocab_size=SIZE, special_tokens=SPECIAL, show_progress=False))
    saved = json.loads(tokenizer.to_str())
    if options.get("byte_fallback"):
        vocab = saved["model"]["vocab"]
        vocab |= {f"<0x{byte:02X}>": len(vocab) + byte for byte in range(256)}
    if options.get("ignore_merges"):
        del saved["model"]["merges"][-100:]
    tokenizer = t.Tokenizer.from_str(json.dumps(saved))
    tokenizer.add_special_tokens([t.AddedToken("<mask>", lstrip=True), t.AddedToken("<end>", rstrip=True)])
    tokenizer.add_tokens([t.AddedToken("Fox", single_word=True), t.AddedToken("lazy d")])
    tokenizer.post_processor = (
        t.processors.RobertaProcessing(("</s>", 2), ("<s>", 1))
        if style == "roberta"
        else t.processors.TemplateProcessing(single="<s> $A </s>", special_tokens=[("<s>", 1), ("</s>", 2)])
    )
    file = tokenizer.to_str().encode()
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(length=length, pad_id=SPECIAL.index("<pad>"))
    encodings = [tokenizer.encode(text) for text in texts]
    return file, [e.ids for e in encodings], [e.attention_mask for e in encodings]


def train_sentencepiece(options: dict[str, Any], corpus: list[str], texts: list[str], length: int) -> Trained:
    import sentencepiece

    file = io.BytesIO()
    usual = {"model_type": "bpe", "vocab_size": SIZE, "hard_vocab_limit": False, "num_threads": 1, "minloglevel": 2}
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(corpus), model_writer=file, **usual | options)
    model = sentencepiece.SentencePieceProcessor(model_proto=file.getvalue())
    rows = [model.encode(text, add_bos=True)[:length] for text in texts]
    ids = [row + [max(model.pad_id(), 0)] * (length - len(row)) for row in rows]
    return file.getvalue(), ids, [[int(at < len(row)) for at in range(length)] for row in rows]
