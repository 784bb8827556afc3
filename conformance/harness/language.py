"""Drives language models in LiteRT, and bundles them for LiteRT-LM and runs them there."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from harness import litert

# A token for each printable character, in their order. Byte-level tokenizers spell a space and a line's end so.
VOCABULARY = ["Ġ", *map(chr, range(33, 127)), "Ċ"]


def logits(model: bytes, embedder: bytes | None, tokens: litert.Array, kernels: litert.Kernels) -> litert.Array:
    """Prefills the start of a text, and returns the logits of each later token."""
    interpreter = litert.load(model, kernels)
    embed = embedder and litert.load(embedder, kernels).get_signature_runner()
    (prefill,) = (key for key in interpreter.get_signature_list() if key.startswith("prefill"))
    state: litert.Arrays = {}
    rows, start = [], 0
    while start < len(tokens):
        runner = interpreter.get_signature_runner("decode" if start else prefill)
        ports = runner.get_input_details()
        inputs = {name: state.get(name, np.zeros(port["shape"], port["dtype"])) for name, port in ports.items()}
        positions = inputs["input_pos"] = np.arange(start, start + len(inputs["input_pos"]), dtype=np.int32)
        if embed:
            each = [embed(token_ids=tokens[None, at : at + 1])["embeddings"] for at in positions]
            inputs["embeddings"] = np.concatenate(each, axis=1)
        else:
            inputs["tokens"] = tokens[None, positions]
        if "mask" in inputs:
            allowed = (np.arange(inputs["mask"].shape[-1]) <= positions[:, None])[None, None]
            inputs["mask"] = allowed if inputs["mask"].dtype == bool else np.float32(-1e30) * ~allowed
        state, start = runner(**inputs), positions[-1] + 1
        if "logits" in state:
            rows.append(state.pop("logits")[0, 0])
    return np.stack(rows)


def bundle(path: Path, models: dict[str, Path], caches: dict[str, int], context: int) -> None:
    """Packs models, by their type, with a tokenizer. `caches` holds the axis of positions of each."""
    from litert_lm_builder import litertlm_builder as api

    level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    model = {"type": "BPE", "vocab": {piece: i for i, piece in enumerate(VOCABULARY)}, "merges": []}
    buffers = ""
    for name, axis in caches.items():
        roles = " ".join(f'{s}_{side}_name: "{name}"' for s in ("prefill", "decode") for side in ("input", "output"))
        kind = "KEY" if "_k_" in name else "VALUE"
        sizes = f"sequence_axis: {axis} maximum_sequence_length: {context}"
        buffers += f"state_buffers {{ {roles} type: TYPE_GLOBAL_{kind}_CACHE {sizes} }}"
    texts = {
        "tokenizer.json": json.dumps({"version": "1.0", "pre_tokenizer": level, "decoder": level, "model": model}),
        "executor.pbtext": f"llm_executor_metadata {{ {buffers} }}",
        "llm.pbtext": "start_token { token_ids { ids: 95 } } stop_tokens { token_ids { ids: 94 } } "
        f"max_num_tokens: {context} llm_model_type {{ generic_model {{}} }}",
    }
    for name, text in texts.items():
        path.with_name(name).write_text(text, encoding="utf-8")
    builder = api.LitertLmFileBuilder()
    builder.add_llm_metadata(str(path.with_name("llm.pbtext")))
    builder.add_executor_metadata(str(path.with_name("executor.pbtext")))
    for kind, file in models.items():
        builder.add_tflite_model(str(file), api.TfLiteModelType[kind.upper()])
    builder.add_hf_tokenizer(str(path.with_name("tokenizer.json")))
    with path.open("wb") as out:
        builder.build(out)


def sections(path: Path) -> list[bytes]:
    """Reads a bundle with its makers' schema."""
    from litert_lm_builder import litertlm_header_schema_py_generated as schema

    data = path.read_bytes()
    listed: Any = schema.LiteRTLMMetaData.GetRootAs(data, 32).SectionMetadata()
    objects = [listed.Objects(i) for i in range(listed.ObjectsLength())]
    return [data[section.BeginOffset() : section.EndOffset()] for section in objects]


def answer(path: Path, prompt: str, count: int) -> str:
    import litert_lm

    with (
        litert_lm.Engine(str(path), cache_dir=":nocache") as engine,
        engine.create_session(apply_prompt_template=False, max_output_tokens=count) as session,
    ):
        session.run_prefill([prompt])
        return str(session.run_decode().texts[0])
