// The server's texts in the reader's language. Each comes as a kind with its values: see src/wording/wording.h.
import { inPageZone } from "./format";
import { language, t, type Text } from "./language";

/** A string stays as it is: a name, a number, a row, or a database's own error. */
export type Wording = string | { kind: string; values: Wording[] };
type Entry = string | { zh: string; console_en?: string; console_zh?: string };

const files = import.meta.glob<Record<string, Entry>>("../../src/wording/texts/*.json", { eager: true, import: "default" });
const entries = new Map(Object.values(files).flatMap((file) => Object.entries(file)));

const command = /`(redomirror|openssl|fuser)\b|scripts\/[\w-]+\.sql/;
const fileKey = /\b(source|link|journal|console|verify)\.[a-z_]+|(?<!\w)\[\[?[a-z]|`(target|target_table|where)`|\b(keep_journal|journal_quota|state_dir|start_scn|\w+_columns?|on_unfit_value|position_name|target_table|mask_key_file)\b|the (rule|setting|target's URL)\b/;

function patternOf(kind: string): string {
  const entry = entries.get(kind);
  const { zh, console_en, console_zh } = typeof entry === "object" ? entry : { zh: entry, console_en: undefined, console_zh: undefined };
  const pattern = language() === "en" ? console_en : (console_zh ?? zh);
  let slot = 0;
  return pattern?.replace(/\[([A-Z][^\]]*)\]/g, (_mark, label: string) => `“${t(label as Text)}”`) ?? kind.replaceAll("{}", () => `{${slot++}}`);
}

const needlessBlank = /[\u4e00-\u9fff]( \||\| )[\u4e00-\u9fff]/;
const wantedBlank = /[\u4e00-\u9fff]\|\w|\w\|[\u4e00-\u9fff]/;

/** A value may be Chinese or not, and a blank belongs only between Chinese and Latin. */
function joined(before: string, after: string): string {
  const seam = `${before.slice(-2)}|${after.slice(0, 2)}`;
  if (needlessBlank.test(seam)) return before.trimEnd() + after.trimStart();
  return wantedBlank.test(seam) ? `${before} ${after}` : before + after;
}

/** `patterns` collects the English of all that it uses. */
function worded(wording: Wording, patterns: string[]): string {
  if (typeof wording === "string") return wording;
  const pattern = patternOf(wording.kind);
  const entry = entries.get(wording.kind);
  patterns.push((typeof entry === "object" && entry.console_en) || wording.kind);
  const pieces = pattern.split(/\{(\d)(?::\w+)?\}/);
  const valueAt = (index: number) => {
    const value = wording.values[Number(pieces[index])] ?? "";
    if (typeof value !== "string") return worded(value, patterns);
    const isVerbatim = wording.kind === "{}" || /['"“]$/.test(pieces[index - 1] ?? "");
    return isVerbatim || value.length !== "2026-03-07T09:44:40+08:00".length ? value : inPageZone(value);
  };
  const texts = pieces.map((piece, index) => (index % 2 ? valueAt(index) : piece));
  return language() === "en" ? texts.join("") : texts.reduce(joined);
}

/** A remedy says so if it takes more than the console. */
function say(wording: Wording, isRemedy: boolean): string {
  const patterns: string[] = [];
  const text = worded(wording, patterns).replaceAll("(hidden)", t("(hidden)"));
  const needs = (what: RegExp) => isRemedy && patterns.some((pattern) => what.test(pattern));
  const notes = [needs(command) && t("The console cannot run that command: use a shell on the host."), needs(fileKey) && t("The settings named here are in the configuration file: edit it on the host, and restart.")];
  return [text, ...notes].filter(Boolean).join("\n");
}

/** A word such as "view", which the server sends as a value of its own. */
export const wordOf = (word: string): string => worded({ kind: word, values: [] }, []);

/** A cell of the target's record of conflicts. Our words in it are translated, and a row's values never are. */
export function recorded(text: string): string {
  const [, name, values = ""] = /^(key|rowid) (.*)$/s.exec(text) ?? [];
  if (name) return worded({ kind: `${name} {}`, values: [{ kind: "{}", values: [values] }] }, []);
  return entries.has(text) && !text.includes("{}") ? wordOf(text) : text;
}

function sayAll(wordings: unknown, texts: unknown, field: string): unknown {
  if (typeof texts === "string") return say(wordings as Wording, field === "remedy");
  if (Array.isArray(texts)) return texts.map((text, index) => sayAll((wordings as unknown[])[index], text, field));
  if (typeof texts !== "object" || texts === null) return texts;
  return Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, sayAll((wordings as Record<string, unknown>)[key], text, field)]));
}

/** Puts the reader's wording in the place of each English text of an answer. */
export function applyWordings(answer: unknown): void {
  if (typeof answer !== "object" || answer === null) return;
  const part = answer as Record<string, unknown>;
  for (const key in part) {
    if (key !== "wordings" && key !== "params" && key !== "settings") applyWordings(part[key]);
  }
  for (const [field, wordings] of Object.entries(part.wordings ?? {})) part[field] = sayAll(wordings, part[field], field);
  if ("wordings" in part) delete part.wordings;
}
