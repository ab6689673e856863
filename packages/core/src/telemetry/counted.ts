/** Such as `1 pod` or `2 pods`. Give `plural` if it is more than an added `s`, as for `pod is` and `pods are`. */
export function counted(count: number, singular: string, plural = `${singular}s`): string {
  return `${count} ${count === 1 ? singular : plural}`;
}
