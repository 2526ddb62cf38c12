import { FileCode } from "lucide-react";
import { memo, use, useMemo, useState } from "react";
import { plural } from "../ui/format";
import { grammarsLoaded, highlight } from "./highlight";
import { changedSpan, parseDiff, type FileDiff, type Line } from "./parse";
import "../styles/diff.css";

const rowsAtOnce = 300;
const filesOpen = 10;

export default memo(function SideBySide({ patch }: { patch: string }) {
  use(grammarsLoaded);
  const files = useMemo(() => parseDiff(patch), [patch]);
  return files.map((file, i) => (
    <File key={`${i} ${file.path}`} file={file} initial={i < filesOpen ? rowsAtOnce : 0} />
  ));
});

function File({ file, initial }: { file: FileDiff; initial: number }) {
  const [limit, setLimit] = useState(initial);
  return (
    <div className="file">
      <p className="name">
        <FileCode />
        <b>{file.path}</b>
        <span className="faint">{file.notes.join(", ")}</span>
        <span className="green toned">+{file.added}</span>
        <span className="red toned">−{file.removed}</span>
      </p>
      {file.rows.slice(0, limit).map(({ header, before, after }, i) =>
        header ? (
          <div key={i} className="hunk">
            {header}
          </div>
        ) : (
          <div key={i} className="pair">
            <Side side="before" path={file.path} line={before} partner={after} />
            <Side side="after" path={file.path} line={after} partner={before} />
          </div>
        ),
      )}
      {file.rows.length > limit && (
        <button onClick={() => setLimit(2 * limit + rowsAtOnce)}>
          Show more: {plural(file.rows.length - limit, "line")} left
        </button>
      )}
    </div>
  );
}

function Side({ side, path, line, partner }: { side: "before" | "after"; path: string; line?: Line; partner?: Line }) {
  if (!line) return <div className="side absent" />;
  const [from, to] = line.changed && partner ? changedSpan(line.text, partner.text) : [0, 0];
  const Code = !line.changed ? "span" : side === "before" ? "del" : "ins";
  let end = 0;
  return (
    <div className={`side ${side}${line.changed ? " changed" : ""}`}>
      <span className="number">{line.number}</span>
      <Code className="code">
        {highlight(line.text, path).map(({ text, kind }, i) => {
          const start = end;
          end += text.length;
          const [a, b] = [Math.max(0, from - start), Math.max(0, to - start)];
          return (
            <span key={i} data-kind={kind}>
              {text.slice(0, a)}
              {text.slice(a, b) && <mark>{text.slice(a, b)}</mark>}
              {text.slice(b)}
            </span>
          );
        })}
      </Code>
    </div>
  );
}
