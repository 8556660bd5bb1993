// Buttons that change something, the dialogs that ask first, and the notices that follow.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { ApiError, asApiError, isAdmin } from "../api";
import { t } from "../language";
import type { Message } from "../operations";
import { Callout, Problem, type Parent } from "./parts";

/** A field that occurs several times gives its values a line each. */
export type FormValues = Partial<Record<string, string>>;

const noticeEvent = "notice";
const noticeMs = 6000;
const notify = (notice: VNode) => dispatchEvent(new CustomEvent(noticeEvent, { detail: notice }));
const notifyOf = (result: Message | VNode) => notify("message" in result ? <Callout tone="good" title={result.message} /> : result);

export function Notices() {
  const [notice, show] = useState<VNode>();
  useEffect(() => {
    const listen = (event: Event) => show((event as CustomEvent<VNode>).detail);
    addEventListener(noticeEvent, listen);
    const timer = setTimeout(() => show(undefined), noticeMs);
    return () => {
      removeEventListener(noticeEvent, listen);
      clearTimeout(timer);
    };
  }, [notice]);
  return (
    <div class="notice" aria-live="polite">
      {notice}
    </div>
  );
}

function valuesOf(form: HTMLFormElement): FormValues {
  const data = new FormData(form);
  return Object.fromEntries([...data.keys()].map((name) => [name, data.getAll(name).filter((value) => typeof value === "string").join("\n")]));
}

/** The server names a parameter, where the reader sees a field with a label. */
function withLabel(error: ApiError, form: HTMLFormElement): ApiError {
  const field = form.querySelector(`[name="${CSS.escape(error.where)}"]`);
  const label = field?.closest("fieldset")?.ariaLabel ?? field?.closest(".field")?.querySelector("label")?.textContent;
  return label ? new ApiError(error.status, error.problem, error.remedy, label) : error;
}

export function useSubmit(run: (form: FormValues) => Promise<void>) {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<ApiError>();
  const submit = (event: Event) => {
    event.preventDefault();
    if (busy) return;
    setBusy(true);
    setError(undefined);
    const form = event.currentTarget as HTMLFormElement;
    run(valuesOf(form))
      .catch((thrown: unknown) => setError(withLabel(asApiError(thrown), form)))
      .finally(() => setBusy(false));
  };
  return { busy, error, submit };
}

interface ActionProps extends Parent {
  label: string;
  /** Of the button that confirms, and of the dialog unless that has a heading. */
  title?: string;
  heading?: string;
  look?: "primary" | "danger" | "quiet";
  forViewers?: boolean;
  wide?: boolean;
  /** A step between the form and `run`, which shows what would be done. */
  review?: (form: FormValues) => Promise<VNode>;
  /** An answer becomes a notice. An element stays in the dialog, to be read. */
  run: (form: FormValues) => Promise<Message | VNode | undefined>;
}

function Dialog({ label, title, heading, look, wide, review, run, children, onClosed }: ActionProps & { onClosed: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const headingId = useId();
  const [outcome, setOutcome] = useState<VNode>();
  const [reviewed, setReviewed] = useState<VNode>();
  const toReview = review && !reviewed;
  const close = () => dialog.current?.close();
  const { busy, error, submit } = useSubmit(async (form) => {
    if (toReview) return setReviewed(await review(form));
    // A long job goes on when its dialog is closed, and its end must still be told.
    const result = await run(form).catch((thrown: unknown) => {
      if (dialog.current?.open) throw asApiError(thrown);
      return <Problem error={asApiError(thrown)} />;
    });
    if (result && !("message" in result) && dialog.current?.open) return setOutcome(result);
    if (result) notifyOf(result);
    close();
  });
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} class={wide ? "wide" : undefined} onClose={onClosed} aria-labelledby={headingId}>
      <form class="stack" onSubmit={submit}>
        <h2 id={headingId}>{heading ?? title ?? label}</h2>
        {outcome ?? (
          <>
            <div class="stack" hidden={Boolean(reviewed)}>
              {children}
            </div>
            {reviewed}
          </>
        )}
        {error && <Problem error={error} />}
        <div class="buttons">
          <button type="button" onClick={close}>
            {t(outcome || busy ? "Close" : "Cancel")}
          </button>
          {reviewed && !outcome && !busy && (
            <button type="button" onClick={() => setReviewed(undefined)}>
              {t("Back")}
            </button>
          )}
          {!outcome && (
            <button key={String(toReview)} type="submit" class={look === "danger" && !toReview ? "danger solid" : "primary"} aria-busy={busy}>
              {busy && <span class="spinner" />}
              {toReview ? t("Show what will be done") : (title ?? label)}
            </button>
          )}
        </div>
      </form>
    </dialog>
  );
}

/** With children, it shows them and asks first. Viewers do not see it. */
export function Action(props: ActionProps) {
  const [open, setOpen] = useState(false);
  if (!props.forViewers && !isAdmin()) return null;
  const runAtOnce = () => {
    setOpen(true);
    props
      .run({})
      .then((result) => result && notifyOf(result))
      .catch((thrown: unknown) => notify(<Problem error={asApiError(thrown)} />))
      .finally(() => setOpen(false));
  };
  const press = () => {
    if (props.children) setOpen(true);
    else if (!open) runAtOnce();
  };
  return (
    <>
      <button type="button" class={props.look} onClick={press}>
        {open && !props.children && <span class="spinner" />}
        {props.label}
      </button>
      {open && props.children && <Dialog {...props} onClosed={() => setOpen(false)} />}
    </>
  );
}

interface FieldProps {
  label: string;
  name: string;
  hint?: string;
  initial?: string;
  placeholder?: string;
  required?: boolean;
  type?: "text" | "password" | "number" | "time" | "date" | "url" | "lines";
  pattern?: string;
  autoComplete?: string;
  choices?: [value: string, label: string][];
  onChosen?: (value: string) => void;
}

export function Field({ label, hint, initial, type = "text", choices, onChosen, ...input }: FieldProps) {
  const id = useId();
  const [value, setValue] = useState(initial ?? choices?.[0]?.[0] ?? "");
  const onInput = (event: { currentTarget: { value: string } }) => {
    setValue(event.currentTarget.value);
    onChosen?.(event.currentTarget.value);
  };
  const shared = { id, value, onInput, autoComplete: "off", "aria-describedby": hint && `${id}-hint`, ...input };
  let control: ComponentChildren = <input {...shared} type={type as "text"} />;
  if (type === "lines") control = <textarea {...shared} rows={4} spellcheck={false} />;
  if (choices) control = <select {...shared}>{choices.map(([choice, text]) => <option value={choice}>{text}</option>)}</select>;
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {control}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export function Check({ label, name, value = "yes", initial = false }: { label: string; name: string; value?: string; initial?: boolean }) {
  const [checked, setChecked] = useState(initial);
  return (
    <label class="check">
      <input type="checkbox" name={name} value={value} checked={checked} onChange={() => setChecked(!checked)} /> {label}
    </label>
  );
}

export const Copyable = ({ label, text }: { label: string; text: string }) => (
  <label class="field">
    {label}
    <textarea readOnly rows={text.split("\n").length + 1} value={text} onFocus={(event) => event.currentTarget.select()} />
  </label>
);
