import { language, t } from "./language";

export const none = "–";

// Both languages group digits alike, and making a format for each number is slow.
const wholeNumbers = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

export const count = (value: number): string => wholeNumbers.format(value);

export const compact = (value: number): string => value.toLocaleString(language(), { notation: "compact", maximumFractionDigits: 1 });

export function bytes(value: number): string {
  const units = ["B", "KB", "MB", "GB", "TB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(value, 1)) / 10));
  const amount = value / 1024 ** power;
  return `${amount.toFixed(power === 0 || amount >= 100 ? 0 : 1)} ${units[power] ?? ""}`;
}

export function duration(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (seconds < 1) return t("{0} ms", Math.round(ms));
  if (minutes < 1) return t("{0} s", (ms / 1000).toFixed(1));
  if (hours < 1) return t("{0} min {1} s", minutes, seconds % 60);
  if (hours < 24) return t("{0} h {1} min", hours, minutes % 60);
  return t("{0} d {1} h", Math.floor(hours / 24), hours % 24);
}

/** A setting such as "7 days" in the reader's language. Short forms such as "7d" stay as they were typed. */
export function typedDuration(text: string): string {
  const [, amount, typed = ""] = /^(\d+) *([a-z]+)$/.exec(text.toLowerCase()) ?? [];
  const unit = ["second", "minute", "hour", "day", "week", "month", "year"].find((name) => [name[0], name, `${name}s`].includes(typed));
  return unit ? Number(amount).toLocaleString(language(), { style: "unit", unit, unitDisplay: "long" }) : text;
}

export const durationIfKnown = (ms: number | null): string => (ms === null ? t("Unknown") : duration(ms));

export const offsetText = (minutesEast: number): string => (minutesEast < 0 ? "-" : "+") + new Date(Math.abs(minutesEast) * 60_000).toISOString().slice(11, 16);

/** In the browser's zone, with its offset, so that the server reads it back as the same instant. */
export function moment(ms: number): string {
  if (!ms) return none;
  const east = -new Date(ms).getTimezoneOffset();
  const shifted = new Date(ms + east * 60_000).toISOString();
  return `${shifted.slice(0, 10)} ${shifted.slice(11, 19)}${offsetText(east)}`;
}

const region = () => Intl.DateTimeFormat().resolvedOptions().timeZone;
const presentOffset = () => offsetText(-new Date().getTimezoneOffset());

export const pageZone = (): string => `${region()}, UTC${presentOffset()}`;

/** The server words its times in its own zone. Not for a text that may quote a row, whose values must stay as they are. */
export const inPageZone = (text: string): string => text.replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d\d:\d\d/g, (time) => moment(Date.parse(time)));

/** A date and time typed without an offset is in the page's zone. By its region, so that the server refuses an hour that came twice. */
export function typedTime(text: string): string {
  const [, date, clock = "00:00"] = /^(\d{4}-\d\d-\d\d)(?:[T\s]+(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?))?$/.exec(text.trim()) ?? [];
  return date ? `${date} ${clock} ${region().includes("/") ? region() : presentOffset()}` : text.trim();
}

export const lines = (text: string): string[] =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
