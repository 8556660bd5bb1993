import { useEffect, useState } from "preact/hooks";
import { useOperation, type Loaded } from "../api";
import { serverTitle, useServers } from "../fleet";
import { bytes, count, duration, durationIfKnown, none } from "../format";
import { t } from "../language";
import type { FeedStatus, MirrorStatus, ServerReport } from "../operations";
import { linkTo } from "../route";
import { captureState, findingsOf, hasTakenOver, headline, lagOf, titleOf, toneOf } from "../status";
import { Chart } from "../ui/chart";
import { Await, Card, Figure, Empty, Heading, Search, State, Table, usePage, type Column } from "../ui/parts";
import { AddMirror, NewToken } from "./add-mirror";

const cardHistorySeconds = 900;
const cardsAtOnce = 12;
const gravestFirst = ["critical", "warning", "good"];

function Summary({ statuses }: { statuses: Loaded<ServerReport>[] }) {
  const answering = statuses.flatMap(({ data, error }) => (data && !error ? [data] : []));
  const mirrors = answering.flatMap((status) => status.mirrors);
  const agents = answering.flatMap((status) => status.agents);
  const silent = statuses.filter((status) => status.error).length;
  const healthy = mirrors.filter((mirror) => toneOf(mirror) === "good").length;
  const connected = agents.filter((agent) => agent.link.connected).length;
  const following = mirrors.filter((mirror) => !hasTakenOver(mirror));
  const greatest = (figures: (number | null)[]) => (answering.length < statuses.length || figures.includes(null) ? null : Math.max(0, ...figures.map(Number)));
  const greatestLag = greatest(following.map((mirror) => (lagOf(mirror) === null ? null : Number(lagOf(mirror)) - mirror.delay_ms)));
  const atRisk = greatest(following.map((mirror) => mirror.diagnosis.at_risk_ms));
  const known = (text: string) => (answering.length > 0 ? text : none);
  return (
    <div class="figures">
      <Figure
        label={t("Healthy mirrors")}
        value={known(`${healthy} / ${mirrors.length}`)}
        tone={silent > 0 ? "critical" : healthy < mirrors.length ? "warning" : "good"}
        note={silent > 0 ? t("Servers not answering: {0}", silent) : t("Agents connected: {0} / {1}", connected, agents.length)}
      />
      <Figure label={t("Greatest lag")} value={known(durationIfKnown(greatestLag))} note={t("Beyond any delay that is set")} />
      <Figure label={t("Data at risk")} value={known(durationIfKnown(atRisk))} tone={atRisk === null ? "warning" : undefined} note={t("If the source died now")} />
      <Figure
        label={t("Rows a second")}
        value={known(count(mirrors.reduce((sum, mirror) => sum + mirror.rows.per_second, 0)))}
        note={t("{0}/s over the links", bytes(agents.reduce((sum, agent) => sum + agent.link.bytes.per_second, 0)))}
      />
    </div>
  );
}

function MirrorCard({ server, mirror }: { server: string; mirror: MirrorStatus }) {
  const history = useOperation(server, "history", { mirror: mirror.name, seconds: cardHistorySeconds }, 5000).data;
  const { at_risk_ms } = mirror.diagnosis;
  const [finding] = findingsOf(mirror);
  return (
    <a class={`card mirror ${toneOf(mirror)}`} href={linkTo({ page: "mirror", server, name: mirror.name })}>
      <header>
        <h3>{mirror.name}</h3>
        <State name={headline(mirror)} tone={toneOf(mirror)} />
      </header>
      <small class="one-line">
        {mirror.agent} → {mirror.target}
      </small>
      <div class="trio">
        <Figure label={t("Lag")} value={hasTakenOver(mirror) ? none : durationIfKnown(lagOf(mirror))} />
        <Figure label={t("Data at risk")} value={hasTakenOver(mirror) ? none : durationIfKnown(at_risk_ms)} />
        <Figure label={t("Rows a second")} value={count(mirror.rows.per_second)} />
      </div>
      <Chart small label={t("Rows a second")} timesMs={history?.time_ms ?? []} values={history?.rows_per_second ?? []} format={count} colour="--accent" floor={10} />
      <p class="cause">
        <b>{finding ? titleOf(finding, mirror) : t(toneOf(mirror) === "good" ? "Keeping up" : "Needs attention")}</b> {finding?.summary}
      </p>
    </a>
  );
}

/** Each card asks for its own history, so only a page of them is shown. Those in trouble then come first. */
function MirrorCards({ server, mirrors }: { server: string; mirrors: MirrorStatus[] }) {
  const [sought, seek] = useState("");
  const areMany = mirrors.length > cardsAtOnce;
  const found = mirrors.filter(({ name, agent, target }) => !areMany || `${name} ${agent} ${target}`.toLowerCase().includes(sought.trim()));
  const ranked = found.map((mirror) => ({ mirror, rank: areMany ? gravestFirst.indexOf(toneOf(mirror)) : 0 }));
  const [shown, pager] = usePage(ranked.sort((left, right) => left.rank - right.rank), cardsAtOnce);
  return (
    <>
      {areMany && <div class="buttons"><Search onSearch={seek} />{pager}</div>}
      {areMany && found.length === 0 && <Empty>{t("Nothing matches.")}</Empty>}
      <div class="mirrors">
        {shown.map(({ mirror }) => (
          <MirrorCard key={mirror.name} server={server} mirror={mirror} />
        ))}
      </div>
    </>
  );
}

/** Its own, and those that the server has about it. */
function alarmKinds({ alarms, link, reported }: FeedStatus): string[] {
  const own = link.connected ? (reported?.alarms ?? []) : [];
  return [...new Set([...alarms, ...own].map(({ kind }) => kind))].filter((kind) => kind !== "link_down");
}

const agentColumns: Column<FeedStatus>[] = [
  ["Agent", (agent) => <><b>{agent.name}</b> {alarmKinds(agent).map((kind) => <State name={kind} tone="critical" />)}</>],
  ["Link", (agent) => <State name={agent.link.connected ? "connected" : "disconnected"} />],
  ["Capture", (agent) => (agent.link.connected && agent.reported ? <State name={captureState(agent.reported)} /> : none)],
  ["Source database", (agent) => agent.reported?.database ?? none],
  ["Redo read", (agent) => (agent.link.connected && agent.reported ? `${bytes(agent.reported.redo_bytes.per_second)}/s` : none), "number"],
  ["Channels", (agent) => agent.link.channels, "number"],
  ["Round trip", (agent) => (agent.link.connected ? duration(agent.link.round_trip_ms) : none), "number"],
  ["Journal", (agent) => `${bytes(agent.journal.bytes)} / ${bytes(agent.journal.quota_bytes)}`, "number"],
];

/** Each polls by itself, so that a silent server holds up no other. */
function ServerSection({ server, report }: { server: string; report: (loaded: Loaded<ServerReport>) => void }) {
  const loaded = useOperation(server, "status", {});
  useEffect(() => report(loaded), [loaded]);
  const { data, error } = loaded;
  return (
    <section class="stack" aria-label={serverTitle(server)}>
      <div class="heading">
        <h2>{serverTitle(server)}</h2>
        {error && <State name="unreachable" />}
        {data && !error && <small>{t("Up {0} · {1} free", duration(data.process.updated_ms - data.process.started_ms), bytes(data.process.disk_free_bytes))}</small>}
        <div class="buttons">
          {data && <AddMirror server={server} agents={data.agents} />}
          {data && <NewToken server={server} agents={data.agents} />}
        </div>
      </div>
      <Await loaded={loaded}>
        {(status) => (
          <>
            <MirrorCards server={server} mirrors={status.mirrors} />
            <Card title={t("Agents")}>
              <Table rows={status.agents} columns={agentColumns} empty="Nothing yet." />
            </Card>
          </>
        )}
      </Await>
    </section>
  );
}

export function Overview() {
  const servers = useServers();
  const [statuses, setStatuses] = useState(new Map<string, Loaded<ServerReport>>());
  return (
    <>
      <Heading title={t("Overview")} />
      <Summary statuses={servers.map(({ name }) => statuses.get(name) ?? {})} />
      {servers.map(({ name }) => (
        <ServerSection key={name} server={name} report={(loaded) => setStatuses((before) => new Map(before).set(name, loaded))} />
      ))}
    </>
  );
}
