export const MAX_DNS_LABEL_LENGTH = 63;

/** Whether Kubernetes would take the text as the name of a namespace. */
export function isDnsLabel(text: string, maxLength = MAX_DNS_LABEL_LENGTH): boolean {
  return text.length <= maxLength && /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(text);
}
