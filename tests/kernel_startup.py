"""Runs at the start of every kernel that a test launches; see conftest.py."""


def _configure_kernel():
    """Imports stay local, so that a notebook cannot use a name that it did not import."""
    import json
    import os
    import warnings

    for category in DeprecationWarning, PendingDeprecationWarning, FutureWarning:
        warnings.filterwarnings("error", category=category, module=r"__main__|vibrolab\b")
    if os.environ.get("VIBROLAB_TEST_NBVAL") != "1":
        return

    from vibrolab.plots import Explorer

    def raise_warning(message, *_):
        """A warning that the reader would see fails the cell, as it fails a strict build."""
        raise message

    def display_and_check(explorer):
        """An explorer shows its errors instead of raising them, and only on a move."""
        display_explorer(explorer)
        for index, control in enumerate(explorer.controls):
            positions = [other.default for other in explorer.controls]
            for position, label in enumerate(control.labels):
                positions[index] = position
                error = json.loads(explorer.state(positions)).get("error")
                assert error is None, f"{control.name}={label}: {error}"

    display_explorer = Explorer._ipython_display_
    Explorer._ipython_display_ = display_and_check
    warnings.showwarning = raise_warning


if __name__ == "__main__":
    _configure_kernel()
