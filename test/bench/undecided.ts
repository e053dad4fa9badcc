import { PODS } from '../../src/api/kinds.js';
import { connect } from '../../src/kube/connect.js';

/** The request listener of an extender that passes what `pass` picks, scores none, and binds where it is told. */
export async function undecided(kubeconfig: string, pass: (names: string[]) => string[]) {
  const { api } = await connect({ kubeconfig }, new AbortController().signal);
  const verbs = {
    '/filter': ({ NodeNames }) => ({ NodeNames: pass(NodeNames) }),
    '/prioritize': () => [],
    '/preempt': ({ NodeNameToMetaVictims }) => ({ NodeNameToMetaVictims }),
    '/bind': ({ PodName: name, PodNamespace: namespace, PodUID: uid, Node }) =>
      api
        .post(PODS, { namespace, name }, 'binding', { metadata: { name, uid }, target: { name: Node } })
        .then(
          () => ({}),
          (error) => ({ Error: error.message }),
        ),
  };
  return (request, response) => {
    const chunks: Buffer[] = [];
    request.on('data', (chunk) => chunks.push(chunk));
    request.on('end', async () => {
      response.end(JSON.stringify(await verbs[request.url](JSON.parse(Buffer.concat(chunks).toString()))));
    });
  };
}
