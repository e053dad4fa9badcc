import { X509Certificate } from 'node:crypto';
import type { V1Secret } from '@kubernetes/client-node';
import { namespacedKind } from '../../api/kinds.js';
import { type KubeApi, unlessMissing } from '../../kube/api.js';
import type { Raw } from '../../kube/objects.js';
import { timestamp } from '../../runtime/clock.js';
import { fault, type Finding, skipped, unless, warning } from './finding.js';
import type { Installation } from '../cluster/installation.js';
import { listWebhooks, type Webhook } from './webhooks.js';

const SECRETS = namespacedKind<Raw<V1Secret>>('v1', 'Secret');

/** Shorter than the third of its life that cert-manager leaves a 90-day certificate. */
const NOTICE_MS = 21 * 86_400_000;
const RENEW =
  "With cert-manager, read the Certificate's events. Else delete the Secret and upgrade the chart.";

export async function checkCertificates(
  api: KubeApi,
  now: number,
  installation?: Installation,
): Promise<Finding[]> {
  if (!installation?.secrets.length) return skipped('no Deployment mounts one');
  const { namespace } = installation;
  const webhooks = await listWebhooks(api);
  const problems: Finding[] = [];
  const served: X509Certificate[][] = [];
  for (const name of installation.secrets) {
    const secret = await unlessMissing(api.get(SECRETS, { namespace, name }));
    const where = `Secret ${namespace}/${name}`;
    const { 'tls.crt': own, 'ca.crt': authority } = secret?.data ?? {};
    const chain = certificatesIn(own);
    if (!secret) problems.push(fault(`${where} is missing`, RENEW));
    else if (own !== undefined && chain.length === 0)
      problems.push(fault(`${where} has no readable tls.crt`, RENEW));
    problems.push(...[...chain, ...certificatesIn(authority)].flatMap((one) => expiry(one, where, now)));
    if (chain.length > 0) served.push(chain);
  }
  const distrusting =
    served.length > 0 ? webhooks.filter((hook) => !served.some((chain) => trusts(hook, chain))) : [];
  if (distrusting.length > 0) {
    const names = distrusting.map(({ name }) => name).join(', ');
    const fix = 'Upgrade the chart. With cert-manager, check that its CA injector runs.';
    problems.push(fault(`the caBundle of ${names} does not verify our certificate`, fix));
  }
  const end = Math.min(...served.flat().map(({ validTo }) => Date.parse(validTo)));
  return unless(problems, Number.isFinite(end) ? `valid until ${timestamp(end)}` : 'none is mounted');
}

function certificatesIn(base64 = ''): X509Certificate[] {
  const text = Buffer.from(base64, 'base64').toString();
  try {
    const blocks = text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
    return blocks.map((block) => new X509Certificate(block));
  } catch {
    return [];
  }
}

function expiry({ subject, validTo }: X509Certificate, where: string, now: number): Finding[] {
  const end = Date.parse(validTo);
  const what = `the certificate ${subject ? `${subject.replaceAll('\n', ',')} ` : ''}in ${where}`;
  if (end <= now) return [fault(`${what} expired at ${timestamp(end)}`, RENEW)];
  return end - now < NOTICE_MS ? [warning(`${what} expires at ${timestamp(end)}`, RENEW)] : [];
}

function trusts({ clientConfig }: Webhook, chain: readonly X509Certificate[]): boolean {
  return certificatesIn(clientConfig.caBundle).some((root) =>
    chain.some((one) => one.verify(root.publicKey)),
  );
}
