import gzip

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from staged_rcv1 import stage

import sldal


def test_reuters(reuters):
    assert reuters.Y.shape == (10_788, 90) and (reuters.positives >= 20).sum() == 55
    assert reuters.positives["earn"] == 3964
    np.testing.assert_allclose(sparse.linalg.norm(reuters.X, axis=1), 1)


@pytest.fixture
def cache(reuters, tmp_path, monkeypatch):
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
    stage(reuters.head(500), tmp_path)
    return tmp_path / "RCV1"


def test_rcv1_from_a_staged_cache(cache, reuters, tmp_path, capsys):
    run = sldal.run_experiment("rcv1", topics="earn", pool_size=400, n_jobs=1, out_dir=tmp_path)
    assert (run.corpus.X != reuters.X[:400]).nnz == 0
    assert run.metrics["size"].unique().tolist() == [8, 16, 32, 64]
    assert "Downloading" not in capsys.readouterr().err


def test_rcv1_cache_cut_short(cache):
    samples = cache / "samples_py3.pkl"
    samples.write_bytes(samples.read_bytes()[:1000])
    with pytest.raises(sldal.InputError, match="cut short: delete the folder .*RCV1"):
        sldal.load_corpus("rcv1")


def test_rcv1_says_the_size_before_a_download_fails(tmp_path, monkeypatch, capsys):
    said = []

    def refuse():
        said.append(capsys.readouterr().err)
        raise OSError("403")

    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
    monkeypatch.setattr("sldal.reading.corpus.fetch_rcv1", refuse)
    with pytest.raises(sldal.InputError, match="download failed .403.*run again"):
        sldal.load_corpus("rcv1")
    assert "656 MB" in said[0]


def test_folder(tmp_path):
    sparse.save_npz(tmp_path / "X.npz", sparse.eye(3, format="csr", dtype="float32"))
    with pytest.raises(sldal.InputError, match="Y.npz is missing"):
        sldal.load_corpus(tmp_path)
    sparse.save_npz(tmp_path / "Y.npz", sparse.csr_matrix([[1, 0], [0, 1], [1, 1]]))
    (tmp_path / "topics.txt").write_bytes("\ufeffa b\r\nç\r\n\r\n".encode())
    assert sldal.load_corpus(tmp_path).labels("ç").tolist() == [0, 1, 1]
    (tmp_path / "topics.txt").write_text("a\n")
    with pytest.raises(sldal.InputError, match="a column for each name"):
        sldal.load_corpus(tmp_path)


def test_gzipped_csv(tmp_path):
    path = tmp_path / "set.csv.gz"
    text = "Title,Abstract,label_abstract_screening,label_included\n"
    path.write_bytes(
        gzip.compress(f"{text}red fox,fox den,1,1\nred hen,,1,0\nfox,hen,0,0".encode())
    )
    corpus = sldal.load_corpus(path)
    words = TfidfVectorizer(sublinear_tf=True, min_df=2, stop_words="english")
    expected = words.fit_transform(["red fox fox den", "red hen", "fox hen"])
    np.testing.assert_allclose(corpus.X.toarray(), expected.toarray())
    assert corpus.labels("relevant").tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("text,label\nfox,1\nfox,1", "one class"),
        ("text,label\nfox,1\nfox,", "fully labelled"),
        ("text\nfox\nfox", "no label column"),
        ("text,label\nfox,1\nhen,0", "No word occurs"),
    ],
)
def test_unusable_csv(tmp_path, text, message):
    (tmp_path / "set.csv").write_text(text)
    with pytest.raises(sldal.InputError, match=message):
        sldal.load_corpus(tmp_path / "set.csv")


@pytest.mark.parametrize("dtype", ["int64", "float32", "float64"])
def test_a_corpus_neither_changes_nor_shares_its_input(dtype):
    X = CountVectorizer(dtype=dtype).fit_transform(["owl owl hen", "fox hen hen ant", "owl ant"])
    Y, topics = np.array([[1], [0], [1]], dtype=np.int8), ["birds"]
    assert not X.has_sorted_indices
    before = X.copy()
    corpus = sldal.Corpus(X, Y, topics)
    assert np.array_equal(X.indices, before.indices) and np.array_equal(X.data, before.data)
    X.data[:], X.indices[:], Y[:], topics[0] = 0, 0, 0, "other"
    assert np.array_equal(corpus.X.toarray(), before.toarray())
    assert corpus.labels("birds").tolist() == [1, 0, 1]
    assert corpus.fingerprint.startswith("afa2bf7b3d41b8c4")  # as first released


def test_a_corpus_remembers_dense_features():
    X, Y = np.eye(3), [[1], [0], [1]]
    corpus = sldal.Corpus(X, Y, ["a"])
    assert corpus.dense and corpus.head(2).dense and sparse.issparse(corpus.X)
    assert not sldal.Corpus(sparse.csr_array(X), Y, ["a"]).dense
    with pytest.raises(sldal.InputError, match="matrix of numbers"):
        sldal.Corpus(["some", "plain", "text"], Y, ["a"])


@pytest.fixture
def news():
    return pd.DataFrame(
        {
            "title": ["red fox", "red hen", "fox", "hen den"],
            "body": ["fox den", None, "hen", "red"],
            "sport": [1, 0, 0, 1],
            "politics": [True, True, False, False],
        },
        index=[7, 7, 3, 1],
    )


def test_from_frame(news, tmp_path):
    before = news.copy()
    corpus = sldal.Corpus.from_frame(news, text=["title", "body"], labels=["sport", "politics"])
    words = TfidfVectorizer(sublinear_tf=True, min_df=2, stop_words="english")
    expected = words.fit_transform(["red fox fox den", "red hen", "fox hen", "hen den red"])
    np.testing.assert_allclose(corpus.X.toarray(), expected.toarray())
    assert corpus.Y.tolist() == [[1, 1], [0, 1], [0, 0], [1, 0]] and not corpus.dense
    news.to_csv(tmp_path / "news.csv")
    for same in map(sldal.load_corpus, (news, tmp_path / "news.csv")):
        assert (same.fingerprint, same.topics) == (corpus.fingerprint, ["sport", "politics"])
        assert np.array_equal(same.Y, corpus.Y)
    assert news.equals(before)


@pytest.mark.parametrize("heading", ["label", "Category"])
@pytest.mark.parametrize("classes", [["b", "a", "c", "b"], [3, 2, 4, 3]])
def test_a_column_of_class_names(news, tmp_path, heading, classes):
    frame = news[["title"]].assign(**{heading: classes})
    frame.to_csv(tmp_path / "news.csv", index=False)
    for corpus in map(sldal.load_corpus, (frame, tmp_path / "news.csv")):
        assert corpus.topics == sorted({*map(str, classes)})
        assert corpus.Y.tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 1], [0, 1, 0]]


def test_lists_of_class_names(news):
    frame = news.assign(tags=[["a", "b"], [], ["b"], ["a"]])
    Y = sldal.Corpus.from_frame(frame, "title", "tags").Y
    assert Y.tolist() == [[1, 1], [0, 0], [0, 1], [1, 0]]


def test_dense_features_from_a_table(news, tmp_path):
    X = np.arange(8).reshape(4, 2) / 4
    frame = news[["sport"]].assign(emb_0=X[:, 0], emb_1=X[:, 1])
    frame.to_csv(tmp_path / "points.csv", index=False)
    for corpus in (
        sldal.Corpus.from_frame(frame, features=["emb_0", "emb_1"], labels="sport"),
        sldal.Corpus.from_frame(news.assign(v=list(X)), features="v", labels="sport"),
        sldal.load_corpus(tmp_path / "points.csv"),
    ):
        assert corpus.dense and corpus.topics == ["sport"]
        assert np.array_equal(corpus.X.toarray(), X)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {"labels": "sprot"}, "Did you mean 'sport'"),
        ({}, {"lables": "sport"}, "Did you mean 'labels'"),
        ({"sport": [1, None, 0, 1]}, {}, "no label in 'sport', first row 2"),
        ({"topic": list("abab")}, {}, "could be in 'topic', 'sport'"),
        ({"topic": list("abab")}, {"labels": ["topic", "sport"]}, "more than 1 and 0"),
        ({"id": list("abcd")}, {"labels": "id"}, "not the names of classes"),
        ({}, {"features": "title"}, "columns of numbers"),
        ({}, {"features": "sport", "labels": "sport"}, "both the labels"),
    ],
)
def test_unusable_frame(news, columns, options, message):
    with pytest.raises(sldal.InputError, match=message):
        sldal.load_corpus(news.assign(**columns), **options)


def test_a_gap_in_the_first_stage_leaves_a_corpus_whole(news, tmp_path):
    stages = {"label_included": [1, 0, 0, 0], "label_abstract_screening": [1, 1, None, 0]}
    news[["title"]].assign(**stages).to_csv(tmp_path / "set.csv")
    assert sldal.load_corpus(tmp_path / "set.csv").labels("relevant").tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("labels", ["1 0 0 oops", "1 0 -1 -1", "1 0 0 maybe"])
def test_faulty_decisions_are_not_taken_for_classes(news, tmp_path, labels):
    news[["title"]].assign(label=labels.split()).to_csv(tmp_path / "set.csv", index=False)
    with pytest.raises(sldal.InputError, match="decision"):
        sldal.load_corpus(tmp_path / "set.csv")
