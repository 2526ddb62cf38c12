"""The fixed rule that says which commits are candidates, and what a commit's diff says about it.

A candidate is a commit with one parent, reachable from the project's newest commit in projects.tsv, which
- has "fix", "fixes", "fixed", "bug" or "bugfix" as a word of its subject,
- changes at least one test file, by at most 300 lines in all,
- changes one to four source files, one of which its parent has, by at most 150 lines in all,
- changes no manifest or lock file, so that it and its parent share one install.
Candidates are taken newest first. The module of tests at the end of a Rust file counts as a test file.
"""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from projects import Project, git

SAYS_FIX = re.compile(r"\b(fix(es|ed)?|bug(fix)?)\b", re.IGNORECASE)
TEST = re.compile(
    r"(^|/)(tests?|__tests__|testdata|spec)/|(^|/)(test_[^/]*\.py|test\.js|(xml)?tests?\.(rs|c|cpp))$"
    r"|_test\.go$|\.(test|spec)\."
)
INLINE_TESTS = re.compile(r"^#\[cfg\((all\()?test\b.*\n(#.*\n)*mod \w+ \{", re.MULTILINE)
NOT_SHIPPED = re.compile(r"^(_?docs?|_?examples?|bench(marks?)?|scripts|support)/|\.d\.[cm]?ts$|\.test-d\.ts$")
SOURCE = {"python": r"\.py$", "node": r"\.[cm]?[jt]s$", "go": r"\.go$"}
SOURCE |= {"rust": r"\.rs$", "java": r"\.java$", "c": r"\.[ch](c|h|pp)?$"}
MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|package\.json|go\.(mod|sum)|Cargo\.toml|pom\.xml|[^/]*[.-]lock(\.\w+)?)$"
)
IMPORT = re.compile(r'^\s*(import\b|use |from \S+ import\b|\} from\b|(const|let|var) .*\brequire\(|(\w+ )?"[\w./-]+"$)')
TOKEN = re.compile(r"\w+|[^\w\s,;'\"`()]")


@dataclass(frozen=True)
class Commit:
    repo: Path
    id: str
    parent: str
    sources: list[str]
    """Only those that both the commit and its parent have."""
    tests: list[str]

    def diff(self, *paths: str, context: int = 3) -> str:
        return git(self.repo, "diff", "--binary", "--no-renames", f"-U{context}", self.parent, self.id, "--", *paths)

    def text(self, revision: str, path: str) -> str:
        return git(self.repo, "show", f"{revision}:{path}")

    def edit(self, path: str, text: str, context: int = 3) -> str:
        """The patch from the parent's version of a file to text."""
        before = lines(self.text(self.parent, path))
        diff = difflib.unified_diff(before, lines(text), f"a/{path}", f"b/{path}", n=context)
        body = "".join(line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in diff)
        return body and f"diff --git a/{path} b/{path}\n{body}"

    def mixture(self, path: str, code: str, tests: str) -> str:
        """A source file with the code of one revision and the inline tests of another."""
        return halves(self.text(code, path))[0] + halves(self.text(tests, path))[1]

    def tests_only(self, context: int = 3, but: str = "") -> str:
        """The patch on the parent that holds the commit's tests, but for those inside one source file."""
        inline = [self.edit(p, self.mixture(p, self.parent, self.id), context) for p in self.sources if p != but]
        return (self.diff(*self.tests, context=context) if self.tests else "") + "".join(inline)

    def fix_only(self) -> str:
        """The patch on the parent that holds all but the commit's tests."""
        rest = self.diff(*(f":!{path}" for path in self.tests + self.sources))
        return rest + "".join(self.edit(path, self.mixture(path, self.id, self.parent)) for path in self.sources)

    def new_names(self) -> set[str]:
        """The words of the fixed source files that none of them had before."""

        def words(revision: str) -> set[str]:
            return {word for path in self.sources for word in re.findall(r"\w+", self.text(revision, path))}

        return words(self.id) - words(self.parent)

    def rewrites_tests(self) -> bool:
        """Whether a test file loses or changes a line, apart from imports, comments, quotes, commas and layout."""
        for hunk in re.split(r"^(?:@@|diff --git) .*$", self.tests_only(context=0), flags=re.MULTILINE):
            if not hunk.startswith("\n-") or hunk.startswith("\n--- "):
                continue
            removed, added = (significant(hunk, sign) for sign in "-+")
            if removed and removed not in added:
                return True
        return False


def lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def halves(source: str) -> tuple[str, str]:
    """A source file's code, and the module of tests that follows it."""
    at = found.start() if (found := INLINE_TESTS.search(source)) else len(source)
    return source[:at], source[at:]


def significant(hunk: str, sign: str) -> str:
    lines = [line[1:] for line in hunk.splitlines() if line.startswith(sign)]
    code = [line for line in lines if not IMPORT.match(line) and not line.lstrip().startswith(("#", "//"))]
    return " ".join(TOKEN.findall(" ".join(code)))


def candidate(repo: Path, language: str, commit: str) -> Commit | None:
    parent = git(repo, "rev-parse", f"{commit}^").strip()
    changed = {}
    for line in git(repo, "diff", "--numstat", "--no-renames", parent, commit).splitlines():
        added, removed, path = line.split("\t")
        changed[path] = 0 if added == "-" else int(added) + int(removed)
    tests = [path for path in changed if TEST.search(path)]
    code = [p for p in changed if p not in tests and re.search(SOURCE[language], p) and not NOT_SHIPPED.search(p)]
    if not 1 <= len(code) <= 4 or any(MANIFEST.search(path) for path in changed):
        return None
    if sum(changed[path] for path in tests) > 300 or sum(changed[path] for path in code) > 150:
        return None
    kept = git(repo, "diff", "--name-only", "--no-renames", "--diff-filter=M", parent, commit, "--", *code)
    found = Commit(repo, commit, parent, kept.splitlines(), tests)
    return found if kept and (tests or language == "rust" and found.tests_only()) else None


def candidates(repo: Path, project: Project) -> Iterator[Commit]:
    for line in git(repo, "log", "--no-merges", "--min-parents=1", "--format=%H %s", project.newest).splitlines():
        commit, _, subject = line.partition(" ")
        if SAYS_FIX.search(subject) and (found := candidate(repo, project.language, commit)):
            yield found
