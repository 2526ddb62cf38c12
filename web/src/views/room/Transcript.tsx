import { Inbox } from "lucide-react";
import { useCallback } from "react";
import { api } from "../../api/client";
import { useLoad } from "../../api/hooks";
import type { Event } from "../../api/schema";
import { Loading, Notice, Problem } from "../../ui/Notice";
import { lineOf, lookOf } from "./looks";

/** Events with the whole of their text: a reply, a command, its output. */
export function Outputs({ run, events }: { run: string; events: Event[] }) {
  return (
    <div className="scroll transcript" tabIndex={0} role="group" aria-label="Output">
      {events.length === 0 && <Notice icon={Inbox} title="Nothing ran at this point" />}
      {events.map((event) => (
        <Output key={event.seq} run={run} event={event} />
      ))}
    </div>
  );
}

function Output({ run, event }: { run: string; event: Event }) {
  const { text = "", ref } = event.detail ?? {};
  const { data, error } = useLoad(
    useCallback(async () => (ref ? (await api.text(run, ref)).text : text), [run, ref, text]),
  );
  const look = lookOf(event);
  return (
    <article className={look.tone}>
      <p>
        <look.icon />
        <b>{look.label}</b>
        <span>{lineOf(event)}</span>
      </p>
      <Problem error={error} />
      {data === undefined && !error && <Loading what="Loading" />}
      {data && data !== event.summary && (
        <pre>{(event.type === "TOOL_CALLED" && event.tool === "Edit" ? asBlocks(data) : data).trimEnd()}</pre>
      )}
      {event.call?.instructions?.map((instruction, i) => (
        <pre key={i}>Its prompt held the override: {instruction}</pre>
      ))}
      {event.branch?.weighed && (
        <pre>{event.branch.weighed.map((h) => `${h.weight.toFixed(2)}  ${h.text}`).join("\n")}</pre>
      )}
    </article>
  );
}

/** An edit is recorded as JSON, and reads better in the form that models write. A refused one may be anything. */
function asBlocks(recorded: string) {
  try {
    const blocks = JSON.parse(recorded) as { path: string; search: string; replace: string }[];
    const lines = (text: string) => (text === "" || text.endsWith("\n") ? text : `${text}\n`);
    return blocks
      .map((b) => `${b.path}\n<<<<<<< SEARCH\n${lines(b.search)}=======\n${lines(b.replace)}>>>>>>> REPLACE`)
      .join("\n\n");
  } catch {
    return recorded;
  }
}

/** The exact messages of a model call. The reply is last, and what is new comes just before it. */
export function Prompt({ run, conversation }: { run: string; conversation: string }) {
  const { data: messages, error } = useLoad(
    useCallback(() => api.conversation(run, conversation), [run, conversation]),
  );
  const replied = messages?.slice(0, -1).findLastIndex((m) => m.role === "assistant") ?? -1;
  return (
    <div className="scroll transcript" tabIndex={0} role="group" aria-label="Prompt">
      <Problem error={error} />
      {!messages && !error && <Loading what="Loading the prompt" />}
      {messages?.map((message, i) => {
        const text = [message.content, ...(message.tool_calls ?? []).map((call) => `${call.name} ${call.arguments}`)]
          .filter(Boolean)
          .join("\n");
        return (
          <details
            key={i}
            open={i > replied && message.role !== "system"}
            className={message.role === "assistant" ? "violet" : "blue"}
          >
            <summary>
              <b>{message.role}</b> <span>{text.slice(0, 200)}</span>
            </summary>
            <pre>{text}</pre>
          </details>
        );
      })}
    </div>
  );
}
