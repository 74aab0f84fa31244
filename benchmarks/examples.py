"""Every public function and class that no other group times, in its docstring's example.

These are the catalogs, loaders, notebook helpers and the steps of each paper's protocol.
"""

import dataclasses
import doctest
import inspect
import io
import re
from contextlib import redirect_stdout
from functools import partial
from importlib import import_module

import vibrolab
from benchmarks import GROUPS, generate_case_pairs
from benchmarks.harness import Case
from vibrolab import studies


def list_public_members(module):
    """Yield the module's public functions and classes, except result types and exceptions."""
    for name, member in inspect.getmembers(module, callable):
        is_result = inspect.isclass(member) and issubclass(member, tuple | Exception)
        is_result |= dataclasses.is_dataclass(member) and not hasattr(member, "fit")
        is_local = getattr(member, "__module__", "").startswith(module.__name__)
        if is_local and name[0] != "_" and not is_result:
            yield name, member


def run_example(source, member):
    with redirect_stdout(io.StringIO()):
        exec(source, dict(vars(inspect.getmodule(member))))


def generate_fixed_cases():
    titles = " ".join(case.name for group in GROUPS for case, _ in generate_case_pairs(group))
    timed_names = {"Explorer", "reproduce", *re.findall(r"`(\w+)`", titles)}
    packages = [name for name in vibrolab.__all__ if name != "studies"]
    for package in [*packages, *(f"studies.{name}" for name in studies.__all__)]:
        for name, member in list_public_members(import_module(f"vibrolab.{package}")):
            examples = doctest.DocTestParser().get_examples(member.__doc__ or "")
            if examples and name not in timed_names:
                source = compile("".join(example.source for example in examples), name, "exec")
                run = partial(run_example, source, member)
                yield Case(f"`{package}.{name}`", "Its example", run)
