import { change, readSlowly, useOperation, type Params } from "../api";
import { lines, moment, none, offsetText, typedDuration } from "../format";
import { t } from "../language";
import type { PlanRun, PlanRuns, PlanSetting } from "../operations";
import { Action, Field, type FormValues } from "../ui/dialog";
import { Await, Callout, Card, State, Table, type Column } from "../ui/parts";
import { weekday, Weekdays, wholeWeek } from "../ui/weekdays";
import type { MirrorProps } from "./props";

const dayNames = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

const daysOf = (plan?: PlanSetting) => (plan?.weekdays?.length ? plan.weekdays.map((day) => dayNames.indexOf(day.slice(0, 3).toLowerCase()) + 1) : wholeWeek);

export const TablesField = ({ initial = [] }: { initial?: string[] }) => (
  <Field label={t("Tables")} name="tables" type="lines" initial={initial.join("\n")} hint={t("One pattern a line. If empty, all.")} />
);

export const EngineField = ({ initial }: { initial?: string }) => (
  <Field label={t("Engine")} name="engine" initial={initial || "native"} choices={[["native", "redomirror"], ["expdp", "Oracle expdp"], ["exp", "Oracle exp"]]} />
);

function planParams({ name = "", tables = "", weekdays = "", keep_count, ...texts }: FormValues): Params<"save_plan"> {
  const days = lines(weekdays).map((day) => dayNames[Number(day) - 1] ?? day);
  return { ...texts, name, tables: lines(tables), weekdays: days, ...(keep_count ? { keep_count: Number(keep_count) } : {}) };
}

const Expired = ({ names }: { names: string[] }) =>
  names.length === 0 ? (
    <p>{t("This retention deletes none of the snapshots that are stored now.")}</p>
  ) : (
    <Callout tone="warning" title={t("Snapshots that this retention deletes: {0}", names.length)}>
      <code>{names.join("\n")}</code>
    </Callout>
  );

function PlanEditor({ server, mirror, plan }: MirrorProps & { plan?: PlanSetting }) {
  const operation = plan ? "save_plan" : "add_plan";
  const paramsOf = (form: FormValues) => planParams({ name: plan?.name, agent: mirror.agent, ...form });
  const review = async (form: FormValues) => {
    const { expired, warning } = await readSlowly(server, operation, { ...paramsOf(form), dry_run: true });
    return (
      <>
        {warning && <Callout tone="warning" title={warning} />}
        <Expired names={expired} />
        <small>{t("Snapshots beyond the retention are deleted after the plan's next run, whose new snapshot counts too.")}</small>
      </>
    );
  };
  return (
    <Action label={t(plan ? "Edit" : "Add a plan")} title={t("Save")} heading={plan?.name ?? t("Add a plan")} review={review} run={(form) => change(server, operation, paramsOf(form))}>
      {!plan && <Field label={t("Name")} name="name" required placeholder="nightly" />}
      <Weekdays name="weekdays" initial={daysOf(plan)} />
      <div class="pairs">
        <Field label={t("Daily window")} name="window" initial={plan?.window} placeholder="22:00-04:00" />
        <Field label={t("Every")} name="every" initial={plan?.every} placeholder="2h" />
        <Field label={t("From")} name="start_date" type="date" initial={plan?.start_date} />
        <Field label={t("To")} name="end_date" type="date" initial={plan?.end_date} />
        <Field label={t("Snapshots to keep")} name="keep_count" type="number" initial={plan?.keep_count?.toString()} />
        <Field label={t("Time to keep")} name="keep_for" initial={plan?.keep_for} placeholder="30d" />
        <Field label={t("Overdue after")} name="overdue_after" initial={plan?.overdue_after} placeholder="12h" hint={t("From a run's start. By default, until the next start or the end of the window.")} />
      </div>
      <TablesField initial={plan?.tables} />
      <EngineField initial={plan?.engine} />
    </Action>
  );
}

const PlanTools = ({ plan, ...props }: MirrorProps & { plan: PlanSetting }) => (
  <>
    <Action label={t("Run now")} run={() => change(props.server, "snapshot.take", { plan: plan.name })}>
      <p>{t("Takes the snapshot of {0}, deletes those beyond its retention, and replaces the rows of its target if it has one.", plan.name)}</p>
    </Action>
    {plan.origin === "console" && (
      <>
        <PlanEditor {...props} plan={plan} />
        <Action label={t("Remove")} look="danger" run={() => change(props.server, "remove_plan", { name: plan.name })}>
          <p>{t("{0} runs no more. Its snapshots fall under the server's general retention.", plan.name)}</p>
        </Action>
      </>
    )}
  </>
);

const LastRun = ({ run }: { run?: PlanRun }) => (
  <>
    {run?.problem && <State name="failed" />} {moment(run?.last_run_ms ?? 0)}
    <div><small>{run?.problem || run?.last_snapshot}</small></div>
  </>
);

const datesOf = ({ start_date, end_date }: PlanSetting) => [start_date && t("from {0}", start_date), end_date && t("until {0}", end_date)].filter(Boolean).join(" ");

export function Plans({ runs, ...props }: MirrorProps & { runs?: PlanRuns }) {
  const loaded = useOperation(props.server, "plan_settings", {}, 10_000);
  const runOf = (plan: PlanSetting) => runs?.plans.find(({ name, agent }) => name === plan.name && agent === props.mirror.agent);
  const clock = runs?.utc_offset_minutes !== undefined && <small>{t("Days and windows go by the server's clock, UTC{0}.", offsetText(runs.utc_offset_minutes))}</small>;
  const columns: Column<PlanSetting>[] = [
    ["Name", (plan) => <><b>{plan.name}</b> <State name={`from_the_${plan.origin}`} tone={plan.origin === "file" ? "muted" : "info"} /></>],
    ["Days", (plan) => <>{daysOf(plan).map(weekday).join(" ")}<div><small>{datesOf(plan)}</small></div></>],
    ["Daily window", (plan) => plan.window || none],
    ["Every", (plan) => typedDuration(plan.every) || none],
    ["Retention", (plan) => [plan.keep_count, typedDuration(plan.keep_for)].filter(Boolean).join(", ") || none],
    ["Tables", (plan) => plan.tables.join(", ") || t("All")],
    ["Last run", (plan) => <LastRun run={runOf(plan)} />],
    ["Next run", (plan) => moment(runOf(plan)?.next_run_ms ?? 0)],
    ["", (plan) => <PlanTools {...props} plan={plan} />, "tools"],
  ];
  return (
    <Card title={t("Plans")} badge={clock} tools={<PlanEditor {...props} />}>
      <Await loaded={loaded}>{({ plans }) => <Table rows={plans.filter(runOf)} columns={columns} keyOf={({ name }) => name} empty="No plan takes snapshots on a schedule." />}</Await>
    </Card>
  );
}
