"""How Rust, Java and C or C++ projects are built and tested by hand. Nothing here is shared with HydraNet."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import reports

ENV = {"MAVEN_OPTS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xss16m", "RUSTUP_TOOLCHAIN": "stable"}
MAVEN = "mvn -B test -Dmaven.test.failure.ignore " + " ".join(
    f"-D{check}.skip" for check in ("checkstyle", "rat", "jacoco", "spotless.check", "spotbugs", "pmd", "enforcer")
)
MAVEN_REPORTS = "find . -path '*/surefire-reports/TEST-*.xml'"
CONFIGURE = "cmake -B build -DURIPARSER_BUILD_DOCS=OFF"


@dataclass(frozen=True)
class Build:
    runner: str
    manifests: tuple[str, ...]
    install: str
    test: str
    read: Callable[[str], reports.Results]


def cargo(output: str) -> reports.Results:
    results = reports.Results()
    seen: Counter[str] = Counter()
    for name, outcome in re.findall(r"^test (.+?) \.\.\. (ok|FAILED)$", output, re.MULTILINE):
        test = re.sub(r" \(line \d+\)", "", name)
        seen[test] += 1
        if outcome == "ok":
            results.passed.add(f"{test} #{seen[test]}")
        else:
            results.fail(f"{test} #{seen[test]}")
    return results


def maven(output: str) -> reports.Results:
    documents = re.findall(r"^<testsuite [\s\S]*?</testsuite>", output, re.MULTILINE)
    return reports.junit(re.sub(r"&#\w+;|[\x00-\x08\x0b-\x1f]", "", f"<all>{''.join(documents)}</all>"))


def ctest(output: str) -> reports.Results:
    """A program counts as one test, unless it names its own in the manner of GoogleTest or Unity."""
    results = reports.Results()
    programs = re.findall(r"Test +#\d+: (\S+) \.+ *(Passed|\*\*\*)", output)
    google = [(name, outcome) for outcome, name in re.findall(r"\[ +(OK|FAILED) +\] (\w\S*\.\S+)", output)]
    unity = re.findall(r":\d+:(\w+):(PASS|FAIL)", output)
    for test, outcome in programs + google + unity:
        if outcome not in ("Passed", "OK", "PASS"):
            results.fail(test)
        elif test not in results.failed:
            results.passed.add(test)
    return results


BUILDS = {
    "rust": Build(
        "cargo test",
        ("Cargo.toml", "*/Cargo.toml"),
        "git ls-files --error-unmatch Cargo.lock || rm -f Cargo.lock; cargo fetch",
        "cargo test --offline --workspace --no-fail-fast",
        cargo,
    ),
    "java": Build(
        "mvn test",
        ("pom.xml", "*/pom.xml"),
        f"rm -rf target */target; {MAVEN} -Dmaven.compiler.failOnError=false -Dsurefire.timeout=20 || true",
        f"{MAVEN_REPORTS} -delete; {MAVEN} -o; status=$?; {MAVEN_REPORTS} -exec cat {{}} +; exit $status",
        maven,
    ),
    "c": Build(
        "ctest",
        ("CMakeLists.txt",),
        f"rm -rf build; {CONFIGURE}",
        f"{CONFIGURE} && cmake --build build && ctest --test-dir build -V",
        ctest,
    ),
}
