import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 2;

/** Visits every item, and lets the event loop turn often enough for a webhook in this process to keep answering. */
export async function forEachPaced<T>(items: Iterable<T>, visit: (item: T) => void, sliceMs = SLICE_MS): Promise<void> {
  let sliceEnd = performance.now() + sliceMs;
  for (const item of items) {
    visit(item);
    if (performance.now() < sliceEnd) continue;
    await setImmediate();
    sliceEnd = performance.now() + sliceMs;
  }
}
