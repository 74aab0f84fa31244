"""The 2K + 8 features of Tong, Hu, Jia and Xu (2019)."""

from dataclasses import dataclass

import numpy as np

from vibrolab._arrays import Floats, check_count, safe_divide
from vibrolab.features._base import SegmentTransformer
from vibrolab.signal import envelope, indicators, vmd

# Reconstructed: the paper's table of indicators is not in the text available to us.
_INDICATORS = (
    "rms",
    "peak_to_peak",
    "skewness",
    "kurtosis",
    "crest_factor",
    "shape_factor",
    "impulse_factor",
    "margin_factor",
)


@dataclass(eq=False, repr=False)
class VMDFeatures(SegmentTransformer):
    """Describe each segment by its variational modes.

    The features are the relative energies of the K modes, the K singular values of the matrix
    whose rows are their envelopes, and eight time indicators of their sum. VMD iterates in single
    precision, whose error is far below the noise of any recording.

    Parameters
    ----------
    n_modes : int
        The number of modes, K.
    alpha : float
        Bandwidth penalty; see :func:`vibrolab.signal.vmd`.
    channels : sequence of str, optional
        Channel names, for the features' names.
    n_jobs : int
        Threads to use; -1 uses every core.

    References
    ----------
    Tong, Hu, Jia and Xu (2019); chapter 5.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(4, 1024))
    >>> features = VMDFeatures(n_modes=3).fit(X)
    >>> features.transform(X).shape, features.get_feature_names_out()[3]
    ((4, 14), 'singular_value_1')
    """

    n_modes: int = 5
    alpha: float = 2000

    def _list_feature_names(self) -> list[str]:
        modes = range(1, check_count(self.n_modes, "n_modes") + 1)
        per_mode = [f"{kind}_{k}" for kind in ("energy_share", "singular_value") for k in modes]
        return [*per_mode, *_INDICATORS]

    def _compute_features(self, signals: Floats) -> Floats:
        modes = vmd(signals, self.n_modes, alpha=self.alpha, dtype=np.float32, n_jobs=1).modes
        energy = np.vecdot(modes, modes)
        relative_energies = safe_divide(energy, energy.sum(axis=1, keepdims=True))
        envelopes = envelope(modes)
        # The singular values of S are the square roots of the eigenvalues of the K x K matrix S S'.
        eigenvalues = np.linalg.eigvalsh(envelopes @ envelopes.mT)[:, ::-1]
        denoised = indicators(modes.sum(axis=1))
        statistics = [denoised[name] for name in _INDICATORS]
        return np.column_stack([relative_energies, np.sqrt(eigenvalues.clip(0)), *statistics])
