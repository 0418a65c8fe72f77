"""Random models small enough to build in a test, and the same in every run."""

import math
import re
import shutil
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

import torch
import transformers
from helpers import EXAMPLES
from safetensors.torch import save
from tokenizers import ByteLevelBPETokenizer

from entscore.judge.folder import Manifest, write_manifest, write_weights

SHAPE = {
    "hidden_size": 32,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "intermediate_size": 64,
    "initializer_range": 0.3,
}


def _pieces(folder):
    trained = ByteLevelBPETokenizer()
    trained.train([str(EXAMPLES)], vocab_size=900, min_frequency=2, show_progress=False)
    folder.mkdir(parents=True)
    _, merges = trained.save_model(str(folder))
    with open(merges, encoding="utf-8") as file:
        pairs = [tuple(line.split()) for line in file if not line.startswith("#version")]
    for path in folder.iterdir():
        path.unlink()
    return sorted(trained.get_vocab()), pairs


def _characters_and_words():
    """Counted here, as the WordPiece and Unigram trainers give another vocabulary each time."""
    text = EXAMPLES.read_text(encoding="utf-8")
    words = Counter(re.findall(r"\w{2,}", text)).most_common(330)
    return Counter(re.findall(r"\S", text)), dict(words)


def roberta(folder, kind="RobertaForSequenceClassification", labels=("no", "yes"), seed=0, **shape):
    pieces, merges = _pieces(folder)
    vocab = {p: i for i, p in enumerate(["<s>", "<pad>", "</s>", "<unk>", *pieces[::-1], "<mask>"])}
    transformers.RobertaTokenizer(vocab=vocab, merges=merges).save_pretrained(folder)
    config = transformers.RobertaConfig(
        vocab_size=len(vocab),
        max_position_embeddings=202,
        type_vocab_size=1,
        id2label=dict(enumerate(labels)),
        **{**SHAPE, **shape},
    )
    return _save(kind, config, folder, seed)


def reader(folder, backbone):
    """A judge's folder with a sentence head, under which some endings fit and some do not."""
    shutil.copytree(backbone, folder / "backbone")
    weight = torch.randn(1, SHAPE["hidden_size"], generator=torch.Generator().manual_seed(0))
    head = {"sentence_head.weight": weight, "sentence_head.bias": torch.zeros(1)}
    manifest = Manifest(
        backbone="./backbone",
        revision=None,
        labels=["no", "yes"],
        yes_labels=[1],
        scale=4.0,
        bias=-3.8,
        lora_scale=None,
        weights=write_weights(folder, save(head)),
        training={},
        sentence_calibration=(1.0, 0.0),
    )
    write_manifest(folder, manifest)
    return folder


def gpt2(folder):
    pieces, merges = _pieces(folder)
    vocab = {piece: index for index, piece in enumerate([*pieces, "<|endoftext|>"])}
    transformers.GPT2Tokenizer(vocab=vocab, merges=merges).save_pretrained(folder)
    end = len(pieces)
    config = transformers.GPT2Config(
        vocab_size=len(vocab),
        n_embd=32,
        n_layer=2,
        n_head=2,
        n_positions=256,
        initializer_range=0.6,
        bos_token_id=end,
        eos_token_id=end,
    )
    return _save("GPT2LMHeadModel", config, folder, 0)


def bert(folder, kind="BertModel", **settings):
    characters, words = _characters_and_words()
    cased = [*words, *characters, *(f"##{character}" for character in characters)]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set(map(str.lower, cased)))]
    vocab = {piece: index for index, piece in enumerate(pieces)}
    transformers.BertTokenizer(vocab=vocab, model_max_length=200).save_pretrained(folder)
    shape = {"vocab_size": len(vocab), "max_position_embeddings": 200, **SHAPE, **settings}
    if kind.startswith("Electra"):
        return _save(kind, transformers.ElectraConfig(embedding_size=32, **shape), folder, 0)
    return _save(kind, transformers.BertConfig(**shape), folder, 0)


def deberta(folder, labels=("entailment", "neutral", "contradiction"), **settings):
    """DeBERTa-v3's layout, with so few position buckets that a story reaches the shared ones."""
    vocab = _unigrams("[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]")
    transformers.DebertaV2Tokenizer(vocab=vocab, model_max_length=200).save_pretrained(folder)
    layout = {
        "relative_attention": True,
        "share_att_key": True,
        "pos_att_type": ["p2c", "c2p"],
        "position_biased_input": False,
        "position_buckets": 32,
        "max_position_embeddings": 200,
        "norm_rel_ebd": "layer_norm",
        "pooler_hidden_size": 32,
    }
    config = transformers.DebertaV2Config(
        vocab_size=len(vocab), id2label=dict(enumerate(labels)), **{**SHAPE, **layout, **settings}
    )
    return _save("DebertaV2ForSequenceClassification", config, folder, 0)


def bart(folder, tokenizer_folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer_folder)
    shape = {"layers": 2, "attention_heads": 2, "ffn_dim": 32}
    sides = {
        f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in shape.items()
    }
    config = transformers.BartConfig(
        vocab_size=len(tokenizer), d_model=16, max_position_embeddings=120, init_std=0.4, **sides
    )
    torch.manual_seed(0)
    model = transformers.BartForConditionalGeneration(config)
    model.final_logits_bias.normal_()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def encoder(folder, family, vocabulary, **settings):
    """A bare encoder of any family, with norms that are not the identity."""
    tokenizer = _tokenizer(vocabulary)
    tokenizer.model_max_length = 200
    tokenizer.save_pretrained(folder)
    ids = {f"{name}_token_id": tokenizer.sep_token_id for name in ("bos", "eos", "cls", "sep")}
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=len(tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        **{**ids, **SHAPE, **settings},
    )
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(config)
    for module in model.modules():
        if isinstance(module, torch.nn.LayerNorm):
            torch.nn.init.uniform_(module.weight, 0.5, 1.5)
    model.save_pretrained(folder)
    return folder


@cache
def _tokenizer(kind):
    if kind == "xlnet":
        specials = ("<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>")
        return transformers.XLNetTokenizer(vocab=_unigrams(*specials))
    if kind == "xlm-roberta":
        specials = ("<s>", "<pad>", "</s>", "<unk>", "<mask>")
        return transformers.XLMRobertaTokenizer(vocab=_unigrams(*specials))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / kind
        if kind in ("words", "roberta"):
            build = bert if kind == "words" else roberta
            return transformers.AutoTokenizer.from_pretrained(build(folder))
        pieces, merges = _pieces(folder)
    specials = {f"{name}_token": f"[{name.upper()}]" for name in ("pad", "cls", "sep", "unk")}
    vocab = {piece: index for index, piece in enumerate([*specials.values(), *pieces, "[MASK]"])}
    tokenizer = transformers.DebertaTokenizer(vocab=vocab, merges=merges)
    if kind == "deberta":
        return tokenizer
    # ModernBERT's tokenizer has no class of its own.
    backend = tokenizer.backend_tokenizer
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **specials)


def _unigrams(*specials):
    characters, words = _characters_and_words()
    counts = characters + Counter({f"▁{word}": count for word, count in {"": 1, **words}.items()})
    scored = [(piece, math.log(count / counts.total())) for piece, count in counts.items()]
    return [*((special, 0.0) for special in specials), *scored]


def _save(kind, config, folder, seed):
    torch.manual_seed(seed)
    getattr(transformers, kind)(config).save_pretrained(folder)
    return folder
