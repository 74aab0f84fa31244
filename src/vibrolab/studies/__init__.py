"""The papers' protocols. Each ``reproduce()`` tabulates the published results beside ours."""

import lazy_loader

STUDIES: tuple[str, ...] = ("esnpe", "feature-pool", "miv-emd", "npd", "crnpe")
STUDIES += ("contest", "unseen-bearing", "other-rig", "remaining-life")
_SUPPORT_MODULES = ("bench", "cnn", "hard_task", "ladder")

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submodules=[*_SUPPORT_MODULES, *(name.replace("-", "_") for name in STUDIES)]
)
