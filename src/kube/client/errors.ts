/** The API server answered, and said no. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    /** Whether the refusal is about one object, rather than about a path that nothing serves. */
    readonly namesObject = false,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, status: number): error is ApiError {
  return error instanceof ApiError && error.status === status;
}

/** A kind that is not served may still have objects in storage, so this is never the same as "absent". */
export function isUnserved(error: unknown): error is ApiError {
  return hasStatus(error, 404) && !error.namesObject;
}
