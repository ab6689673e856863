/** The `Complete` or `Failed` condition of a Job that has ended. */
export function endOfJob<C extends { readonly type: string; readonly status: string }>(job: {
  readonly status?: { readonly conditions?: readonly C[] };
}): C | undefined {
  return job.status?.conditions?.find(
    ({ type, status }) => status === 'True' && (type === 'Complete' || type === 'Failed'),
  );
}
