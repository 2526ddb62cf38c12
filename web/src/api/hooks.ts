import { useEffect, useState } from "react";
import { asRefusal, type Refusal } from "./client";

interface Loaded<T> {
  data?: T;
  error?: Refusal;
}

const retryDelay = 1000;

/**
 * Reads from the server, again whenever `load` changes, and every `refresh` ms if that is given.
 * A function as `refresh` chooses the wait by the answer, and must keep its identity, like `load`.
 * It keeps trying while the server is away. Until an answer comes, the one before stays, marked stale.
 */
export function useLoad<T>(
  load: () => Promise<T>,
  refresh?: number | ((data?: T) => number | undefined),
): Loaded<T> & { stale: boolean } {
  const [loaded, setLoaded] = useState<Loaded<T> & { by?: unknown }>({});
  useEffect(() => {
    let wanted = true;
    let timer = 0;
    async function ask() {
      const waitAfter = (data?: T) => (typeof refresh === "function" ? refresh(data) : refresh);
      let next;
      try {
        const data = await load();
        next = waitAfter(data);
        if (wanted) setLoaded({ data, by: load });
      } catch (thrown) {
        const error = asRefusal(thrown);
        next = error.unreachable ? retryDelay : waitAfter();
        if (wanted) setLoaded((was) => (error.unreachable && was.by === load ? was : { error, by: load }));
      }
      if (wanted && next) timer = window.setTimeout(() => void ask(), next);
    }
    void ask();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [load, refresh]);
  return { data: loaded.data, error: loaded.error, stale: loaded.by !== load };
}

/** Sends what a button or a form asks for, and keeps the refusal to show beside it. */
export function useSubmit() {
  const [state, setState] = useState<{ busy: boolean; error?: Refusal }>({ busy: false });
  function submit(work: () => Promise<unknown>) {
    setState({ busy: true });
    work().then(
      () => setState({ busy: false }),
      (error: unknown) => setState({ busy: false, error: asRefusal(error) }),
    );
  }
  return { ...state, submit };
}

/** Follows a value, but at most once in `interval` ms, so that a scrubber does not ask for every diff that it passes. */
export function useThrottled<T>(value: T, interval: number): T {
  const [held, setHeld] = useState({ value, since: 0 });
  useEffect(() => {
    if (held.value === value) return;
    const timer = setTimeout(
      () => setHeld({ value, since: Date.now() }),
      Math.max(0, held.since + interval - Date.now()),
    );
    return () => clearTimeout(timer);
  }, [value, held, interval]);
  return held.value;
}
