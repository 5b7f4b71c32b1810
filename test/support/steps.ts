/** One step of a test whose steps must follow each other. A failure names the step. */
export async function step(title: string, work: () => unknown): Promise<void> {
  try {
    await work();
  } catch (error) {
    error.message = `in the step "${title}": ${error.message}`;
    throw error;
  }
}

/** The time limit for such a test, which does the work of many. */
export const STEPS_TIMEOUT_MS = 300_000;
