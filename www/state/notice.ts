// The page's one message about what happened outside any view.
import { signal } from "@preact/signals";
import type { Failure } from "../protocol";

export interface Notice {
  title: string;
  failure?: Failure;
  /** Paragraphs, for what is no failure. */
  lines?: string[];
  /** Ways to go on. */
  actions?: { text: string; run: () => unknown }[];
  /** Asks for an access token. */
  onToken?: (token: string) => unknown;
  /** An export's notice ends with the next export. */
  isOfExport?: boolean;
}

export const notice = signal<Notice | undefined>(undefined);
