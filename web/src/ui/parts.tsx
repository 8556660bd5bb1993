import { isValidElement, toChildArray, type ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { refresh, type ApiError, type Loaded } from "../api";
import { count } from "../format";
import { t, term, type Text } from "../language";
import { linkTo, type Route } from "../route";
import type { Tone } from "../status";
import { Icon } from "./icon";

export interface Parent {
  children?: ComponentChildren;
}

const tonesOfStates: Partial<Record<Tone, string[]>> = {
  good: ["applying", "idle", "capturing", "connected", "in_step", "done", "allowed", "equal", "repaired", "ready", "promoted", "present"],
  info: ["running", "delaying", "starting", "changing", "loading", "admin", "at_promotion"],
  warning: ["paused", "waiting", "retrying", "diverged", "unknown", "interrupted", "warning", "incomplete", "partly_compared", "lock", "cancelled", "skipped", "lacking"],
  critical: ["stopped", "stalled", "disconnected", "out_of_step", "failed", "refused", "error", "unreachable", "different", "not_ready", "promoting", "target_silent", "target_down"],
};

export function State({ name, tone }: { name: string; tone?: Tone }) {
  const usual = Object.entries(tonesOfStates).find(([, names]) => names.includes(name))?.[0];
  return <span class={`state ${tone ?? usual ?? "muted"}`}>{term(name)}</span>;
}

export const Spinner = () => (
  <p class="empty" role="status">
    <span class="spinner" /> {t("Loading…")}
  </p>
);

export const Empty = ({ children }: Parent) => <p class="empty">{children}</p>;

export function Callout({ tone, title, children }: Parent & { tone: Tone; title: string }) {
  return (
    <div class={`callout ${tone}`}>
      <Icon name={tone === "good" ? "check" : tone === "info" ? "info" : "alert"} />
      <div>
        <strong>{title}</strong>
        {children}
      </div>
    </div>
  );
}

/** The server writes commands in backquotes. A name in quotation marks that `links` has becomes a link. */
export function Remedy({ text, links }: { text: string; links?: Map<string, string> }) {
  const shown = (part: string) => {
    const href = links?.get(part.slice(1, -1));
    return part.startsWith("`") ? <kbd>{part.slice(1, -1)}</kbd> : href ? <a key={part} href={href}>{part}</a> : part;
  };
  return <>{text.split(/(`[^`]+`|“[^”]+”)/).map((part, index) => (index % 2 ? shown(part) : part))}</>;
}

export const Problem = ({ error, children }: Parent & { error: ApiError }) => (
  <div role="alert">
    <Callout tone="critical" title={error.message}>
      <p><Remedy text={error.remedy} /></p>
      {children}
    </Callout>
  </div>
);

/** Shows the wait, the error or the data. Data that could not be refreshed is greyed, so that nobody trusts it. */
export function Await<T>({ loaded, retry, children }: { loaded: Loaded<T>; retry?: ComponentChildren; children: (data: T) => ComponentChildren }) {
  const { data, error } = loaded;
  if (data === undefined) return error ? <Problem error={error}>{retry}</Problem> : <Spinner />;
  return (
    <>
      {error && (
        <Problem error={error}>
          <p>{t("What follows is out of date.")}</p>
        </Problem>
      )}
      <div class={error ? "stack stale" : "stack"}>{children(data)}</div>
    </>
  );
}

export const Heading = ({ title, children }: Parent & { title: string }) => (
  <div class="heading">
    <h1>{title}</h1>
    <div class="buttons">{children}</div>
  </div>
);

export const Card = ({ title, badge, tools, children }: Parent & { title: string; badge?: ComponentChildren; tools?: ComponentChildren }) => (
  <section class="card" aria-label={title}>
    <header>
      <h2>{title}</h2>
      {badge}
      <div class="buttons">{tools}</div>
    </header>
    {children}
  </section>
);

export const Figure = ({ label, value, note, tone }: { label: string; value: string; note?: string; tone?: Tone }) => (
  <div class={`figure ${tone ?? ""}`}>
    <span>{label}</span>
    <b>{value}</b>
    {note && <small>{note}</small>}
  </div>
);

export const Tabs = ({ route, tabs }: { route: Route; tabs: [string, Text][] }) => (
  <nav class="tabs" aria-label={t("Views")}>
    {tabs.map(([tab, title]) => (
      <a href={linkTo({ ...route, tab })} aria-current={tab === route.tab ? "page" : undefined}>
        {t(title)}
      </a>
    ))}
  </nav>
);

export type Column<Row> = [title: Text | "", cell: (row: Row) => ComponentChildren, look?: "number" | "code" | "wide" | "time" | "tools"];

/** It calls the components in a cell, so those must use no hooks. */
function textOf(content: ComponentChildren): string {
  const texts = toChildArray(content).map((child) => {
    if (!isValidElement(child)) return String(child);
    const { type, props } = child;
    return textOf(typeof type === "function" ? (type as (props: object) => ComponentChildren)(props) : props.children);
  });
  return texts.join(" ");
}

/** The rows that show every word of `sought`, or have it in their `unseen` text. */
export function matching<Row>(rows: Row[], columns: Column<Row>[], sought: string, unseen: (row: Row) => string): Row[] {
  const words = sought.split(/\s+/).filter(Boolean);
  if (words.length === 0) return [...rows];
  return rows.filter((row) => {
    const text = textOf([unseen(row), ...columns.map(([, cell]) => cell(row))]).toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

const rowsAtOnce = 50;

/** One page of the items, and the buttons that turn it. */
export function usePage<Item>(items: Item[], size: number): [Item[], ComponentChildren] {
  const [wanted, turnTo] = useState(0);
  const last = Math.max(0, Math.ceil(items.length / size) - 1);
  const page = Math.min(wanted, last);
  const turn = (label: Text, to: number) => (
    <button type="button" class="quiet" disabled={to < 0 || to > last || to === page} onClick={() => turnTo(to)}>
      {t(label)}
    </button>
  );
  const pager = last > 0 && (
    <div class="buttons pager">
      <small>{t("{0}–{1} of {2}", count(page * size + 1), count(Math.min(items.length, (page + 1) * size)), count(items.length))}</small>
      {turn("First", 0)} {turn("Previous", page - 1)} {turn("Next", page + 1)} {turn("Last", last)}
    </div>
  );
  return [items.slice(page * size, (page + 1) * size), pager];
}

/** With `keyOf`, a dialog in a row stays with that row when the rows change. */
export function Table<Row>(props: { rows: Row[]; columns: Column<Row>[]; empty: Text; keyOf?: (row: Row) => string }) {
  const { rows, columns, empty, keyOf } = props;
  const [shown, pager] = usePage(rows, rowsAtOnce);
  if (rows.length === 0) return <Empty>{t(empty)}</Empty>;
  return (
    <div class="scroll">
      <table>
        <thead>
          <tr>
            {columns.map(([title, , look]) => (
              <th scope="col" class={look}>
                {title && t(title)}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((row) => (
            <tr key={keyOf?.(row)}>
              {columns.map(([title, cell, look]) => (
                <td class={look} data-title={title ? t(title) : undefined}>{cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {pager}
    </div>
  );
}

export const Refresh = () => (
  <button type="button" class="quiet" onClick={refresh}>
    {t("Refresh")}
  </button>
);

export function Search({ onSearch }: { onSearch: (folded: string) => void }) {
  return <input type="search" placeholder={t("Search")} aria-label={t("Search")} onInput={(event) => onSearch(event.currentTarget.value.toLowerCase())} />;
}
