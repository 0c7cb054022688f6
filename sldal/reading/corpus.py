"""Fully labelled corpora: Reuters-21578, RCV1-v2, or the user's own."""

import hashlib
import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from inspect import signature
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, issparse, load_npz
from sklearn.datasets import fetch_rcv1, get_data_home
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer

from sldal.errors import InputError, Ints, unknown
from sldal.reading import labelled
from sldal.reading.labelled import Columns
from sldal.reading.paths import missing
from sldal.reading.records import read_records

_REUTERS = Path(__file__).parents[1] / "data" / "reuters.npz"
_FRAME_OPTIONS = ["text", "labels", "features"]
_RCV1_CACHE = ("samples", "sample_id", "sample_topics", "topics_names")


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """`X` is the (documents, terms) weighted matrix; `Y` is (documents, topics), 0 or 1.

    Both are copied. `X` is kept sparse; `dense` says that it was given as a dense array.
    """

    X: csr_matrix
    Y: Ints
    topics: list[str]
    name: str = "custom"
    dense: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "dense", self.dense or not issparse(self.X))
        object.__setattr__(self, "topics", list(self.topics))
        try:
            # Copy first: scipy sorts a matrix in place, even to change its type.
            X = csr_matrix(self.X.copy() if issparse(self.X) else np.asarray(self.X, np.float64))
            X = X.astype(np.float64, copy=False)
            X.check_format()  # liblinear trusts the indices, and takes them as 32-bit
        except (TypeError, ValueError):
            raise InputError(
                f"{self.name}: X must be a matrix of numbers, with a row for each document. "
                "For text, use Corpus.from_frame."
            ) from None
        X.indices, X.indptr = (a.astype(np.int32, copy=False) for a in (X.indices, X.indptr))
        X.sum_duplicates()
        labels: Any = self.Y
        Y = np.asarray(labels.toarray() if issparse(labels) else labels)
        if Y.shape != (X.shape[0], len(self.topics)) or len(set(self.topics)) < len(self.topics):
            raise InputError(
                f"{self.name}: X has {X.shape[0]} rows, Y has shape {Y.shape}, and there are "
                f"{len(set(self.topics))} different topic names. Y needs a row for each document, "
                "and a column for each name."
            )
        if not np.isfinite(X.data).all() or not ((Y == 0) | (Y == 1)).all():
            raise InputError(f"{self.name}: X must hold no NaN or infinity, and Y only 0 and 1.")
        object.__setattr__(self, "X", X)
        object.__setattr__(self, "Y", Y.astype(np.int8))

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        text: Columns = None,
        labels: Columns = None,
        features: Columns = None,
        name: str = "custom",
    ) -> "Corpus":
        """A corpus with one document for each row of `frame`, in that order.

        `text` names the columns to join and turn into tf-idf features; or `features` names columns
        of numbers, or one of vectors, which stay dense. `labels` names columns of 1 and 0, a topic
        each, or one column of class names. What is not named is inferred, if there is one choice.
        """
        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"from_frame needs a DataFrame; got {type(frame).__name__}.")
        documents, Y, topics = labelled.split(frame, text, labels, features)
        if isinstance(documents, list):
            return cls(
                vectorise(pd.DataFrame({"title": documents, "abstract": ""})), Y, topics, name
            )
        return cls(documents, Y, topics, name)

    def __repr__(self) -> str:
        return f"<{self.name}: {self.X.shape[0]:,} documents, {len(self.topics)} topics>"

    def labels(self, topic: str) -> Ints:
        """(documents,) the true labels for one topic."""
        if topic not in self.topics:
            raise unknown("topic", topic, self.topics)
        return self.Y[:, self.topics.index(topic)].astype(np.int8)

    @cached_property
    def positives(self) -> pd.Series:
        """The number of positives of each topic."""
        return pd.Series(self.Y.sum(axis=0), index=pd.Index(self.topics, name="topic"))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of `X`, for the keys of stored results."""
        digest = hashlib.sha256(str(self.X.shape).encode())
        for part in (self.X.data, self.X.indices, self.X.indptr):
            digest.update(np.ascontiguousarray(part).data)
        return digest.hexdigest()

    def head(self, size: int) -> "Corpus":
        """The leading `size` documents."""
        return self if size == len(self.Y) else replace(self, X=self.X[:size], Y=self.Y[:size])


def load_corpus(corpus: str | PathLike[str] | pd.DataFrame = "reuters", **columns: Any) -> Corpus:
    """Load "reuters" (bundled), "rcv1" (downloaded once), a folder, a file or a DataFrame.

    A folder holds X.npz, Y.npz and topics.txt. A fully screened review takes the `columns` options
    of `read_records`, and its one topic is "relevant". Any other file, and a DataFrame, is read as
    by `Corpus.from_frame`, and takes its `text`, `labels` and `features`.
    """
    if isinstance(corpus, pd.DataFrame):
        _check_options(columns, _FRAME_OPTIONS)
        return Corpus.from_frame(corpus, **columns)
    if not isinstance(corpus, str | int | float | PathLike):
        raise InputError(
            "corpus must be 'reuters', 'rcv1', a path, a DataFrame or a Corpus; got "
            f"{type(corpus).__name__}. For a matrix, give sldal.Corpus(X, Y, topics)."
        )
    if corpus == "reuters":
        counts, _, labels, topics = reuters_counts()
        weights = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
        return Corpus(weights, labels, topics, "Reuters-21578")
    if corpus == "rcv1":
        return _rcv1()
    path = Path(os.path.expanduser(str(corpus)))
    if corpus == "" or not os.path.exists(path):
        where = "" if corpus == "" else f" {missing(path, ['reuters', 'rcv1'])}"
        raise InputError(
            f"Unknown corpus {str(corpus)!r}.{where} Give 'reuters', 'rcv1', or the path of a "
            "corpus folder or labelled CSV."
        )
    return _folder(path) if path.is_dir() else _file(path, columns)


def reuters_counts() -> tuple[csr_matrix, list[str], Ints, list[str]]:
    """The bundled term counts, their terms, the labels and the topics."""
    with np.load(_REUTERS) as file:
        counts = csr_matrix((file["counts"], file["indices"], file["indptr"]), dtype=float)
        return counts, file["terms"].astype(str).tolist(), file["labels"], file["topics"].tolist()


def vectorise(records: pd.DataFrame) -> csr_matrix:
    """Tf-idf features of each record's title and abstract."""
    texts: Iterable[str] = (records["title"] + " " + records["abstract"]).tolist()
    words = TfidfVectorizer(sublinear_tf=True, min_df=2, stop_words="english")
    try:
        return csr_matrix(words.fit_transform(texts))
    except ValueError:
        raise InputError(
            "No word occurs in two records, so there is nothing to learn from. "
            "Export titles and abstracts, or set title_column and abstract_column."
        ) from None


def _rcv1() -> Corpus:
    cache = Path(get_data_home()) / "RCV1"
    cached = all((cache / f"{name}_py3.pkl").exists() for name in _RCV1_CACHE)
    if not cached:
        print(
            f"Downloading RCV1-v2 (about 656 MB) to {cache}. It shows no progress and cannot "
            "resume. SCIKIT_LEARN_DATA chooses another folder.",
            file=sys.stderr,
            flush=True,
        )
    try:
        data = fetch_rcv1()
        return Corpus(data.data, data.target, list(data.target_names), "RCV1-v2")
    except MemoryError:
        raise
    except Exception as error:  # a cut-short pickle can raise nearly anything
        again = f"delete the folder {cache} and run again"
        raise InputError(
            f"The RCV1-v2 cache is damaged or cut short: {again}."
            if cached
            else f"The RCV1-v2 download failed ({error}). Its host refuses now and then: check the "
            f"connection and the disk space, {again}, or use corpus 'reuters'."
        ) from None


def _folder(path: Path) -> Corpus:
    parts: dict[str, Any] = {}
    for name in ("X.npz", "Y.npz", "topics.txt"):
        try:
            file = path / name
            parts[name] = load_npz(file) if name.endswith("npz") else file.read_text("utf-8-sig")
        except Exception:  # zipfile, numpy and scipy each have their own errors
            raise InputError(
                f"{path / name} is missing or unreadable. A corpus folder holds X.npz and Y.npz "
                "(from scipy.sparse.save_npz) and topics.txt (UTF-8, one name a line)."
            ) from None
    topics = [line.strip() for line in parts["topics.txt"].splitlines() if line.strip()]
    return Corpus(parts["X.npz"], parts["Y.npz"], topics, path.resolve().name)


def _check_options(given: Iterable[str], known: list[str]) -> None:
    for option in given:
        if option not in known:
            raise unknown("option", option, known)


def _file(path: Path, options: dict[str, Any]) -> Corpus:
    name = Path(path.name.removesuffix(".gz")).stem
    if options.keys() & {*_FRAME_OPTIONS}:
        _check_options(options, [*_FRAME_OPTIONS, "encoding"])
    else:
        _check_options(options, [*signature(read_records).parameters][1:] + _FRAME_OPTIONS)
        try:
            return _screening_set(path, name, options)
        except InputError:
            if options.keys() - {"encoding"} or not labelled.has_topics(path, **options):
                raise
    try:
        frame = labelled.read_frame(path, **options)
        text, labels, features = map(options.get, _FRAME_OPTIONS)
        return Corpus.from_frame(frame, text, labels, features, name)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None


def _screening_set(path: Path, name: str, columns: dict[str, Any]) -> Corpus:
    records = fully_labelled(path, columns)
    return Corpus(vectorise(records), records[["label"]].to_numpy(int), ["relevant"], name)


def fully_labelled(path: Path, columns: dict[str, Any]) -> pd.DataFrame:
    """The records of a finished review, read with the `columns` options of `read_records`."""
    records = read_records(path, **columns)
    if records["label"].isna().any() and not columns.get("label_column"):
        # Gaps in the title and abstract stage do not matter, if the final decisions are whole.
        for final in labelled.decision_columns(path, columns.get("encoding"))[:1]:
            if final != records.attrs["columns"]["label"]:
                columns = columns | {"label_column": final}
                records = read_records(path, **columns)
    label, column = records["label"], records.attrs["columns"]["label"]
    if column is None:
        raise InputError(
            f"{path.name} has no label column. Add a column of 1 and 0 for each topic, or one of "
            "class names headed 'label'."
        )
    if label.isna().any():
        raise InputError(
            f"{path.name}: {label.isna().sum()} records have no decision in {column!r}, first "
            f"record {label.isna().argmax() + 1}. A corpus must be fully labelled; for a "
            "half-finished review, use `sldal review`."
        )
    if label.nunique() < 2:
        raise InputError(
            f"{path.name}: the label column {column!r} holds one class only. "
            "Export the relevant and the irrelevant records together."
        )
    return records
