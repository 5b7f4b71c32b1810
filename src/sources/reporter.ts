import type { Logger } from 'pino';

/** Where a Runtime reports progress and problems: in a log, or on a terminal. */
export interface Reporter {
  readonly malformed: (object: string, problems: readonly string[]) => void;
  progress(objectsRead: number): void;
  info(details: object, message: string): void;
  warn(details: object, message: string): void;
}

export function loggingReporter(log: Logger): Reporter {
  return {
    malformed: (object, problems) =>
      log.warn({ object, problems }, 'an object is malformed; using the edges that can be read'),
    progress: () => undefined,
    info: (details, message) => log.info(details, message),
    warn: (details, message) => log.warn(details, message),
  };
}
