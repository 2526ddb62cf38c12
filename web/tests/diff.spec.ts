import { expect, test } from "@playwright/test";
import { changedSpan, parseDiff } from "../src/code/parse";

test("removed and added lines are paired, and lines that look like headers are content", () => {
  const hunk = ["@@ -7,4 +7,4 @@", " same", "--- a comment", "-gone", "+++ b", " same", "+new"];
  const [file] = parseDiff(
    ["diff --git a/my b/x.sql b/my b/x.sql", "--- a/my b/x.sql", "+++ b/my b/x.sql", ...hunk, ""].join("\n"),
  );
  expect(file).toMatchObject({ path: "my b/x.sql", added: 2, removed: 2 });
  expect(
    file?.rows.slice(1).map(({ before, after }) => [before?.number, before?.text, after?.number, after?.text]),
  ).toEqual([
    [7, "same", 7, "same"],
    [8, "-- a comment", 8, "++ b"],
    [9, "gone", undefined, undefined],
    [10, "same", 9, "same"],
    [undefined, undefined, 10, "new"],
  ]);
});

test("a binary file is only named, and a quoted name is read", () => {
  const patch =
    'diff --git "a/caf\\303\\251 5%.png" "b/caf\\303\\251 5%.png"\nnew file mode 100644\nGIT binary patch\nliteral 3\n';
  expect(parseDiff(patch)).toMatchObject([{ path: "café 5%.png", notes: ["new file", "binary file"], rows: [] }]);
});

test("only the part of a line that changed is marked", () => {
  expect("return int(x)".slice(...changedSpan("return int(x)", "return round(x)"))).toBe("int");
  expect(changedSpan("abc", "xyz")).toEqual([0, 0]);
});
