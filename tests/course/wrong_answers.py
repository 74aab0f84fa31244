"""Plausible mistakes, by lab and task, as (correct text, replacement) in the master's answer."""

MUTATIONS = {
    "lab1": {
        "implement-frequencies": [
            ("abs(inner_rpm - outer_rpm)", "inner_rpm"),
            ("abs(", "("),
            (" / 60", ""),
        ],
        "implement-envelope": [
            (" * (f > 0)", ""),
            ("2 * np.fft.fft", "np.fft.fft"),
            ("(2 * width**2)", "width**2"),
        ],
        "implement-spikiness": [
            ("e**2 / np.mean(e**2)", "e / np.mean(e)"),
            ("np.log(", "np.log2("),
            (" / np.mean(e**2)", ""),
        ],
        "experiment": [
            ("best_envelope = max(", "best_envelope = min("),
            ("spectrum.amplitudes * is_near_fault", "spectrum.amplitudes * ~is_near_fault"),
            (") < abs(", ") > abs("),
        ],
    },
    "lab2": {
        "implement-vmd": [
            ("[np.argsort(centres)]", ""),
            ("1 + alpha *", "1 + alphas[0] *"),
            ("target - spectra.sum(axis=0) + spectra[k]", "target"),
        ],
        "implement-selection": [
            (
                "2 + np.argmax(-np.diff(trends[order])[1:])",
                "1 + np.argmax(-np.diff(trends[order]))",
            ),
            ("trends = abs(", "trends = ("),
            (".argsort(axis=0).argsort(axis=0)", ""),
        ],
        "experiment": [
            ("fit(F[:220])", "fit(F)"),
            ("fit(Z[:100])", "fit(Z[:50])"),
            ("[-1] / model.radius_", "[-1]"),
        ],
        "repair": [
            ("n_healthy]", "2]"),
            ("n_healthy]", "100]"),
            ("F[:n_healthy].std", "F.std"),
            ("return np", "return 0 * np"),
        ],
    },
    "lab3": {
        "implement-criterion": [
            ("groups[:, None] == groups", "np.eye(len(X), dtype=bool)"),
            ("((X[:, None] - X) ** 2)", "abs(X[:, None] - X)"),
            ("np.inf", "0"),
        ],
        "implement-search": [
            ("remove(max(", "remove(min("),
            ("[g for g in selected if g != f]", "[f]"),
            ("> n_features", ">= n_features"),
        ],
        "experiment": [
            ("argsort(-scores)", "argsort(scores)"),
            ("scores.max()", "scores.argmax()"),
            ("by_search = group", "by_search = 100 * group"),
        ],
        "repair": [
            ("cv=splits", "cv=3"),
            ("return cross", "return 0 * cross"),
            ("(model, X,", "(model[-1], model[0].fit_transform(X, y),"),
        ],
    },
    "lab4": {
        "implement-emd": [
            ("np.diff(centres)", "centres[1:]"),
            ("[..., :-1] @ np.diff(centres)", ".sum(axis=2)"),
            ("cdf_differences = abs(", "cdf_differences = ("),
        ],
        "implement-impact": [
            ("X.std(", "X.mean("),
            ("- d)).mean(axis=0).sum()", "- d)).sum()"),
            (
                "abs(predict(X + d) - predict(X - d)).mean(axis=0)",
                "abs((predict(X + d) - predict(X - d)).mean(axis=0))",
            ),
        ],
        "experiment": [
            ("emd_matrix.mean()", "np.median(emd_matrix)"),
            ("argmin", "argmax"),
            ("(0, 0.5)", "(0, -0.5)"),
        ],
        "repair": [
            (
                "return np.flatnonzero(cut.starts + cut.X.shape[-1] <= cut.starts[test].min()), test",
                "return np.append(np.flatnonzero(cut.starts + cut.X.shape[-1] <= cut.starts[test].min()), test[:1]), test[1:]",
            ),
            (" + cut.X.shape[-1] <=", " <"),
            ("<= cut.starts[test].min()", "<= 3000"),
            ("cut.X.shape[-1]", "512"),
        ],
    },
    "lab5": {
        "implement-npd": [
            ("(p + p.T) / 2", "p"),
            (" * (1 - identity)", ""),
            ("(2 * width**2)", "width**2"),
        ],
        "implement-lpp": [
            ("degrees @ X / degrees.sum()", "X.mean(axis=0)"),
            ("[0][:n]", "[0][::-1][:n]"),
            (", X.T @ np.diag(degrees) @ X", ""),
        ],
        "experiment": [
            ("fit(X[:100])", "fit(X)"),
            (".ratio", ".between"),
            ("estimator(5)", "estimator(2)"),
        ],
        "repair": [
            ("fit(train_X, train_y)", "fit(test_X, test_y)"),
            ("score(test_X, test_y)", "best_score_"),
            ("return search", "return 0 * search"),
        ],
    },
    "lab6": {
        "implement-entropy": [
            ("< r", "< r * x.std()"),
            ("-np.log", "np.log"),
            ("for s in (x, z)", "for s in (x, x)"),
        ],
        "implement-unit": [
            ("[:, -1]", "[:, 0]"),
            ("errors / len(X)", "errors"),
            ("return a *", "return a / np.linalg.norm(a) *"),
        ],
        "experiment": [
            ("fit(X[:56], y[:56])", "fit(X, y)"),
            ("seen, unseen = sil", "unseen, seen = sil"),
            ("Fusion(3)", "Fusion(2)"),
        ],
        "repair": [("cv=4", "cv=3"), ("return cross", "return 0 * cross"), (", shrinkage=0", "")],
    },
    "lab7": {
        "implement-vector": [
            ("1j * k *", "-1j * k *"),
            ("1j * k *", "1j *"),
            ("(tacho.min() + tacho.max()) / 2", "2.5"),
            ("2 * np.mean", "np.mean"),
        ],
        "implement-corrections": [
            ("np.diff(readings, axis=0)", "(readings[1:] - readings[0])"),
            ("-readings[0]", "readings[0]"),
            ("None]).T", "None])"),
        ],
        "experiment": [
            ("my_run(4, 4)", "my_run(0, 4)"),
            ("mass_1, mass_2 = c", "mass_2, mass_1 = c"),
            ("= corrections", "= -corrections"),
            ("= corrections", "= 0.5 * corrections"),
        ],
        "repair": [
            (" % 360", ""),
            ("abs(mean),", "np.mean(amplitudes),"),
            ("np.radians(degrees)", "degrees"),
        ],
    },
    "lab8": {
        "implement-speed": [
            (" * (abs(speeds / nameplate - 1) <= 0.1)", ""),
            ("16 *", "1 *"),
            ("60 * np", "np"),
        ],
        "implement-velocity": [
            ("**2) / 2)", "**2))"),
            ("(2 * np.pi * f[is_in_band])", "f[is_in_band]"),
            ("np.sqrt(np.sum(amplitudes**2) / 2)", "amplitudes.sum() / 2**0.5"),
        ],
        "experiment": [
            ("result.fault if result.is_named", "'ball' if result.is_named"),
            ("if result.is_named", "if True"),
            ("### END SOLUTION", "verdicts = ['outer'] * 4"),
            ("velocity_1x > 7", "velocity_1x < 7"),
        ],
        "repair": [
            (".max()", ".mean()"),
            ("axes.std(axis=1)", "np.sqrt(np.mean(axes**2, axis=1))"),
            ("axis=1", "axis=0"),
        ],
    },
}
