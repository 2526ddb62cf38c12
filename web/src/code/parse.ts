export interface Line {
  number: number;
  text: string;
  changed: boolean;
}

/** A row of the side-by-side view: a hunk's header, or a line of either side or both. */
export interface Row {
  header?: string;
  before?: Line;
  after?: Line;
}

export interface FileDiff {
  path: string;
  /** What git says in place of lines or beside them, such as a new mode. */
  notes: string[];
  rows: Row[];
  added: number;
  removed: number;
}

/** Reads git's unified diff. Within a change, removed and added lines are paired in order. */
export function parseDiff(patch: string): FileDiff[] {
  return patch
    .split(/^diff --git /m)
    .slice(1)
    .map(parseFile);
}

function parseFile(text: string): FileDiff {
  const [names = "", ...lines] = text.split("\n");
  const file: FileDiff = { path: pathOf(names), notes: [], rows: [], added: 0, removed: 0 };
  let [before, after, unpaired] = [0, 0, 0];
  for (const line of lines) {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    const text = line.slice(1);
    if (hunk) {
      [before, after, unpaired] = [Number(hunk[1]), Number(hunk[2]), file.rows.push({ header: line })];
    } else if (file.rows.length === 0) {
      if (line === "GIT binary patch") return { ...file, notes: [...file.notes, "binary file"] };
      if (/^(new|old|deleted) /.test(line)) file.notes.push(line.replace(" mode 100644", ""));
    } else if (line.startsWith("-")) {
      file.removed++;
      file.rows.push({ before: { number: before++, text, changed: true } });
    } else if (line.startsWith("+")) {
      file.added++;
      (file.rows[unpaired++] ??= {}).after = { number: after++, text, changed: true };
    } else if (line.startsWith(" ")) {
      unpaired = file.rows.push({
        before: { number: before++, text, changed: false },
        after: { number: after++, text, changed: false },
      });
    } else if (line.startsWith("\\")) {
      file.notes.push(`no final newline ${file.rows[unpaired] && !file.rows.at(-1)?.after ? "before" : "after"}`);
    }
  }
  return file;
}

/** Both names of a header are the same, so the second is its second half, spaces or not. */
function pathOf(names: string) {
  const name = names.slice((names.length + 1) / 2);
  if (!name.startsWith('"')) return name.slice(2);
  const escaped = name.slice(3, -1).replace(/\\([0-7]{3})|\\(["\\])|%/g, (_, octal?: string, plain?: string) => {
    return octal ? `%${parseInt(octal, 8).toString(16).padStart(2, "0")}` : (plain ?? "%25");
  });
  try {
    return decodeURIComponent(escaped);
  } catch {
    return name; // not UTF-8
  }
}

/** The part of a line that differs from its partner, if the two have enough in common for that to help. */
export function changedSpan(text: string, other: string): [number, number] {
  const shorter = Math.min(text.length, other.length);
  let [head, tail] = [0, 0];
  while (head < shorter && text[head] === other[head]) head++;
  while (head + tail < shorter && text.at(-1 - tail) === other.at(-1 - tail)) tail++;
  while (/\w/.test(text.charAt(head - 1))) head--;
  return text.slice(0, head).trim().length + tail > 2 ? [head, text.length - tail] : [0, 0];
}
