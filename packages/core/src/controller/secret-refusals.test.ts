import { expect, it } from '@jest/globals';
import { ApiError, conflictOn, loggable } from '../client/errors.js';
import { withoutSecretValues } from './secret-refusals.js';

it.each([
  ['Forbidden', 'admission webhook "a.io" denied the request: hush', 'webhook "a.io"'],
  ['', 'admission webhook "a.io" denied the request: hush, says webhook "b"', 'webhook "a.io"'],
  ['InternalError', 'Internal error occurred: failed calling webhook "a.io": hush', '"a.io"'],
  [
    'Invalid',
    `secrets "s" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'b' denied request: hush`,
    "ValidatingAdmissionPolicy 'p'",
  ],
  ['Invalid', 'Secret "s" is invalid: patch: Invalid value: "hush"', 'patch (FieldValueInvalid)'],
])('withholds the value in the %s refusal %s', (reason, message, kept) => {
  const causes = [{ field: 'patch', reason: 'FieldValueInvalid', message }];
  const error = withoutSecretValues(new ApiError(400, { reason, message, details: { causes } }));
  expect(error.code).toBe(400);
  for (const text of [error.message, error.stack, loggable(error)]) {
    expect(text).toContain(kept);
    expect(text).not.toContain('hush');
  }
});

it("leaves the server's own refusals as they are", () => {
  const conflict = conflictOn({ id: 'secrets' }, 's');
  expect(withoutSecretValues(conflict)).toBe(conflict);
});
