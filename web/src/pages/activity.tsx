import { useState } from "preact/hooks";
import { isAdmin, useOperation, type AnswerTo } from "../api";
import { serverTitle, useServers } from "../fleet";
import { duration, moment, none } from "../format";
import { t, type Text } from "../language";
import type { AuditEntry, JobRecord, LogEvent } from "../operations";
import { linkTo, type Route } from "../route";
import { Await, Card, Heading, matching, Search, State, Table, Tabs, type Column } from "../ui/parts";
import { jobTitle } from "./job-titles";

const eventColumns: Column<LogEvent>[] = [
  ["Time", (event) => moment(event.at_ms), "time"],
  ["Level", (event) => <State name={event.level} />],
  ["Message", (event) => event.message, "code"],
];

const jobColumns: Column<JobRecord>[] = [
  ["Started", (job) => moment(job.started_ms), "time"],
  ["Action", (job) => [jobTitle(job.operation), job.subject].filter(Boolean).join(" · ")],
  ["User", (job) => (job.user === "schedule" ? t("Schedule") : job.user)],
  ["State", (job) => <State name={job.state} />],
  ["Took", (job) => (job.ended_ms ? duration(job.ended_ms - job.started_ms) : none), "number"],
  ["Message", (job) => job.message],
];

const auditColumns: Column<AuditEntry>[] = [
  ["Time", (entry) => moment(entry.at_ms), "time"],
  ["User", (entry) => <b>{entry.user}</b>],
  ["Address", (entry) => entry.from],
  ["Action", (entry) => entry.action, "code"],
  ["State", (entry) => <State name={!entry.allowed ? "refused" : entry.params.dry_run === true || entry.params.dry_run === "true" ? "preview" : "allowed"} />],
  ["Details", (entry) => (Object.keys(entry.params).length > 0 ? JSON.stringify(entry.params) : ""), "code"],
];

function Records<Name extends "events" | "jobs" | "audit_trail", Row extends object>(props: { server: string; operation: Name; rowsOf: (answer: AnswerTo<Name>) => Row[]; title: Text; columns: Column<Row>[] }) {
  const loaded = useOperation(props.server, props.operation, { limit: 1000 }, 4000);
  const [sought, seek] = useState("");
  const found = (rows: Row[]) => matching(rows, props.columns, sought, (row) => Object.values(row).filter((value) => typeof value === "string").join(" "));
  return (
    <Card title={t(props.title)} tools={<Search onSearch={seek} />}>
      <Await loaded={loaded}>{(answer) => <Table rows={found(props.rowsOf(answer))} columns={props.columns} empty={sought ? "Nothing matches." : "Nothing yet."} />}</Await>
    </Card>
  );
}

export function ActivityPage({ route }: { route: Route }) {
  const servers = useServers();
  const { server, tab } = route;
  const tabs: [string, Text][] = [["", "Event log"], ["jobs", "Jobs"]];
  if (isAdmin()) tabs.push(["audit", "Audit trail"]);
  return (
    <>
      <Heading title={t("Activity")}>
        {servers.length > 1 && (
          <select aria-label={t("Server")} value={server} onChange={(event) => location.assign(linkTo({ ...route, server: event.currentTarget.value }))}>
            {servers.map(({ name }) => (
              <option value={name}>{serverTitle(name)}</option>
            ))}
          </select>
        )}
      </Heading>
      <Tabs route={route} tabs={tabs} />
      {tab === "" && <Records server={server} operation="events" rowsOf={({ events }) => events} title="Event log" columns={eventColumns} />}
      {tab === "jobs" && <Records server={server} operation="jobs" rowsOf={({ jobs }) => jobs} title="Jobs" columns={jobColumns} />}
      {tab === "audit" && <Records server={server} operation="audit_trail" rowsOf={({ entries }) => entries} title="Audit trail" columns={auditColumns} />}
    </>
  );
}
