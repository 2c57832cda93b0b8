"""Seeded points of several shapes. Each function takes their number."""

import gzip
import re
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits, load_sample_image
from sklearn.feature_extraction.image import extract_patches_2d
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

import graphmanifold as gm


def roll(n):
    return gm.datasets.swiss_roll(n)[0]


def s_curve(n):
    return gm.datasets.s_curve(n)[0]


def cube(n):
    return np.random.default_rng(0).random((n, 3))


def clusters(n, width=3):
    """Twenty Gaussian clusters, whose spreads differ up to tenfold."""
    random = np.random.default_rng(0)
    centres, spreads, labels = random.normal(0, 5, (20, width)), np.geomspace(0.2, 2, 20), random.integers(20, size=n)
    return centres[labels] + spreads[labels, None] * random.normal(size=(n, width))


def gaussian(n, width):
    return np.random.default_rng(0).normal(size=(n, width))


def curved(n, dimension, width):
    """A box with unequal sides, bent smoothly into `width` columns."""
    random = np.random.default_rng(0)
    waves, phases = random.normal(size=(dimension, width)), random.uniform(0, 2 * np.pi, width)
    sides = np.r_[2.0, 1.5, np.ones(dimension - 2)]
    return np.sin((random.random((n, dimension)) * sides) @ waves / 2 + phases)


FASHION = Path("/usr/share/datasets/fashion-mnist")
"""Where Debian's package dataset-fashion-mnist puts the images (Xiao, Rasul and Vollgraf, 2017)."""


def _read_fashion(kind, offset):
    files = [gzip.decompress((FASHION / f"{part}-{kind}-ubyte.gz").read_bytes()) for part in ("train", "t10k")]
    return np.concatenate([np.frombuffer(file, np.uint8, offset=offset) for file in files])


def fashion(n):
    """The first n of Fashion-MNIST's 70,000 images. A check at small sizes takes digits, and needs no package."""
    if n <= 1000:
        return load_digits().data[:n].astype(np.float32)
    return _read_fashion("images-idx3", 16).reshape(-1, 784)[:n].astype(np.float32)


def fashion_labels(n):
    return load_digits().target[:n] if n <= 1000 else _read_fashion("labels-idx1", 8)[:n]


def patches(n, photograph="flower.jpg"):
    """Random patches of 8 × 8 colour pixels from one of scikit-learn's photographs. Many are nearly alike."""
    found = extract_patches_2d(load_sample_image(photograph), (8, 8))
    return found[np.random.default_rng(0).permutation(len(found))[:n]].reshape(n, -1).astype(np.float32)


def sentences(n):
    """Real text that every installation has: distinct lines of prose in the docstrings and comments of its packages."""
    found = {}
    for package in "sklearn", "scipy", "pandas", "numpy", "networkx", "numba":
        for path in sorted(Path(find_spec(package).origin).parent.rglob("*.py")):
            found |= dict.fromkeys(re.findall(r"(?m)^[ #]*((?:[A-Za-z][a-z,.]* ){7,}.*)$", path.read_text("utf-8")))
            if len(found) >= n:
                return list(found)[:n]
    raise ValueError(f"There are only {len(found):,} lines.")


def tf_idf(n):
    return TfidfVectorizer().fit_transform(sentences(n))


def sentence_vectors(n):
    """The same lines under all-MiniLM-L6-v2, which is downloaded. A check at small sizes takes a random projection."""
    if n <= 1000:
        rows = tf_idf(n)
        return np.float32(rows @ np.random.default_rng(0).normal(size=(rows.shape[1], 384)))
    cached = Path(tempfile.gettempdir(), f"graphmanifold-sentence-vectors-{n}.npy")
    if not cached.exists():
        np.save(cached, _embed(sentences(n)))
    return np.load(cached)


def _embed(texts):
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    model = onnxruntime.InferenceSession(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    tokenizer = Tokenizer.from_file(hf_hub_download("Xenova/all-MiniLM-L6-v2", "tokenizer.json")).compile()
    vectors = []
    for start in range(0, len(texts), 32):
        tokens = tokenizer.encode_batch(texts[start : start + 32])
        ids, mask = np.array([each.ids for each in tokens]), np.array([each.attention_mask for each in tokens])
        longest = mask.sum(axis=1).max()  # the model's settings pad every line to 128 tokens
        ids, mask = ids[:, :longest], mask[:, :longest]
        states = model.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        vectors.append((states * mask[:, :, None]).sum(axis=1))
    return normalize(np.concatenate(vectors)).astype(np.float32)
