// How all calls share the thread with each other, and with timers, input and abort signals.

/** The longest that work holds the thread. */
const TURN_MS = 30;
/** Shorter while other calls wait, so that a quick one is not held up for long by many slow ones. */
const SHARED_TURN_MS = 4;

/** Shared by all calls, because a loop over many short ones would starve the thread just as well. */
let turnStart = 0;
let waiting = 0;
let lastTurn = Promise.resolve();

function nextMacrotask(): Promise<void> {
  return new Promise((resolve) => {
    // A hidden tab slows timers to one a second, but not messages. jsdom and Next.js's Edge runtime lack those.
    try {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = (): void => {
        port1.close();
        resolve();
      };
      port2.postMessage(0);
    } catch {
      setTimeout(resolve);
    }
  });
}

export function isTurnOver(): boolean {
  return performance.now() - turnStart >= (waiting > 0 ? SHARED_TURN_MS : TURN_MS);
}

/** Those who wait are woken one at a time, in order, with a round of the event loop before each. */
export function nextTurn(): Promise<void> {
  waiting++;
  return (lastTurn = lastTurn.then(nextMacrotask).then(() => {
    waiting--;
    turnStart = performance.now();
  }));
}
