// Letting the target take over: after the source is lost, or by plan.
import { change, onlyOnChange, read, useOperation } from "../api";
import { count, moment } from "../format";
import { t } from "../language";
import type { MirrorStatus, PromotionReport, PromotionStep } from "../operations";
import { cannotApply, hasTakenOver, isInStep } from "../status";
import { Action, Check, Field, type FormValues } from "../ui/dialog";
import { Await, Callout, Card, Figure, Refresh, Remedy, State, Table, type Column } from "../ui/parts";
import { Drill } from "./drill";
import type { MirrorProps } from "./props";

const Remarks = ({ report }: { report: PromotionReport }) => (
  <>
    {report.obstacles.map(({ problem, remedy }) => (
      <Callout tone="critical" title={problem}>
        <p><Remedy text={remedy} /></p>
      </Callout>
    ))}
    {report.warnings.length > 0 && (
      <Callout tone="warning" title={t("Warning")}>
        <ul>
          {report.warnings.map((warning) => (
            <li>{warning}</li>
          ))}
        </ul>
      </Callout>
    )}
  </>
);

function Outcome({ report }: { report: PromotionReport }) {
  const columns: Column<PromotionStep>[] = [
    ["State", (step) => <State name={step.failure ? "failed" : report.promoted_ms ? "done" : "to_do"} />, "time"],
    ["Step", (step) => [step.description, step.failure].filter(Boolean).join("\n"), "code"],
  ];
  return (
    <>
      <Remarks report={report} />
      {report.state !== "failed" && <Table rows={report.steps} columns={columns} empty="The target needs no change." />}
    </>
  );
}

function Details({ report }: { report: PromotionReport }) {
  return (
    <div class="stack">
      <div class="facts">
        <Figure label={t("Up to SCN")} value={String(report.scn)} note={t("Last commit {0}", moment(report.commit_time_ms))} />
        {report.promoted_ms ? (
          <Figure label={t("Left out")} value={count(report.unapplied_transactions)} note={t("Committed transactions")} />
        ) : (
          <Figure label={t("Still to apply")} value={count(report.waiting_transactions)} note={t("Committed transactions")} />
        )}
        <Figure label={t("Discarded")} value={count(report.discarded_transactions)} note={t("Open transactions")} />
      </div>
      <Outcome report={report} />
    </div>
  );
}

/** The dry run comes first, and then the mirror's name has to be typed. */
function Takeover({ server, mirror, operation }: MirrorProps & { operation: "promote" | "switchover" }) {
  const paramsOf = (form: FormValues) => ({
    mirror: mirror.name,
    force: "force" in form,
    ...(form.delayed ? { [form.delayed]: true } : {}),
    keep_helpers: "keep_helpers" in form,
    ...(form.scn ? { scn: form.scn } : {}),
  });
  const consequence = () => <p>{t("{0} becomes the primary, and the old source is refused from then on. This cannot be undone.", mirror.target)}</p>;
  const review = async (form: FormValues) => (
    <>
      <Details report={await read(server, operation, { ...paramsOf(form), dry_run: true })} />
      {consequence()}
      <Field label={t("Type the mirror's name to confirm")} name="confirmation" required pattern={mirror.name.replaceAll(".", "\\.")} placeholder={mirror.name} />
    </>
  );
  return (
    <Action label={t(operation === "promote" ? "Promote" : "Switch over")} look="danger" wide review={review} run={(form) => change(server, operation, paramsOf(form))}>
      {consequence()}
      {operation === "switchover" && <Field label={t("The source's SCN")} name="scn" pattern="\d+" hint={t("Read after the applications stopped. If empty, the agent asks the source.")} />}
      {operation === "promote" && mirror.delay_ms > 0 && (
        <Field
          label={t("What the delay still holds back")}
          name="delayed"
          required
          choices={[
            ["", t("Choose")],
            ["keep_delay", t("Leave it out")],
            ["apply_delayed", t("Apply it, with any mistake in it")],
          ]}
        />
      )}
      <Check name="keep_helpers" label={t("Leave the helper columns and indexes for later")} />
      <Check name="force" label={t("{0}: {1}", t("Force it"), t("also with tables out of step or redo missing, and past steps that fail"))} />
    </Action>
  );
}

const Choices = (props: MirrorProps) => (
  <div class="halves">
    <Card title={t("After losing the source")} tools={<Takeover {...props} operation="promote" />}>
      <p>{t("Applies all that the server has received, and makes the target ready for applications. What had not arrived is lost.")}</p>
    </Card>
    <Card title={t("A planned move")} tools={<Takeover {...props} operation="switchover" />}>
      <p>{t("Stop the applications first. It waits for the source's last commit and loses nothing, or else it is called off.")}</p>
    </Card>
  </div>
);

const NextSteps = ({ mirror }: MirrorProps) => (
  <Card title={t("What comes next")}>
    <div class="stack">
      <p>{t("Point the applications at the target. If the old source's logs turn up, list what was stranded there:")}</p>
      <code>{`redomirror stranded LOG... --dictionary FILE --config server.toml --mirror ${mirror.name}`}</code>
      <p>{t("From an Oracle target, if nothing was stranded, mirror back into the old source with no new baseline:")}</p>
      <code>{`redomirror promote --config server.toml --mirror ${mirror.name} --reverse FOLDER --old-source URL`}</code>
    </div>
  </Card>
);

/** A source in use is the rule while this page is only looked at, and no cause for alarm. */
function asOnTheBadDay(report: PromotionReport): PromotionReport {
  const obstacles = report.obstacles.filter((obstacle) => !obstacle.source_in_use);
  return { ...report, obstacles, state: report.state === "not_ready" && obstacles.length === 0 ? "ready" : report.state };
}

/** The report is as old as the page, while the mirror's status is live. */
function readiness({ state }: PromotionReport, mirror: MirrorStatus): string {
  if (state !== "ready") return state;
  return cannotApply(mirror) ? "not_ready" : isInStep(mirror) ? state : "unknown";
}

const Standing = ({ report, ...props }: MirrorProps & { report: PromotionReport }) => (
  <>
    <Card
      title={t(report.promoted_ms ? "Promotion" : "Readiness to take over")}
      badge={<State name={readiness(report, props.mirror)} />}
      tools={report.state === "promoting" ? <Takeover {...props} operation="promote" /> : report.promoted_ms ? <small>{moment(report.promoted_ms)}</small> : <Refresh />}
    >
      <Details report={report} />
    </Card>
    {report.state === "promoted" && <NextSteps {...props} />}
  </>
);

const Forecast = (props: MirrorProps) => (
  <Await loaded={useOperation(props.server, "promote.plan", { mirror: props.mirror.name }, onlyOnChange)} retry={<Refresh />}>
    {(report) => <Standing {...props} report={asOnTheBadDay(report)} />}
  </Await>
);

export function Failover(props: MirrorProps) {
  const { server, mirror } = props;
  return (
    <>
      {!hasTakenOver(mirror) && <Choices {...props} />}
      <Forecast key={(hasTakenOver(mirror) || mirror.state === "stopped") && mirror.state} server={server} mirror={mirror} />
      {!hasTakenOver(mirror) && <Drill {...props} outcome={(report) => <Outcome report={report} />} />}
    </>
  );
}
