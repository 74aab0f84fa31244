"""Attributes submissions to students. The result depends only on the set of submissions."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath

from vibrolab.grading._roster import Student
from vibrolab.grading._submissions import VERSION_PATTERN, Submission, normalize_id

_GENERIC_WORDS_PATTERN = re.compile(r"\b(lab ?\d?\d?|late|final|download|(re)?submission)s?\b")

type StudentIndex = dict[str, Student]  # by each id and name, as _make_key spells it
type Sender = Student | str  # a string is a key for a sender whom the path does not identify


def group_by[K, T](items: Iterable[T], get_key: Callable[[T], K]) -> dict[K, list[T]]:
    """Return the ``items`` that have each key, in their order."""
    groups = defaultdict(list)
    for item in items:
        groups[get_key(item)].append(item)
    return groups


def _make_key(text: str) -> str:
    """Return the case-folded words of ``text``, separated by single spaces."""
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def _remove_generic_words(text: str) -> str:
    return _make_key(_GENERIC_WORDS_PATTERN.sub("", _make_key(text)))


def _index_students(students: Iterable[Student]) -> StudentIndex:
    """Return the index, without the keys that several students share."""
    candidates = defaultdict(set)
    for student in students:
        words = _make_key(student.name).split()
        # A name may begin with the surname, and Canvas removes its spaces.
        names = [sep.join(words[i:] + words[:i]) for i in range(len(words)) for sep in (" ", "")]
        account = student.account and f"{student.platform} {student.account}"
        for text in *student.ids, *names, account, student.email, student.email.partition("@")[0]:
            candidates[_make_key(text)].add(student)
    return {key: matches.pop() for key, matches in candidates.items() if key and len(matches) == 1}


def _infer_students(history: set[Submission]) -> set[Student]:
    """Return a substitute for the roster: the declared ids, and the students' directories.

    A directory is a student's if a sibling in its download is named after the id declared in it.
    """
    directories = [(s, path) for s in history for path in PurePosixPath(s.path).parents]
    confirmed = {
        (s.download_id, path.parent)
        for s, path in directories
        if s.declared_id and normalize_id(path.name) == s.declared_id
    }
    ids = {submission.declared_id for submission in history}
    for s, path in directories:
        is_explained = s.declared_id and s.declared_id in s.path.casefold()
        if (s.download_id, path.parent) in confirmed and not is_explained:
            ids.add(normalize_id(path.name))
    return {Student("", (student_id,)) for student_id in ids}


def _find_username(submission: Submission, download: list[Submission], index: StudentIndex) -> str:
    """Split Blackboard's TITLE_USERNAME at the underscore that yields the most known students."""
    name = submission.name
    names = {s.name for s in download if s.name.startswith(name.partition("_")[0] + "_")}
    titles = [name[: match.end()] for match in re.finditer("_", name)]
    titles = [title for title in titles if all(other.startswith(title) for other in names)]
    title = max(titles, key=lambda t: sum(_make_key(n.removeprefix(t)) in index for n in names))
    return normalize_id(name.removeprefix(title))


def _identify_sender(s: Submission, download: list[Submission], index: StudentIndex) -> Sender:
    """Return the student whom the path of ``s`` names first. "j_smith" does not name "smith"."""
    account = f"{s.platform} {s.account}"
    if account in index:
        return index[account]
    if not s.time:
        return index.get(_make_key(s.declared_id), Student("", (s.declared_id,)))
    if s.platform == "blackboard":
        username = _find_username(s, download, index)
        return index.get(_make_key(username), Student("", (username,)))
    if s.platform:
        return index.get(_make_key(s.name), account)
    path = VERSION_PATTERN.sub("", s.path)
    words = _remove_generic_words(path).split()
    keys = [" ".join(words[i:j]) for i in range(len(words)) for j in range(len(words), i, -1)]
    return next((index[key] for key in keys if key in index), s.download_id + s.declared_id + path)


def _is_rival(claim: Submission, other: Submission, has_roster: bool) -> bool:
    """Return whether two senders who have one id may be different people."""
    if claim.platform:
        return claim.platform == other.platform and claim.account != other.account
    # Without a roster, a directory may be named after a student who is still unknown.
    has_directory = bool(_remove_generic_words(claim.path.rpartition("/")[0]))
    is_named = other.declared_id in other.path.casefold()
    return claim.download_id == other.download_id or (has_directory and is_named and not has_roster)


def _reject(submission: Submission, reason: str) -> Submission:
    """Return the submission with an error about its declared id, unless it has an error."""
    problem = f"“{submission.declared_id}” {reason}" if submission.declared_id else "is not set"
    error = submission.error or f"in {submission.path}, STUDENT_ID {problem}"
    return submission._replace(error=error)


def attribute_submissions(
    history: set[Submission], roster: list[Student]
) -> dict[Student | None, list[Submission]]:
    """Return each student's submissions, and under None those of unidentified senders.

    A path identifies its sender if it has a Blackboard username, or an account, id or name of the
    roster. Any other sender is the student whose id they declared last, unless that is contested.
    A submission that has a contested or contradictory id, or no sender, gets an ``error``.
    One that release 0.3.0 graded, which has no time, stays valid under its id.
    """
    index = _index_students(roster or _infer_students(history))
    downloads = group_by(history, lambda s: s.download_id)
    sent = group_by(sorted(history), lambda s: _identify_sender(s, downloads[s.download_id], index))
    claims = {
        key: max(group, key=lambda s: (s.declared_id != "", s)) for key, group in sent.items()
    }
    # On a roster without ids, a student owns the id that no other student has declared.
    without_ids = [sender for sender in sent if isinstance(sender, Student) and not sender.ids]
    by_claim = group_by(without_ids, lambda student: _make_key(claims[student].declared_id))
    index = {key: group[0] for key, group in by_claim.items() if key and len(group) == 1} | index

    def find_owner(sender: Sender) -> Student | None:
        declared_key = _make_key(claims[sender].declared_id)
        return sender if isinstance(sender, Student) else index.get(declared_key)

    result: dict[Student | None, list[Submission]] = defaultdict(list)
    for owner, senders in group_by(sent, find_owner).items():
        for sender in senders:
            others = (s for other in senders if other != sender for s in sent[other])
            if owner is None:
                result[None] += [_reject(s, "is not on the roster") for s in sent[sender]]
            elif sender != owner and any(
                _is_rival(claims[sender], s, bool(roster)) for s in others
            ):
                result[None] += [_reject(s, "may be another student's") for s in sent[sender]]
            else:
                for s in sent[sender]:
                    is_owners_id = index.get(_make_key(s.declared_id)) == owner
                    is_valid = is_owners_id or s.declared_id in ("", *owner.ids) or not s.time
                    result[owner].append(s if is_valid else _reject(s, "is not this student's"))
    return result
