import { render } from "preact";
import { App } from "./shell/App";
import { followHistory } from "./state/history";
import { applyTheme } from "./state/theme";

applyTheme();
render(<App />, document.body);
followHistory();
