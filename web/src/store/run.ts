import { api, asRefusal, Refusal } from "../api/client";
import type { Frame, NewSignal } from "../api/schema";
import { follow } from "../api/stream";
import { pause } from "./replay";
import { noRun, patch, show, store } from "./state";
import { announce } from "./toasts";

/** Loads a run and follows it, from the event `moment` if one is given. It returns the way to close it. */
export function openRun(name: string, moment?: number): () => void {
  let open = true;
  let stop = () => {};

  async function load() {
    try {
      const run = await api.run(name);
      if (!open) return;
      patch("currentRun", { run });
      // By its whole id: `last` may name another run after a reconnection.
      stop = follow(run.run, {
        after: () => store.getState().logs.events.length,
        receive: (frame) => receive(frame, moment),
        connected: (stream) => patch("connection", { stream }),
      });
    } catch (thrown) {
      const error = asRefusal(thrown);
      if (open && error.unreachable) setTimeout(() => void load(), 500);
      else if (open) patch("currentRun", { error });
    }
  }

  patch("currentRun", { name });
  void load();
  return () => {
    open = false;
    stop();
    pause();
    store.setState(noRun());
    patch("connection", { stream: true });
  };
}

function receive(frame: Frame, moment?: number): boolean {
  if (frame.error) {
    patch("currentRun", { error: new Refusal(frame.error, 500) });
    return false;
  }
  const { logs, currentRun, replay } = store.getState();
  const events = frame.events.length > 0 ? logs.events.concat(frame.events) : logs.events;
  const upToDate = events.length >= frame.head;
  if (!currentRun.caughtUp && upToDate) {
    // What happened before the page opened is no news, so a reload repeats no toast.
    show(events, Math.min(moment ?? Infinity, events.length));
    patch("replay", { active: moment !== undefined });
    patch("currentRun", { caughtUp: true });
  } else if (events !== logs.events && currentRun.caughtUp && !replay.active) {
    show(events, events.length);
    announce(frame.events);
  } else if (events !== logs.events) {
    store.setState({ logs: { events, shown: logs.shown } });
  }
  patch("currentRun", { attended: frame.attended });
  return events.at(-1)?.type !== "RUN_COMPLETE";
}

/** Signals the open run. What comes of it arrives as events, like everything else. */
export async function steer(signal: NewSignal) {
  const { run } = store.getState().currentRun;
  if (run) await api.signal(run.run, signal);
}
