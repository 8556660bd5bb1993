// What an edit of the filter would do, shown before it is saved.
import type { VNode } from "preact";
import { ApiError, asApiError, read } from "../api";
import { count } from "../format";
import { t, type Text } from "../language";
import type { Tone } from "../status";
import { Callout } from "../ui/parts";

const badRequest = 400;

const Names = ({ title, tone, names }: { title: Text; tone: Tone; names: string[] }) =>
  names.length === 0 ? null : (
    <Callout tone={tone} title={t(title, count(names.length))}>
      <code class="names" tabIndex={0}>{names.join("\n")}</code>
    </Callout>
  );

/** An agent that cannot be asked does not prevent the edit, which may be what gets it going again. */
export async function previewFilter(server: string, agent: string, settings: Record<string, unknown>): Promise<VNode> {
  const preview = await read(server, "filter.preview", { agent, settings }).catch(asApiError);
  if (preview instanceof ApiError) {
    if (preview.status === badRequest) throw preview;
    return (
      <Callout tone="warning" title={t("Which tables would join or leave is not known")}>
        <p>{preview.message}</p>
      </Callout>
    );
  }
  const { joining, leaving, joining_columns, leaving_columns, warnings, problem } = preview;
  return (
    <>
      {problem && <Callout tone="critical" title={t("This filter would stop capture")}><p>{problem}</p></Callout>}
      <Names title="Tables that would join: {0}" tone="info" names={joining} />
      <Names title="Tables that would leave: {0}" tone="warning" names={leaving} />
      <Names title="Columns that would join: {0}" tone="info" names={joining_columns} />
      <Names title="Columns that would leave: {0}" tone="warning" names={leaving_columns} />
      {[joining, leaving, joining_columns, leaving_columns].every((names) => names.length === 0) && <p>{t("No table or column would join or leave.")}</p>}
      {warnings.map((warning) => <Callout tone="warning" title={t("Warning")}><p>{warning}</p></Callout>)}
      {warnings.length > 0 && <small>{t("The tables of a schema that the agent has not read yet cannot be listed.")}</small>}
    </>
  );
}
