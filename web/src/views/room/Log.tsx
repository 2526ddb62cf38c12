import { ArrowDown, Hourglass, SearchX } from "lucide-react";
import { memo, useLayoutEffect, useMemo, useRef, useState } from "react";
import type { Event } from "../../api/schema";
import { useStore } from "../../store";
import { elapsed, plural } from "../../ui/format";
import { Notice } from "../../ui/Notice";
import type { Inspect } from "./Inspector";
import { lineOf, lookOf } from "./looks";
import { Panel } from "./Panel";
import { useViewport } from "./useViewport";

/** As in room.css. */
const rowHeight = 28;
const spareRows = 8;

export function Log({ inspect }: { inspect: Inspect }) {
  const { events, shown } = useStore((s) => s.logs);
  const [query, setQuery] = useState("");
  const [following, setFollowing] = useState(true);
  const [ref, view] = useViewport();
  const lastTop = useRef(0);
  const rows = useMemo(() => {
    const wanted = query.trim().toLowerCase();
    const past = events.slice(0, shown);
    return wanted
      ? past.filter((e) => `${e.type} ${lookOf(e).label} ${lineOf(e)}`.toLowerCase().includes(wanted))
      : past;
  }, [events, shown, query]);

  useLayoutEffect(() => {
    if (!following || !ref.current) return;
    ref.current.scrollTop = ref.current.scrollHeight;
    lastTop.current = ref.current.scrollTop;
  }, [following, rows.length, view.height, ref]);

  function onScroll({ scrollTop, scrollHeight, clientHeight }: HTMLElement) {
    if (scrollHeight - scrollTop - clientHeight < rowHeight / 2) setFollowing(true);
    else if (scrollTop < lastTop.current) setFollowing(false);
    lastTop.current = scrollTop;
  }

  const fitting = Math.ceil(view.height / rowHeight);
  const top = Math.min(Math.floor(view.top / rowHeight), rows.length - fitting);
  const first = Math.max(0, top - spareRows);
  const aside = (
    <>
      <span className="faint total">{plural(rows.length, "event")}</span>
      <input
        type="search"
        aria-label="Filter the log"
        placeholder="Filter"
        value={query}
        onChange={(e) => setQuery(e.target.value)}
      />
    </>
  );
  return (
    <Panel name="Log" aside={aside}>
      <div
        className="scroll"
        ref={ref}
        tabIndex={0}
        role="group"
        aria-label="Events"
        onScroll={(e) => onScroll(e.currentTarget)}
      >
        {rows.length === 0 && (
          <Notice
            icon={query ? SearchX : Hourglass}
            title={query ? "No event fits the filter" : "Waiting for the first event"}
          />
        )}
        <ol style={{ height: rows.length * rowHeight, paddingTop: first * rowHeight }}>
          {rows.slice(first, top + fitting + spareRows).map((event) => (
            <Row key={event.seq} event={event} start={events[0]?.time ?? event.time} inspect={inspect} />
          ))}
        </ol>
      </div>
      {!following && (
        <button className="follow" onClick={() => setFollowing(true)}>
          <ArrowDown /> Newest
        </button>
      )}
    </Panel>
  );
}

const Row = memo(function Row({ event, start, inspect }: { event: Event; start: string; inspect: Inspect }) {
  const look = lookOf(event);
  return (
    <li value={event.seq} className={look.tone} data-type={event.type}>
      <button onClick={() => inspect({ event })}>
        <time dateTime={event.time}>{elapsed(start, event.time)}</time>
        <span className="attempt">{event.attempt && `#${event.attempt}`}</span>
        <look.icon />
        <b>{look.label}</b>
        <span className="line">{lineOf(event)}</span>
      </button>
    </li>
  );
});
