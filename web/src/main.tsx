import { render } from "preact";
import "uplot/dist/uPlot.min.css";
import "./styles/base.css";
import "./styles/parts.css";
import "./styles/pages.css";
import { App } from "./app";
import { holdStillWhilePressed } from "./ui/hold-still";

holdStillWhilePressed();
render(<App />, document.getElementById("console") ?? document.body);
