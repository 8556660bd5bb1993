// The pipeline with its backlogs, and the charts.
import { useState } from "preact/hooks";
import { useOperation } from "../api";
import { bytes, compact, count, duration, durationIfKnown, moment, none } from "../format";
import { t, type Text } from "../language";
import type { AgentStatus, FeedStatus, JournalStatus, LogStatus } from "../operations";
import { applyState, captureState, hasTakenOver, isLocked, lagOf, mirroredTables, targetTrouble } from "../status";
import { Chart } from "../ui/chart";
import { Icon, type IconName } from "../ui/icon";
import { Await, Card, Figure, State, Table, type Column, type Parent } from "../ui/parts";
import type { MirrorProps } from "./props";

const notableLagMs = 10_000;

const spans: [number, Text][] = [
  [900, "15 min"],
  [3600, "1 hour"],
  [86_400, "24 hours"],
  [604_800, "7 days"],
];

const Stage = ({ icon, title, scn, children }: Parent & { icon: IconName; title: Text; scn?: number }) => (
  <li class="stage">
    <h3>
      <Icon name={icon} /> {t(title)}
    </h3>
    {children}
    {scn !== undefined && <small>SCN {scn || none}</small>}
  </li>
);

const Pipe = (props: { title: Text; lag: string; backlog: string; flowing: boolean; slow: boolean; broken?: boolean }) => (
  <li class={`pipe ${props.broken ? "critical" : props.slow ? "warning" : "info"} ${props.flowing && !props.broken ? "flowing" : ""}`}>
    <span>
      {t(props.title)} <b>{props.lag}</b>
    </span>
    <i />
    <small>{props.backlog}</small>
  </li>
);

const JournalUse = ({ journal }: { journal: JournalStatus }) => (
  <>
    <progress max={journal.quota_bytes || 1} value={journal.bytes} aria-label={t("Journal")} />
    <small>
      {t("Journal")} {bytes(journal.bytes)} / {bytes(journal.quota_bytes)}
    </small>
  </>
);

function Pipeline({ mirror, agent }: MirrorProps & { agent: FeedStatus }) {
  const { lag } = mirror.diagnosis;
  const report = agent.link.connected ? agent.reported : null;
  const atServerMs = lag.queue_ms + lag.apply_ms;
  const unknown = t("Unknown");
  const tables = mirroredTables(mirror);
  const trouble = isLocked(mirror) ? "lock" : targetTrouble(mirror);
  return (
    <ol class={hasTakenOver(mirror) ? "pipeline ended" : "pipeline"}>
      <Stage icon="database" title="Source">
        <span>{report ? t("{0}/s of redo", bytes(report.redo_bytes.per_second)) : unknown}</span>
        {report?.logs.map((log) => <small>{t("Thread {0}, log {1}", log.thread, log.sequence)}</small>)}
      </Stage>
      <Pipe
        title="Capture"
        lag={report && lag.total_ms !== null ? duration(lag.capture_ms) : none}
        backlog={report ? t("{0} unread", bytes(report.redo_bytes_behind)) : unknown}
        flowing={Boolean(report?.redo_bytes.per_second)}
        slow={lag.capture_ms > notableLagMs}
        broken={report?.state === "stopped" || report?.state === "stalled"}
      />
      <Stage icon="send" title="Agent" scn={report ? Math.max(report.captured.scn, agent.received.scn) : undefined}>
        <State name={report ? captureState(report) : "unknown"} />
        {report && <JournalUse journal={report.journal} />}
      </Stage>
      <Pipe
        title="Transfer"
        lag={report && lag.total_ms !== null ? duration(lag.transfer_ms) : none}
        backlog={report ? t("Batches unsent: {0}", count(report.backlog_batches)) : t(hasTakenOver(mirror) ? "Refused" : "Link down")}
        flowing={Boolean(report?.redo_bytes.per_second)}
        slow={lag.transfer_ms > notableLagMs}
        broken={!agent.link.connected && !hasTakenOver(mirror)}
      />
      <Stage icon="server" title="Server" scn={agent.received.scn}>
        <State name={agent.link.connected ? "connected" : "disconnected"} tone={hasTakenOver(mirror) ? "muted" : undefined} />
        <JournalUse journal={agent.journal} />
      </Stage>
      <Pipe
        title="Apply"
        lag={lagOf(mirror) === null ? none : duration(lag.apply_ms)}
        backlog={t("Queue {0} · batches: {1}", lagOf(mirror) === null ? none : duration(lag.queue_ms), count(mirror.backlog_batches))}
        flowing={mirror.rows.per_second > 0}
        slow={atServerMs > mirror.delay_ms + notableLagMs}
        broken={mirror.state === "stopped" || mirror.state === "retrying" || Boolean(trouble)}
      />
      <Stage icon="database" title="Target" scn={mirror.applied.scn}>
        <State name={trouble ?? applyState(mirror)} />
        <small>{t("Tables in step: {0} / {1}", tables.filter((table) => table.state === "in_step").length, tables.length)}</small>
        {mirror.connections > 1 && <small>{t("Connections: {0}", mirror.connections)}</small>}
        {tables.length < mirror.tables.length && <small>{t("Left behind: {0}", mirror.tables.length - tables.length)}</small>}
      </Stage>
    </ol>
  );
}

function Charts({ server, mirror }: MirrorProps) {
  const [seconds, setSeconds] = useState(900);
  const loaded = useOperation(server, "history", { mirror: mirror.name, seconds }, 3000);
  const choices = spans.map(([span, title]) => (
    <button class="quiet" aria-pressed={span === seconds} onClick={() => setSeconds(span)}>
      {t(title)}
    </button>
  ));
  return (
    <Card title={t("History")} tools={choices}>
      <Await loaded={loaded}>
        {(history) => (
          <div class="charts">
            <h3>{t("Lag")}</h3>
            <Chart label={t("Lag")} timesMs={history.time_ms} values={history.lag_ms} format={duration} colour="--violet" floor={100} />
            <h3>{t("Rows a second")}</h3>
            <Chart label={t("Rows a second")} timesMs={history.time_ms} values={history.rows_per_second} format={compact} colour="--accent" floor={10} />
            <h3>{t("Link")}</h3>
            <Chart label={t("Link")} timesMs={history.time_ms} values={history.link_bytes_per_second} format={(rate) => `${bytes(rate)}/s`} colour="--teal" floor={1024} binary />
          </div>
        )}
      </Await>
    </Card>
  );
}

const logColumns: Column<LogStatus>[] = [
  ["Redo thread", (log) => log.thread],
  ["Reading sequence", (log) => log.sequence, "number"],
  ["Block", (log) => count(log.block), "number"],
  ["Keep archives from sequence", (log) => log.oldest_needed_sequence, "number"],
];

const ways: Partial<Record<string, Text>> = { file: "Read as files", bfile: "Read through the database, as BFILEs", asm: "Read through the database, from ASM" };

/** An agent or a server of an earlier release does not tell this. */
function LogAccess({ log_access: access, wallet }: Partial<AgentStatus>) {
  if (!access || access.archives.length + access.online_logs.length === 0) return null;
  const line = (title: Text, used: string[]) => <p>{t("{0}: {1}", t(title), used.map((way) => t(ways[way] ?? "Unknown")).join(" · ") || t("Not read"))}</p>;
  return (
    <>
      {line("Archived logs", access.archives)}
      {line("Online logs", access.online_logs)}
      {wallet && <p>{t("{0}: {1}", t("Keys of encrypted columns"), wallet)}</p>}
    </>
  );
}

function Safeguards({ mirror, agent }: MirrorProps & { agent: FeedStatus }) {
  const newestSnapshot = Math.max(0, ...Object.values(agent.snapshots).map((run) => run.finished_ms));
  return (
    <div class="halves">
      <Card title={t("Redo logs")} tools={<small>{agent.link.connected ? agent.reported?.waiting_for : t("As the agent last reported")}</small>}>
        <LogAccess {...agent.reported} />
        <Table rows={agent.reported?.logs ?? []} columns={logColumns} empty="Nothing yet." />
      </Card>
      <Card title={t("Last completed")}>
        <p>{t("{0}: {1}", t("Comparison"), moment(mirror.verified.finished_ms))}</p>
        <p>{t("{0}: {1}", t("Snapshots"), moment(newestSnapshot))}</p>
      </Card>
    </div>
  );
}

export function Live(props: MirrorProps & { agent: FeedStatus }) {
  const { mirror } = props;
  const { at_risk_ms, catch_up_ms } = mirror.diagnosis;
  const lag = lagOf(mirror);
  return (
    <>
      <div class="figures" hidden={hasTakenOver(mirror)}>
        <Figure label={t("Lag")} value={durationIfKnown(lag)} note={mirror.delay_ms ? t("Delayed by {0} on purpose", duration(mirror.delay_ms)) : t("Oldest commit not yet applied")} />
        <Figure label={t("Data at risk")} value={durationIfKnown(at_risk_ms)} tone={at_risk_ms === null ? "warning" : undefined} note={t("If the source died now")} />
        <Figure label={t("Time to catch up")} value={lag === null || catch_up_ms === null ? none : duration(catch_up_ms)} note={t("At the present pace")} />
        <Figure label={t("Rows a second")} value={count(mirror.rows.per_second)} note={t("{0} transactions a second", count(mirror.transactions.per_second))} />
      </div>
      <Card title={t("Pipeline")} tools={mirror.baseline === "none" && <small>{t("No baseline: the tables began empty at SCN {0}", mirror.start_scn)}</small>}>
        <Pipeline {...props} />
      </Card>
      <Charts {...props} />
      {!hasTakenOver(mirror) && <Safeguards {...props} />}
    </>
  );
}
