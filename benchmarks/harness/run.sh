#!/bin/sh
# Usage: benchmarks/harness/run.sh TASKS REPOS [FLAG...]
# Grades three patches for each task of tasks.txt: the reference, none, and one that only edits tests. It calls no model.
# TASKS is SWE-bench Lite as JSONL, REPOS holds its clones, and the flags go to hydra batch. It needs jq.
# Each grading becomes a file beside this one; one that exists is not done again.
set -eu
here=$(dirname "$0") tasks=$1 repos=$2
shift 2
work=${TMPDIR:-/tmp}/hydra-harness
mkdir -p "$work"
jq -c '{instance_id, model_name_or_path: "empty", model_patch: ""}' "$tasks" >"$work/empty"
jq -c '{instance_id, model_name_or_path: "tests-only", model_patch: .test_patch}' "$tasks" >"$work/tests-only"

for patch in reference tests-only empty; do
	if [ ! -s "$here/$patch.jsonl" ]; then
		predictions=$work/$patch
		[ "$patch" != reference ] || predictions=reference
		hydra batch "$tasks" --json --only "$here/tasks.txt" --repos "$repos" --grade "$predictions" "$@" >"$work/report"
		jq -c '.tasks[] | {id, status, reason, ignored_tests} | del(..|nulls)' "$work/report" >"$here/$patch.jsonl"
	fi
	jq -rs --arg patch "$patch" '"\($patch): " + (group_by(.status) | map("\(length) \(.[0].status)") | join(", "))' "$here/$patch.jsonl"
done
