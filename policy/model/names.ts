// The names that the rules put into their messages.

export const GROUP = 'gpu.cozystack.io';
export const MAY_BORROW_LABEL = `${GROUP}/may-borrow`;
export const VGPU_LABEL = 'namespace.cozystack.io/vgpu';

/** The key of a class, or of `total`, in quotas and usage records. */
export function quotaKey(className: string): string {
  return `${GROUP}/${className}`;
}
