import type {
  AppStatus,
  Batch,
  BatchSummary,
  Diff,
  Event,
  LongText,
  Message,
  NewFork,
  NewRun,
  NewSandbox,
  NewSettings,
  NewSignal,
  NewVerification,
  Node,
  Problem,
  Readiness,
  Run,
  ServerSettings,
  Session,
  Started,
  Status,
  Summary,
} from "./schema";

export type Role = Session["role"];
export type EventType = Event["type"];
export type RunState = Event["state"];

/** The server's refusal. A status of 0 means that it did not answer. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly status: number,
    readonly problem?: Partial<Problem>,
  ) {
    super(message);
  }

  /** A proxy answers for a server that is down. */
  get unreachable() {
    return this.status === 0 || this.status >= 502;
  }
}

export const asRefusal = (error: unknown) => (error instanceof Refusal ? error : new Refusal(String(error), 500));

// Storage belongs to one port. A cookie would also go to whatever else listens on this host.
const tokenKey = "hydra.token.v1";

export const savedToken = {
  get: () => localStorage.getItem(tokenKey) ?? "",
  set: (token: string) => localStorage.setItem(tokenKey, token),
  clear: () => localStorage.removeItem(tokenKey),
};

async function send(path: string, init: RequestInit = {}, token = savedToken.get()): Promise<Response> {
  let response;
  try {
    response = await fetch(`/api${path}`, { ...init, headers: { Authorization: `Bearer ${token}` } });
  } catch {
    throw new Refusal("the server does not answer\n  check that `hydra serve` or `hydra dashboard` is running", 0);
  }
  if (!response.ok) {
    const problem = (await response
      .json()
      .catch(() => ({ error: `the server answered ${response.status}` }))) as Problem;
    throw new Refusal(problem.error, response.status, problem);
  }
  return response;
}

async function read<T>(answer: Promise<Response>): Promise<T> {
  const response = await answer;
  try {
    return (await response.json()) as T;
  } catch {
    throw new Refusal("the connection broke during the answer\n  try again", 0);
  }
}

export const get = <T>(path: string, init?: RequestInit) => read<T>(send(path, init));
export const post = <T>(path: string, body: unknown) =>
  read<T>(send(path, { method: "POST", body: JSON.stringify(body) }));

const ofRun = (run: string) => `/runs/${encodeURIComponent(run)}`;
const ofSandbox = (id: string) => `/sandboxes/${encodeURIComponent(id)}`;

export const api = {
  openSession: (token: string) => read<Session>(send("/session", { method: "POST" }, token)),
  nodes: () => get<Node[]>("/nodes", { signal: AbortSignal.timeout(10_000) }),
  runs: () => get<Summary[]>("/runs"),
  run: (run: string) => get<Run>(ofRun(run)),
  start: (request: NewRun) => post<Started>("/runs", request),
  verify: (request: NewVerification) => post<Started>("/verifications", request),
  fork: (run: string, request: NewFork) => post<Started>(`${ofRun(run)}/forks`, request),
  signal: (run: string, request: NewSignal) => post<Status>(`${ofRun(run)}/signals`, request),
  diff: (run: string, at: string, from: string) => get<Diff>(`${ofRun(run)}/diff?at=${at}&from=${from}`),
  text: (run: string, ref: string) => get<LongText>(`${ofRun(run)}/texts/${ref}`),
  conversation: (run: string, ref: string) => get<Message[]>(`${ofRun(run)}/conversations/${ref}`),
  export: async (run: string) => (await send(`${ofRun(run)}/events?full=true`)).blob(),
  patch: async (run: string) => (await send(`${ofRun(run)}/patch`)).blob(),
  agents: () => get<string[]>("/agents"),
  batches: () => get<BatchSummary[]>("/batches"),
  batch: (id: string) => get<Batch>(`/batches/${encodeURIComponent(id)}`),
  previews: () => get<string[]>("/previews", { signal: AbortSignal.timeout(10_000) }),
  settings: () => get<ServerSettings>("/settings"),
  changeSettings: (request: NewSettings) =>
    read<ServerSettings>(send("/settings", { method: "PUT", body: JSON.stringify(request) })),
  sandboxes: () => get<AppStatus[]>("/sandboxes"),
  sandboxReadiness: () => get<Readiness>("/sandboxes/readiness"),
  sandbox: (id: string) => get<AppStatus>(ofSandbox(id)),
  createSandbox: (request: NewSandbox) => post<AppStatus>("/sandboxes", request),
  deleteSandbox: (id: string) => send(ofSandbox(id), { method: "DELETE" }),
};
