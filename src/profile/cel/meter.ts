/** Kubernetes' own limit for one expression. */
const MAX_STEPS = 1_000_000;
const CHARACTERS_PER_STEP = 10;

/** Counts the steps of one evaluation, and ends it when they are too many. Work is counted before it is done. */
export class Meter {
  private steps = 0;

  spend(steps: number): void {
    this.steps += steps;
    // This is no CelError, so that `||` and `exists` cannot pass over it.
    if (this.steps > MAX_STEPS) throw new Error(`it takes more than ${MAX_STEPS} steps`);
  }

  spendOnText(length: number): void {
    this.spend(length / CHARACTERS_PER_STEP);
  }

  /** At worst, a search compares all of the part at each place in the text. */
  spendOnSearch(text: string, partLength: number): void {
    this.spendOnText((text.length * partLength) / CHARACTERS_PER_STEP);
  }
}
