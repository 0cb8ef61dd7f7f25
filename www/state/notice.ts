// The one message at the top of the page, for what went wrong outside any view.
import { signal } from "@preact/signals";
import type { Failure } from "../protocol";

export const notice = signal<{ title: string; failure: Failure } | undefined>(undefined);
