import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { moment } from "../format";
import { t } from "../language";
import { Empty } from "./parts";

interface ChartProps {
  label: string;
  timesMs: number[];
  values: (number | null)[];
  format: (value: number) => string;
  colour: "--accent" | "--teal" | "--violet";
  /** The least top of the scale, so that noise is not drawn as mountains. */
  floor: number;
  /** Ticks at powers of two, for bytes. */
  binary?: boolean;
  /** With no axes, for a card. */
  small?: boolean;
}

const powersOfTwo = Array.from({ length: 40 }, (_item, power) => 2 ** power);

const cssColour = (name: string) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

/** Breaks the line where the server was not running, or the value not known. */
function withGaps(timesMs: number[], values: (number | null)[]): uPlot.AlignedData {
  const steps = timesMs.slice(1).map((time, index) => time - (timesMs[index] ?? time));
  const usualStep = [...steps].sort((a, b) => a - b)[steps.length >> 1] ?? 0;
  const seconds: number[] = [];
  const drawn: (number | null)[] = [];
  timesMs.forEach((time, index) => {
    if ((steps[index - 1] ?? 0) > Math.max(4 * usualStep, 15_000)) {
      seconds.push((time - usualStep) / 1000);
      drawn.push(null);
    }
    seconds.push(time / 1000);
    drawn.push(values[index] ?? null);
  });
  return [seconds, drawn];
}

function timeLabels(_plot: uPlot, ticks: number[], _axis: number, _space: number, stepSeconds: number): string[] {
  const [from, to] = stepSeconds < 60 ? [11, 19] : stepSeconds < 43_200 ? [11, 16] : [5, 16];
  return ticks.map((tick) => moment(tick * 1000).slice(from, to));
}

function plotOptions({ format, colour, floor, binary, small }: ChartProps, point: (text: string) => void): uPlot.Options {
  const stroke = cssColour(colour);
  const axis = { show: !small, stroke: cssColour("--muted"), font: `11px ${cssColour("--sans")}`, ticks: { show: false } };
  const describePoint = ({ cursor, data }: uPlot) => {
    const [time, value] = [data[0][cursor.idx ?? -1], data[1]?.[cursor.idx ?? -1]];
    point(time !== undefined && typeof value === "number" ? `${moment(time * 1000)} · ${format(value)}` : "");
  };
  return {
    width: 0,
    height: 0,
    padding: small ? [2, 0, 1, 0] : [8, 28, 0, 0],
    legend: { show: false },
    cursor: { show: !small, y: false, drag: { x: false } },
    scales: { y: { range: (_plot, _least, most) => [0, Math.max(most * 1.15, floor)] } },
    axes: [
      { ...axis, size: 26, space: 80, grid: { show: false }, values: timeLabels },
      { ...axis, size: 68, space: 30, ...(binary && { incrs: powersOfTwo }), grid: { stroke: cssColour("--line"), width: 1 }, values: (_plot, ticks) => ticks.map(format) },
    ],
    series: [{}, { stroke, fill: `${stroke}22`, width: 1.75, points: { show: false } }],
    hooks: { setCursor: [describePoint] },
  };
}

function Plot(props: ChartProps) {
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const [pointed, point] = useState("");
  useEffect(() => {
    const element = frame.current;
    if (!element) return undefined;
    const size = () => ({ width: element.clientWidth, height: element.clientHeight });
    const made = new uPlot({ ...plotOptions(props, point), ...size() }, [[], []], element);
    const watcher = new ResizeObserver(() => made.setSize(size()));
    watcher.observe(element);
    plot.current = made;
    return () => {
      watcher.disconnect();
      made.destroy();
    };
  }, []);
  useEffect(() => plot.current?.setData(withGaps(props.timesMs, props.values)), [props.values]);
  return (
    <>
      <div class="plot" ref={frame} role="img" aria-label={props.label} />
      {pointed && <small class="pointed">{pointed}</small>}
    </>
  );
}

export const Chart = (props: ChartProps) => (
  <div class={props.small ? "chart small" : "chart"}>{props.values.length > 1 ? <Plot {...props} /> : <Empty>{t("No history yet.")}</Empty>}</div>
);
