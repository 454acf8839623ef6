"""The quick peers: the commonest label, and logistic regression on TF-IDF or on embeddings.

Each takes a draw's training dialogues and the test dialogues, and returns a label, or a list of
labels, for every labelled test utterance. Their settings were chosen on the validation splits.
"""

from collections import Counter
from functools import cache

import numpy as np
import torch
from few_labels.judging import gold_of
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer, StandardScaler
from transformers import AutoModel, AutoTokenizer

from maskestra.encoders.frozen import CHECKPOINT
from maskestra.kernels.hardware import has_bf16

TFIDF_C, EMBEDDING_C = 1.0, 0.01
NEIGHBOUR_WEIGHTS = {-1: 0.4, 1: 0.2}
WORD = r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+|[^\w\s]"  # each Chinese character is one
_embeddings = {}


def utterances_of(dialogues):
    return [utterance for dialogue in dialogues for utterance in dialogue.utterances]


def commonest(training, test):
    labels = gold_of(training)
    ((winner, _),) = Counter(map(repr, labels)).most_common(1)
    return [next(label for label in labels if repr(label) == winner)] * len(gold_of(test))


def tfidf(training, test):
    """Word and character n-grams of the utterance, its neighbours' words, its role and length."""
    dialogues = [*training, *test]
    texts = [utterance.text for utterance in utterances_of(dialogues)]
    pool = texts[: len(utterances_of(training))]
    words = TfidfVectorizer(token_pattern=WORD, ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 4), sublinear_tf=True)
    own_words = words.fit(pool).transform(texts)
    blocks = [own_words, characters.fit(pool).transform(texts)]

    owner = np.repeat(range(len(dialogues)), [len(one.utterances) for one in dialogues])
    for distance, weight in NEIGHBOUR_WEIGHTS.items():
        rows = (np.arange(len(texts)) + distance) % len(texts)
        blocks.append(sparse.diags_array(weight * (owner[rows] == owner)) @ own_words[rows])
    facts = [
        {f"role {utterance.role}": 0.5, "length": np.log1p(len(utterance.text.split())) / 2}
        for utterance in utterances_of(dialogues)
    ]
    blocks.append(DictVectorizer().fit_transform(facts))
    return _classified(sparse.hstack(blocks, format="csr"), training, test, TFIDF_C)


def embeddings(training, test):
    """The default checkpoint's sentence embeddings, standardised over the pool."""
    texts = [utterance.text for utterance in utterances_of([*training, *test])]
    _embed(sorted(set(texts) - _embeddings.keys(), key=len))
    vectors = np.stack([_embeddings[text] for text in texts])
    scaler = StandardScaler().fit(vectors[: len(utterances_of(training))])
    return _classified(scaler.transform(vectors), training, test, EMBEDDING_C)


@cache
def _checkpoint():
    return AutoTokenizer.from_pretrained(CHECKPOINT), AutoModel.from_pretrained(CHECKPOINT).eval()


@torch.no_grad()
def _embed(texts):
    """The mean token state at length one, after the prefix that the model's makers ask for."""
    tokenizer, model = _checkpoint()
    for start in range(0, len(texts), 64):
        own = texts[start : start + 64]
        prefixed = [f"query: {text}" for text in own]
        batch = tokenizer(prefixed, padding=True, truncation=True, return_tensors="pt")
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bf16("cpu")):
            states = model(**batch).last_hidden_state.float()
        sums = (states * batch["attention_mask"][..., None]).sum(1)
        _embeddings.update(zip(own, torch.nn.functional.normalize(sums).numpy(), strict=True))


def _classified(features, training, test, strength):
    """`features` has a row for each training utterance, and then for each test utterance."""
    labelled = np.flatnonzero(["label" in u for u in utterances_of([*training, *test])])
    labels = gold_of(training)
    known, asked = features[labelled[: len(labels)]], features[labelled[len(labels) :]]
    if sparse.issparse(known):  # a column that no label has seen gets no weight anyway
        used = np.unique(known.indices)
        known, asked = known[:, used], asked[:, used]
    if len(set(map(repr, labels))) == 1:
        return commonest(training, test)

    model = LogisticRegression(C=strength, class_weight="balanced", max_iter=300)
    if not isinstance(labels[0], list):
        return model.fit(known, labels).predict(asked).tolist()
    binarizer = MultiLabelBinarizer()
    chosen = OneVsRestClassifier(model).fit(known, binarizer.fit_transform(labels)).predict(asked)
    return [list(own) for own in binarizer.inverse_transform(chosen)]
