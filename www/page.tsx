import { render } from "preact";
import { App } from "./shell/App";
import { followAddress } from "./state/address";
import { applyTheme } from "./state/theme";

applyTheme();
render(<App />, document.body);
void followAddress();
