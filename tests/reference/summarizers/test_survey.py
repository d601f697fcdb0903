"""Each method's own idea, against a dense formula, a library or a case worked out on paper."""

from collections import Counter
from itertools import chain, combinations

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import MinMaxScaler, StandardScaler, minmax_scale, normalize
from sklearn.svm import SVC, LinearSVR

import qmds_eval as qe
from qmds_reference.summarizers.documents import parses
from qmds_reference.summarizers.survey import c17, cl12, h06, k21, o11, vb15, xj16
from qmds_reference.summarizers.survey._candidates import Candidates
from qmds_reference.summarizers.survey._learning import unigram_scores
from qmds_reference.summarizers.terms import Terms, content_terms, numbered, unit_rows
from tests.support.models import MINILM, need_model
from tests.support.summarizers import need_parser, small, task

DEMO = list(qe.dataset("demo", peers=False))
FERRY = task(DEMO[0].query, *DEMO[0].documents, word_limit=50)


def test_labels_sum_the_likeliest_references_term_shares():
    terms = Terms(["Ferry ferry rust.", "The bridge.", "Bread."])
    references = ["The ferry rusted.", "Ferry ferry ferry bridge."]
    assert unigram_scores(terms, references) == pytest.approx([3 / 4 + 1 / 2, 1 / 4, 0])


def test_o11s_labels_on_paper():
    asked = task("Why?", "Ferry, ferry and rust. Bread.", references=("The ferry rusted away.",))
    assert o11.importance(asked) == pytest.approx([(1 / 3 + 1 / 3) / 2, 0])


def test_every_row_gives_an_even_share_of_the_training_sentences():
    sizes = [1000, 2, 1000, 30]
    rows = [(np.arange(size)[:, None], np.full(size, row)) for row, size in enumerate(sizes)]
    features, labels = qe.summarizer("k21(max_sentences=32)").sample(rows, seed=0)
    assert np.bincount(labels).tolist() == [10, 2, 10, 10]
    assert len(set(features[labels == 0, 0]) - set(range(10))) == 10


def test_a_balanced_bootstrap_leaves_no_row_out():
    draws = vb15.balanced_bootstrap(1000, 5, seed=0)
    assert set(np.bincount(draws.ravel())) == {5}
    # Each sample still misses its share of the rows, (4/5)^5.
    assert [len(set(each)) for each in draws] == pytest.approx([1000 * (1 - 0.8**5)] * 5, abs=30)


@pytest.fixture
def estimators(monkeypatch):
    """The scikit-learn estimators that get fitted, by class."""
    fitted = {}
    for cls in (StandardScaler, MinMaxScaler, LinearSVR, SVC, MLPRegressor, MLPClassifier):

        def fit(self, *arguments, original=cls.fit, **options):
            fitted.setdefault(type(self), []).append(self)
            return original(self, *arguments, **options)

        monkeypatch.setattr(cls, "fit", fit)
    return fitted


def from_file(spec, folder):
    """Fit a summarizer, and return another that has only read the stored arrays."""
    qe.summarizer(spec).fit(DEMO[2:], stored_at=folder / "model.npz")
    return qe.summarizer(spec).fit([], stored_at=folder / "model.npz")


@pytest.mark.neural
def test_o11s_arrays_predict_as_scikit_learn_does(estimators, tmp_path):
    need_parser()
    stored = from_file("o11", tmp_path)
    (scaler,), (svm,) = estimators[StandardScaler], estimators[LinearSVR]
    expected = svm.predict(scaler.transform(stored.features(FERRY)))
    assert stored.rank(FERRY) == pytest.approx(expected)


@pytest.mark.neural
def test_vb15s_arrays_predict_as_scikit_learn_does(estimators, tmp_path):
    need_parser()
    stored = from_file("vb15(members=2)", tmp_path)
    votes = [
        minmax_scale(network.predict(scaler.transform(stored.features(FERRY))))
        for scaler, network in zip(
            estimators[StandardScaler], estimators[MLPRegressor], strict=True
        )
    ]
    assert stored.rank(FERRY) == pytest.approx(np.mean(votes, axis=0))


def test_k21s_arrays_predict_as_scikit_learn_does(estimators, tmp_path):
    stored = from_file("k21", tmp_path)
    scaler, svm, network = (estimators[cls][-1] for cls in (MinMaxScaler, SVC, MLPClassifier))
    features = scaler.set_params(clip=True).transform(k21.sentence_features(FERRY))
    inputs = np.column_stack([features, expit(svm.decision_function(features))])
    assert stored.rank(FERRY) == pytest.approx(network.predict_proba(inputs)[:, 1])


def test_h06s_arrays_embed_as_the_dense_formula_does(tmp_path):
    space = from_file("h06(contexts=20, max_rank=20, variance=1)", tmp_path).learned
    texts = dict.fromkeys(text for row in DEMO[2:] for text in row.documents)
    corpus, own = list(map(content_terms, texts)), FERRY.documents.terms.stems
    frequent = [term for term, _ in Counter(chain(*corpus)).most_common()]
    rows = numbered([frequent, *own])
    large, few = (h06.cooccurrences(each, rows, 20, 15).toarray() for each in (corpus, own))
    terms = normalize(np.sqrt(large * (1 + few.sum()) / (1 + large.sum()) + few))
    expected = normalize([terms[[rows[term] for term in each]].sum(axis=0) for each in own])
    found = space.embed(own, space.count(own, 15))
    # With all its axes, the decomposition is a rotation, which keeps every cosine.
    assert found @ found.T == pytest.approx(expected @ expected.T)


@pytest.mark.neural
def test_o11s_features_on_paper():
    need_parser()
    asked = task("ferry in Norway", "The ferry sailed to Norway. It was a ferry, that ferry.")
    matches, _, shared, _, entities, stops, position = qe.summarizer("o11").features(asked).T[3:]
    assert [list(each) for each in (matches, shared, entities)] == [[2, 2], [1, 0], [1, 0]]
    assert (list(stops), list(position)) == ([2, 4], [1, 0.5])


@pytest.mark.neural
def test_o11_sees_how_relevant_a_sentences_document_is():
    need_parser()
    asked = task("ferry", "The ferry. It is.", "Bread rose.", "Ferry and bread and rose.")
    # Each term is in two documents, so all have one idf.
    assert qe.summarizer("o11").features(asked)[:, 2] == pytest.approx([1, 1, 0, 3**-0.5])


def planted(number, sought):
    """A topic whose reference is its sentences that hold the query's word, or else the others."""
    order = np.random.default_rng(number).permutation(20)
    sentences = [
        f"The {'ferry' if n < 4 else f'boat{n}'} met crew{n} near dock{n} today." for n in order
    ]
    reference = " ".join(each for each in sentences if ("ferry" in each) == sought)
    documents = (" ".join(sentences),)
    return qe.Example(id=str(number), query="ferry", documents=documents, references=(reference,))


@pytest.mark.parametrize("sought", [True, False])
@pytest.mark.parametrize(
    "name", ["k21", *(pytest.param(name, marks=pytest.mark.neural) for name in ("o11", "vb15"))]
)
def test_a_learner_follows_its_training_data(name, sought, tmp_path_factory):
    learner = qe.summarizer(small(name, tmp_path_factory))
    fitted = learner.fit(planted(number, sought) for number in range(4))
    assert ("ferry" in fitted.summarize("ferry", planted(9, True).documents, 7)) == sought


@pytest.mark.neural
def test_vb15_has_a_network_for_each_author_or_bootstrap_sample():
    need_parser()
    signed = [
        qe.Example(
            id=row.id,
            query=row.query,
            documents=row.documents,
            references=row.references,
            fields={"reference_authors": ["A", "B", "C"]},
        )
        for row in DEMO[:2]
    ]
    assert len(qe.summarizer("vb15").fit(signed).learned["output_weights"]) == 3
    assert len(qe.summarizer("vb15(members=2)").fit(DEMO[:2]).learned["output_weights"]) == 2


@pytest.mark.neural
def test_vb15_boosts_a_subject_that_was_an_object():
    need_parser()
    asked = task("Why?", "The council sold the ferry. The ferry sank. The bakery closed.")
    assert list(qe.summarizer("vb15").rescore(asked, np.ones(3), [0])) == [1, 1.2, 1]


def test_k21s_features_on_paper():
    asked = task(
        "rust", "Ferry ferry rust bridge.", "Ferry sank.", "So it is.", years=(1996, 2000, None)
    )
    frequency, _, temporal, penalty = k21.sentence_features(asked).T
    assert frequency == pytest.approx([(3 + 3 + 1 + 1) / 6 / 4, (3 + 1) / 6 / 2, 0])
    assert (list(temporal), list(penalty)) == ([0.25, 1, 0], [1, 2 / 3, 1])


def test_k21s_network_has_not_collapsed():
    fitted = qe.summarizer("k21").fit(DEMO[2:])
    assert np.ptp(fitted.rank(FERRY)) > 0.1


def test_h06_counts_neighbours_within_the_window_and_the_document():
    rows = {"a": 0, "b": 1, "c": 2}
    counts = h06.cooccurrences([["a", "b", "x", "c"], ["a", "a"]], rows, contexts=2, window=2)
    assert counts.toarray().tolist() == [[2, 1], [1, 0], [0, 1]]


CORPUS = ("ferry harbor crew", "boat harbor crew", "bread oven flour", "cake oven flour")


def boat(summarizer):
    return summarizer.summarize("boat", ["The bread rose.", "The ferry left."], 3)


@pytest.mark.parametrize("background", ["auto", "true"])
def test_h06_relates_words_through_the_training_documents(background):
    row = qe.Example(id="1", query="x", documents=CORPUS)
    fitted = qe.summarizer(f"h06(background={background}, min_words=1)").fit([row])
    assert boat(fitted) == "The ferry left."


def test_h06_needs_training_rows_only_if_told_to_use_them(tmp_path):
    plain = qe.summarizer("h06(min_words=1)")
    empty = [plain.fit([], stored_at=tmp_path / "model.npz") for _ in range(2)]
    assert {boat(each) for each in (plain, *empty)} == {"The bread rose."}
    with pytest.raises(qe.InputError, match="fit"):
        boat(qe.summarizer("h06(background=true)"))


def test_h06_reads_and_signs_a_named_corpus(tmp_path):
    def named():
        return qe.summarizer("h06").with_options(corpus=tmp_path, min_words=1)

    empty = named().signature
    with pytest.raises(qe.InputError, match=r"no \.txt file"):
        boat(named())
    for number, text in enumerate(CORPUS):
        (tmp_path / f"{number}.txt").write_text(text)
    assert boat(named()) == "The ferry left."
    assert named().signature != empty and not named().learns
    (tmp_path / "0.txt").write_bytes(b"caf\xe9")
    with pytest.raises(qe.InputError, match=r"0\.txt is not UTF-8"):
        boat(named())


def test_cl12_reaches_the_direct_solution():
    terms = FERRY.documents.terms
    query = terms.vector(FERRY.query)
    sentences = np.vstack([query, terms.vectors.toarray()])
    themes = np.vstack([query, cl12.find_themes(terms.vectors, 6, seed=0)])

    def scaled(matrix):
        return np.nan_to_num(matrix / np.sqrt(np.outer(matrix.sum(1), matrix.sum(0))))

    with np.errstate(invalid="ignore"):
        a, b = (scaled(x @ x.T * (1 - np.eye(len(x)))) for x in (sentences, themes))
    m = scaled(sentences @ themes.T)
    system = np.block([[0.4 * a, 0.3 * m], [0.3 * m.T, 0.4 * b]])
    sources = 0.3 * np.isin(np.arange(len(system)), [0, len(a)])
    expected = np.linalg.solve(np.eye(len(system)) - system, sources)[: len(a)]
    found = cl12.propagate(sparse.csr_array(sentences), themes, 0.4, 0.3)
    assert found == pytest.approx(expected, abs=1e-5)


def test_cl12s_elbow():
    assert cl12.elbow([100, 60, 20, 18, 17, 16]) == 2


def test_xj16_walks_as_the_dense_formula_does():
    # The hyperedges {0, 1, 2} and {2, 3}, the pair {0, 3}, and a loop at the isolated sentence 4.
    incidence = np.array([[1, 0, 1, 0], [1, 0, 0, 0], [1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 0, 1.0]])
    weights, prior = np.array([0.5, 0.2, 0.4, 1]), np.array([0.1, 0.3, 0.1, 0.4, 0.1])
    walk = (incidence * weights / incidence.sum(0)) @ incidence.T / (incidence @ weights)[:, None]
    expected = np.full(5, 0.2)
    for _ in range(200):
        expected = 0.15 * prior + 0.85 * expected * (walk.T @ (expected / (walk @ expected)))
    pairs = sparse.csr_array(([0.4, 0.4], ([0, 3], [3, 0])), shape=(5, 5))
    found = xj16.reinforced_walk(
        sparse.csr_array(incidence[:, :2]), weights[:2], pairs, prior, 0.85
    )
    assert found == pytest.approx(expected, abs=1e-4)


def test_xj16s_topics_and_clusters_find_two_planted_themes():
    draw = np.random.default_rng(0).choice
    texts = [" ".join(f"{theme}{n}" for n in draw(60, 6)) for theme in "ab" for _ in range(200)]
    mixtures = xj16.topic_mixtures(Terms(texts).counts, topics=20, seed=0)
    cosines = unit_rows(mixtures) @ unit_rows(mixtures).T
    assert cosines[:200, 200:].mean() < 0.2 < 0.6 < cosines[:200, :200].mean()
    labels = xj16.cluster(mixtures, 3)
    first, second = set(labels[:200]) - {-1}, set(labels[200:]) - {-1}
    assert first and second and first.isdisjoint(second)


@pytest.mark.neural
@pytest.mark.parametrize(
    ("text", "rewritings"),
    [
        ("The ferry (built in 1950) sank on Friday.", ["The ferry sank on Friday."]),
        ("The ferry, which was old, sank on Friday.", ["The ferry sank on Friday."]),
        ("Ines Varga, the captain, rang the bell.", ["Ines Varga rang the bell."]),
        ("The mayor said that the ferry was unsafe.", ["The ferry was unsafe."]),
        ("The ferry was unsafe, the mayor said.", ["The ferry was unsafe."]),
        ("The mayor did not say that the ferry was unsafe.", []),
        ("The ferry, which was not insured, sank on Friday.", []),
        ("The ferry hit a rock. It lost power.", ["The ferry hit a rock and lost power."]),
        ("The ship hit a rock. The ship was sold.", ["The ship hit a rock and was sold."]),
        ("The ferry hit a rock. They lost power.", []),
        ("The ferry hit a rock. The bridge lost power.", []),
        ("The ferry hit a rock. It hit a big rock.", []),
    ],
)
def test_c17s_rewriting(text, rewritings):
    need_parser()
    candidates = Candidates(task("Why?", text).documents, "en_core_web_sm", 0.3, 40)
    assert candidates.texts[candidates.sentences :] == rewritings


@pytest.mark.neural
def test_c17_compresses_unless_that_loses_a_query_term():
    need_parser()
    text = "The ferry (built in Glasgow) sank on Friday."
    assert qe.summarizer("c17").summarize("Why?", text) == "The ferry sank on Friday."
    assert qe.summarizer("c17").summarize("Glasgow", text) == text


@pytest.mark.neural
def test_c17_keeps_to_the_query_among_many_sentences_about_something_else():
    need_parser()
    chatter = [f"Thank you all very much, group {number}." for number in range(40)]
    answer = ["Rust stopped the ferry on Friday.", "Repairs to the ferry cost far too much."]
    summary = qe.summarizer("c17(weights=[1, 1, 1, 0], shortlist=1)").summarize(
        "ferry", [*chatter, *answer, answer[0], answer[0]], 14
    )
    assert sorted(summary.split("\n")) == sorted(answer)


def test_c17s_relevance_weighs_a_query_word_by_its_idf():
    terms = Terms(["Ferry, ferry and rust.", "A ferry.", "Bread."])
    common, rare = np.log(4 / 3) + 1, np.log(4 / 2) + 1
    assert c17.semantic_relevance(terms, "ferry rust") == pytest.approx([common + rare, common, 0])


@pytest.mark.neural
def test_c17s_objective_is_its_formula_and_is_submodular():
    need_parser()
    candidates = Candidates(FERRY.documents, "en_core_web_sm", 0.3, 40)
    landscape = qe.summarizer("c17").measure(FERRY, candidates, list(range(len(candidates.texts))))
    vectors = candidates.terms.vectors.toarray()
    cosines = vectors[: candidates.sentences] @ vectors.T
    relevance = np.arange(len(vectors), dtype=float)
    sources = FERRY.documents.sources
    held = sum((vectors[: len(sources)][sources == n] > 0).any(axis=0) for n in set(sources))

    def parts(chosen):
        return np.array(
            [
                held[vectors[chosen].any(axis=0)].sum(),
                np.minimum(cosines[:, chosen].sum(1), 0.1 * cosines.sum(1)).sum(),
                np.sqrt(np.bincount(landscape.clusters[chosen], cosines.mean(0)[chosen])).sum(),
                relevance[chosen].sum(),
            ]
        )

    for first, second in combinations(range(0, len(vectors), 5), 2):
        objective = c17.Objective(landscape, relevance, (1, 2, 3, 4))
        assert objective.gain(second) == pytest.approx(objective.alone[second])
        objective.add(first)
        assert objective.gain(second) <= objective.alone[second] + 1e-12
        objective.add(second)
        expected = (parts([first, second]) / parts(slice(None))) @ [1, 2, 3, 4]
        assert objective.value == pytest.approx(expected)


@pytest.mark.neural
def test_stored_parses_are_read_without_the_parser(tmp_path, monkeypatch):
    def entities():
        documents = type(FERRY.documents)(["The ferry sailed to Norway."], tmp_path)
        return [each.text for each in parses(documents, "en_core_web_sm")[0].ents]

    parser = need_parser()
    assert entities() == ["Norway"]
    monkeypatch.setattr(type(parser), "parse", None)
    assert entities() == ["Norway"]


@pytest.mark.neural
def test_l21_matches_meaning_where_bm25_matches_words():
    need_model(MINILM)
    documents = ["The physician treated the sick child.", "Doctor Who is a television show."]
    query = "a doctor cured an ill kid"
    assert qe.summarizer("l21(semantic=1)").summarize(query, documents, 6) == documents[0]
    assert qe.summarizer("l21(semantic=0)").summarize(query, documents, 6) == documents[1]
    assert qe.summarizer("l21(retrieved=1, semantic=0)").summarize(query, documents) == documents[1]
