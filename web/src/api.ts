import { useEffect, useState } from "preact/hooks";
import { t, type Text } from "./language";
import type { Operations, Session } from "./operations";
import { applyWordings } from "./wording";

export type Operation = keyof Operations;
export type Params<Name extends Operation> = Operations[Name]["request"];
export type AnswerTo<Name extends Operation> = Operations[Name]["answer"];

export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly problem: string,
    readonly remedy: string,
    readonly where = "",
  ) {
    super(placed({ where, problem }));
  }
}

export const signedOutEvent = "signed-out";
const changedEvent = "changed";
const unauthorized = 401;
const readPatienceMs = 30_000;
let session: Session | undefined;

export function adoptSession(adopted: Session | undefined): void {
  session = adopted;
}

/** The sign-in page tells the reason. */
export const signOut = (reason?: Text): boolean => dispatchEvent(new CustomEvent(signedOutEvent, { detail: reason }));

export const isSignedInAs = (name: string): boolean => session?.name === name;

export const isAdmin = (): boolean => session?.role === "admin";

export const placed = ({ where, problem }: { where: string; problem: string }): string => (where ? t("{0}: {1}", where, problem) : problem);

export function asApiError(thrown: unknown): ApiError {
  return thrown instanceof ApiError ? thrown : new ApiError(0, t("The server does not answer"), t("Check that it runs, and the network."));
}

export async function request<T>(method: string, path: string, params?: object, signal?: AbortSignal): Promise<T> {
  const response = await fetch(`api/v1/${path}`, {
    method,
    signal,
    headers: { "Content-Type": "application/json", "X-CSRF-Token": session?.csrf_token ?? "", "X-Wordings": "yes" },
    body: params && JSON.stringify(params),
  });
  if (response.status === unauthorized && session) signOut("Your session has ended. Sign in again.");
  const answer: unknown = await response.json();
  applyWordings(answer);
  if (response.ok) return answer as T;
  const { error } = answer as { error: { where: string; problem: string; remedy: string } };
  throw new ApiError(response.status, error.problem, error.remedy, error.where);
}

/** The server that serves the page is called "". */
const pathOf = (server: string, operation: string) => (server ? `servers/${encodeURIComponent(server)}/${operation}` : operation);

export function read<Name extends Operation>(server: string, operation: Name, params: Params<Name>): Promise<AnswerTo<Name>> {
  return request<AnswerTo<Name>>("POST", pathOf(server, operation), params, AbortSignal.timeout(readPatienceMs));
}

/** For a read that may have gigabytes to go through. */
export function readSlowly<Name extends Operation>(server: string, operation: Name, params: Params<Name>): Promise<AnswerTo<Name>> {
  return request<AnswerTo<Name>>("POST", pathOf(server, operation), params);
}

/** Afterwards, all that is on the page is fetched again. */
export async function change<Name extends Operation>(server: string, operation: Name, params: Params<Name>): Promise<AnswerTo<Name>> {
  try {
    return await request<AnswerTo<Name>>("POST", pathOf(server, operation), params);
  } finally {
    refresh();
  }
}

/** With both `data` and `error`, the data is stale. */
export interface Loaded<T> {
  data?: T;
  error?: ApiError;
}

/** For what logs in to a target: done again and again with a wrong password, that would lock the account. */
export const onlyOnChange = Infinity;

export const refresh = (): boolean => dispatchEvent(new Event(changedEvent));

/** Fetches again and again. What belongs to another `key` is never shown. */
export function usePolled<T>(key: string, load: () => Promise<T>, intervalMs: number): Loaded<T> {
  const [held, hold] = useState<Loaded<T> & { key: string }>({ key });
  useEffect(() => {
    let round = 0;
    let timer = 0;
    const poll = async () => {
      clearTimeout(timer);
      const mine = ++round;
      const outcome: Loaded<T> = await load().then(
        (data) => ({ data }),
        (thrown: unknown) => ({ error: asApiError(thrown) }),
      );
      if (mine !== round) return;
      hold((before) => ({ key, data: before.key === key ? before.data : undefined, ...outcome }));
      if (intervalMs !== onlyOnChange) timer = window.setTimeout(pollNow, intervalMs);
    };
    const pollNow = () => void poll();
    pollNow();
    addEventListener(changedEvent, pollNow);
    return () => {
      ++round;
      clearTimeout(timer);
      removeEventListener(changedEvent, pollNow);
    };
  }, [key]);
  return held.key === key ? held : {};
}

export function useOperation<Name extends Operation>(server: string, operation: Name, params: Params<Name>, intervalMs = 2000): Loaded<AnswerTo<Name>> {
  return usePolled(JSON.stringify([server, operation, params]), () => read(server, operation, params), intervalMs);
}
