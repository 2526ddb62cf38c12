import { patch, show, store } from "./state";
import { announce } from "./toasts";

let timer = 0;

/** Shows the run as it was at an event. */
export function seek(seq: number) {
  const { events } = store.getState().logs;
  pause();
  patch("replay", { active: true });
  show(events, Math.min(Math.max(1, seq), events.length));
}

export function goLive() {
  const { events } = store.getState().logs;
  pause();
  patch("replay", { active: false });
  show(events, events.length);
}

export function pause() {
  clearTimeout(timer);
  patch("replay", { playing: false });
}

/** Plays on from the event shown, or from the start if that is the last. */
export function play() {
  const { logs, replay } = store.getState();
  seek(logs.shown < logs.events.length ? logs.shown : 1);
  patch("replay", { playing: true });

  // Every event is due relative to one anchor, so a late timer delays none after it.
  const began = performance.now();
  const recorded = (index: number) => Date.parse(store.getState().logs.events[index]?.time ?? "");
  const origin = recorded(store.getState().logs.shown - 1);
  const wait = (index: number) => (recorded(index) - origin) / replay.speed - (performance.now() - began);

  function tick() {
    const { events, shown } = store.getState().logs;
    let due = shown;
    while (due < events.length && wait(due) <= 0) due++;
    announce(events.slice(shown, due));
    if (due === events.length) {
      goLive();
      return;
    }
    if (due > shown) show(events, due);
    timer = window.setTimeout(tick, Math.min(Math.ceil(wait(due)), 60_000));
  }
  tick();
}

export function setSpeed(speed: number) {
  patch("replay", { speed });
  if (store.getState().replay.playing) play();
}
