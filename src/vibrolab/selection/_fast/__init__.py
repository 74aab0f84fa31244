"""Fast criteria for KNN and the Gaussian SVM, which share work between the subsets of one step.

They compute the same scores as ``make_sklearn_criterion`` in ``selection/_criteria.py``, which is
the definition. ``knn`` uses the kernels in ``neighbor_search``, and ``svm`` those in ``smo``.
"""
