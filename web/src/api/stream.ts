import { savedToken } from "./client";
import type { Frame } from "./schema";

/** The server sends a frame every two seconds at least. */
const silenceLimit = 10_000;
const firstDelay = 100;
const longestDelay = 2000;

interface Follower {
  /** The seq of the last event that the follower has. */
  after(): number;
  /** Returns false once no more is wanted. */
  receive(frame: Frame): boolean;
  connected(is: boolean): void;
}

/** Follows a run over as many connections as it takes, and returns the way to stop. */
export function follow(run: string, follower: Follower): () => void {
  let socket: WebSocket | undefined;
  let timer = 0;
  let delay = firstDelay;

  function hangUp() {
    clearTimeout(timer);
    if (socket) {
      socket.onmessage = socket.onclose = null;
      socket.close();
    }
  }

  function retry() {
    hangUp();
    follower.connected(false);
    timer = window.setTimeout(connect, delay * (0.5 + Math.random()));
    delay = Math.min(2 * delay, longestDelay);
  }

  function connect() {
    const url = `${location.origin.replace("http", "ws")}/api/runs/${run}/stream?after=${follower.after()}`;
    socket = new WebSocket(url, ["hydra.v1", `bearer.${savedToken.get()}`]);
    timer = window.setTimeout(retry, 3 * silenceLimit);
    socket.onclose = retry;
    socket.onmessage = (message: MessageEvent<string>) => {
      clearTimeout(timer);
      timer = window.setTimeout(retry, silenceLimit);
      delay = firstDelay;
      follower.connected(true);
      if (!follower.receive(JSON.parse(message.data) as Frame)) hangUp();
    };
  }

  connect();
  return hangUp;
}
