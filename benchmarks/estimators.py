"""Embeddings, models, selection and splitters. Selection uses five folds, as do its peers."""

from functools import partial

import numpy as np
import ot
from scipy.stats import spearmanr
from sklearn.feature_selection import SequentialFeatureSelector, f_classif
from sklearn.manifold import LocallyLinearEmbedding, SpectralEmbedding
from sklearn.metrics import calinski_harabasz_score
from sklearn.model_selection import StratifiedGroupKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, OneClassSVM

from benchmarks.harness import Case, make_case, noise
from vibrolab import embedding, evaluation, models, selection
from vibrolab.studies import feature_pool


def make_classes(n_rows, n_features, n_classes):
    y = np.arange(n_rows) % n_classes
    return noise(n_rows, n_features) + 0.3 * noise(n_classes, n_features, seed=1)[y], y


def fit_and_apply(model, X, y):
    """Fit, and then transform or predict."""
    model.fit(X, y)
    return model.predict(X) if hasattr(model, "predict") else model.transform(X)


def make_model_case(model, X, y, peers=None, note=""):
    size, run = "{:,} × {}".format(*X.shape), partial(fit_and_apply, model, X, y)
    return Case(f"`{type(model).__name__}`{note}", size, run, peers or {})


def generate_embedding_cases(X, y):
    peers = {"scikit-learn's LLE": partial(LocallyLinearEmbedding(n_neighbors=10).fit, X)}
    yield make_model_case(embedding.NPE(), X, y, peers)
    peers = {"scikit-learn's eigenmaps": partial(SpectralEmbedding(n_neighbors=8).fit, X)}
    yield make_model_case(embedding.LPP(), X, y, peers)
    for cls in embedding.ESNPE, embedding.NPDLPP, embedding.CRNPE, embedding.ReferenceFusion:
        yield make_model_case(cls(), X, y)
    yield make_model_case(embedding.CRNPE(supervised=False), X, y, note=", unsupervised")
    yield make_case("500 × 18", embedding.log_npd, X)
    yield make_case("500 × 18", embedding.intrinsic_dimension, X)
    peers = {"SciPy, called": lambda: spearmanr(X, np.arange(len(X)))}
    yield make_case("500 × 18", embedding.trend, X, peers=peers)


def generate_model_cases(X, y, scale):
    yield make_model_case(models.SVDD(), X, y, note=", linear")
    peers = {"libsvm, called": partial(fit_and_apply, OneClassSVM(nu=0.05), X, y)}
    yield make_model_case(models.SVDD(kernel="rbf"), X, y, peers, ", Gaussian")
    peers = {"scikit-learn": partial(fit_and_apply, KNeighborsClassifier(), X, y)}
    yield make_model_case(models.KNNClassifier(), X, y, peers)
    yield make_model_case(models.NPDKNNClassifier(), X, y)
    yield make_model_case(models.MIVEMDClassifier(), abs(X), y)
    target = np.sin(X[:, 0]) + X[:, 1] * X[:, 2]
    yield make_model_case(models.LevenbergMarquardtRegressor(), X, target)
    yield make_case("500 × 18", models.mean_impact_values, X, y)
    rng = np.random.default_rng(0)
    A, B = rng.dirichlet(np.ones(16), 100 * scale), rng.dirichlet(np.ones(16), 100)
    pairs = np.repeat(A, len(B), axis=0).T, np.tile(B, (len(A), 1)).T
    positions = np.broadcast_to(np.arange(16.0)[:, None], pairs[0].shape)
    peers = {"POT, batched": partial(ot.wasserstein_1d, positions, positions, *pairs)}
    yield make_case("10,000 pairs of 16", models.emd_matrix, A, B, peers=peers)
    a, b = rng.dirichlet(np.ones(16 * scale), 2)
    bins = np.arange(16.0 * scale)
    peers = {"POT, called": lambda: ot.emd(a, b, abs(bins[:, None] - bins))}
    yield make_case("16 bins", models.transport_plan, a, b, peers=peers)


def make_search_case(model, name, floating, n_features, X, y):
    selector = selection.SequentialSelector(model, n_features, floating=floating, progress=False)
    # scikit-learn has no floating search. Its plain SFS scores fewer subsets than our SFFS.
    peer = SequentialFeatureSelector(model, n_features_to_select=n_features)
    peers = {"scikit-learn's SFS" if floating else "scikit-learn": partial(peer.fit, X, y)}
    note = f", {'SFFS' if floating else 'SFS'} to {n_features}, {name}"
    return make_model_case(selector, X, y, peers, note)


def generate_evaluation_cases(X, y):
    peers = {"scikit-learn": partial(f_classif, X, y)}
    yield make_case("500 × 18", selection.fisher_score, X, y, peers=peers)
    peers = {"scikit-learn": partial(calinski_harabasz_score, X, y)}
    yield make_case("500 × 18", evaluation.scatter, X, y, peers=peers)
    knn, subsets = KNeighborsClassifier(5), [list(range(n)) for n in range(1, 19, 3)]
    peers = {"scikit-learn": lambda: [cross_val_score(knn, X[:, s], y) for s in subsets]}
    size = "500 × 18, six subsets"
    yield make_case(size, selection.score_subsets, knn, X, y, subsets, peers=peers)
    wide = noise(2 * len(X), 130), np.tile(y, 2)
    peers = {"scikit-learn, called if large": partial(cross_val_score, knn, *wide)}
    size = "1,000 × 130, one subset"
    yield make_case(size, selection.score_subsets, knn, *wide, [range(130)], peers=peers)
    groups = y + 4 * (np.arange(len(y)) // 100)

    def list_splits(splitter):
        return list(splitter.split(X, y, groups))

    peers = {"scikit-learn": partial(list_splits, StratifiedGroupKFold())}
    yield Case("`GroupSplit`", "500 rows", partial(list_splits, evaluation.GroupSplit()), peers)
    yield Case("`TimeBlockSplit`", "500 rows", partial(list_splits, evaluation.TimeBlockSplit()))


def generate_scaled_cases(scale):
    X, y = make_classes(500 * scale, 18, 4)
    yield from generate_embedding_cases(X, y)
    yield from generate_model_cases(X, y, scale)
    yield from generate_evaluation_cases(X, y)
    X, y = make_classes(1000 * scale, 30, 5)
    yield make_search_case(KNeighborsClassifier(5), "5-NN", False, 5, X, y)
    yield make_search_case(GaussianNB(), "naive Bayes", False, 2, X, y)


def generate_fixed_cases():
    """As many features as the paper's pool. With ten times the rows, the peers would take hours."""
    X, y = make_classes(1000, 130, 5)
    for k in 1, 5:
        for floating in False, True:
            yield make_search_case(KNeighborsClassifier(k), f"{k}-NN", floating, 5, X, y)
    yield make_search_case(SVC(), "SVM", False, 3, *make_classes(1000, 30, 5))
    patterns = feature_pool.load()
    size = "{:,} × {}".format(*patterns.features.shape)
    arguments = patterns, "pool", "SFFS"
    yield make_case(size, feature_pool.selection_curve, *arguments, note=", SFFS to 20")
