// The points in time that can be restored, and restoring one into another database.
import { useState } from "preact/hooks";
import { change, read, useOperation } from "../api";
import { lines, moment, typedTime } from "../format";
import { t } from "../language";
import type { RestoreRange } from "../operations";
import { Action, Check, Field, type FormValues } from "../ui/dialog";
import { Await, Callout, Card, Table, type Column, type Parent } from "../ui/parts";
import { TablesField } from "./plans";
import type { MirrorProps } from "./props";

const point = (scn: number, timeMs: number) => <>{moment(timeMs)} <small>SCN {scn}</small></>;

const rangeColumns: Column<RestoreRange>[] = [
  ["From", (range) => point(range.from_scn, range.from_time_ms)],
  ["To", (range) => point(range.to_scn, range.to_time_ms)],
  ["Starts from", (range) => range.snapshot || t("Empty tables")],
  ["Tables", (range) => range.tables.join(", ") || t("All")],
];

/** By SCN, which every range has. What is not covered shows as a gap. */
function Timeline({ ranges }: { ranges: RestoreRange[] }) {
  const first = Math.min(...ranges.map((range) => range.from_scn));
  const last = Math.max(...ranges.map((range) => range.to_scn));
  const share = (scns: number) => `${(100 * scns) / Math.max(last - first, 1)}%`;
  return (
    <div class="timeline" role="img" aria-label={t("From SCN {0} to SCN {1}", first, last)}>
      {ranges.map((range) => (
        <i class={range.tables.length > 0 ? "partial" : undefined} style={{ left: share(range.from_scn - first), width: share(range.to_scn - range.from_scn) }} />
      ))}
    </div>
  );
}

function PointFields({ newest }: { newest: RestoreRange }) {
  const [byScn, setByScn] = useState(!newest.to_time_ms);
  return (
    <div class="pairs">
      <Field label={t("As of")} name="by" initial={byScn ? "scn" : "time"} choices={[["time", t("A time")], ["scn", t("An SCN")]]} onChosen={(by) => setByScn(by === "scn")} />
      {byScn ? (
        <Field key="scn" label={t("SCN")} name="to_scn" required pattern="\d+" initial={String(newest.to_scn)} />
      ) : (
        <Field key="time" label={t("Time")} name="to_time" required initial={moment(newest.to_time_ms)} hint={t("Without an offset, a time written like this one is in the page's zone.")} />
      )}
    </div>
  );
}

/** The children are the fields that give the point. */
function StartRestore({ server, mirror, label, look, children }: MirrorProps & Parent & { label: string; look?: "primary" }) {
  const paramsOf = ({ target, to_scn, to_time, before_xid, add, tables = "", exclude = "" }: FormValues) => ({ mirror: mirror.name, target, to_scn, to_time: to_time && typedTime(to_time), before_xid, add: Boolean(add), tables: lines(tables), exclude: lines(exclude) });
  const review = async (form: FormValues) => <code>{(await read(server, "restore", { ...paramsOf(form), dry_run: true })).message}</code>;
  const restore = async (form: FormValues) => {
    const { message } = await change(server, "restore", paramsOf(form));
    return (
      <Callout tone="good" title={t("Done")}>
        <p>{message}</p>
      </Callout>
    );
  };
  return (
    <Action label={label} title={t("Restore")} look={look} review={review} run={restore}>
      <p>{t("Rebuilds the tables as they were, in another database. The mirror goes on, and so does the restore if you close this.")}</p>
      {children}
      <Field label={t("Target")} name="target" required placeholder="sqlite:restored.db" hint={t("An empty database that is no mirror's target.")} />
      <div class="pairs">
        <TablesField />
        <Field label={t("Tables to leave out")} name="exclude" type="lines" />
      </div>
      <Check label={t("Add them to the tables of an earlier restore")} name="add" />
    </Action>
  );
}

export const RestoreBefore = ({ xid, ...props }: MirrorProps & { xid: string }) => (
  <StartRestore {...props} label={t("Restore to just before it")}>
    <p>{t("As of just before transaction {0} committed.", xid)}</p>
    <input type="hidden" name="before_xid" value={xid} />
  </StartRestore>
);

export function Restore(props: MirrorProps) {
  const { server, mirror } = props;
  return (
    <Await loaded={useOperation(server, "restore.window", { mirror: mirror.name })}>
      {({ ranges, warning, running }) => {
        const newest = ranges.at(-1);
        return (
          <>
            {warning && <Callout tone="warning" title={warning} />}
            {running.map(({ id, target, progress }) => (
              <Callout key={id} tone="info" title={t("Restoring into {0}", target)}>
                <span>{progress}</span>
                <Action label={t("Stop")} look="danger" run={() => change(server, "restore.cancel", { id })}>
                  <p>{t("{0} is left unfinished, and must be emptied before another restore.", target)}</p>
                </Action>
              </Callout>
            ))}
            <Card title={t("What can be restored")} tools={newest && <StartRestore {...props} label={t("Restore")} look="primary"><PointFields newest={newest} /></StartRestore>}>
              {newest && <Timeline ranges={ranges} />}
              <Table rows={ranges} columns={rangeColumns} empty="Nothing can be restored. Take a snapshot: from then on, any moment that the journal keeps can be." />
            </Card>
          </>
        );
      }}
    </Await>
  );
}
