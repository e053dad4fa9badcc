import { createAuthority } from '../../src/sandbox/certificates.js';
import { POD } from '../extender/given.js';
import { certificateFiles } from './replica.js';

export const FILTER = { Pod: POD, Nodes: null, NodeNames: ['good-1', 'bad-1'] };
export const SERVICE = 'gpu-ledger.gpu-system.svc';
export const [ours, theirs] = [await createAuthority(), await createAuthority('another CA')];
export const serving = await ours.server([SERVICE]);
export const anonymous = { ca: ours.cert, servername: SERVICE };
export const scheduler = { ...anonymous, ...(await ours.client('scheduler')) };
export const files = () => certificateFiles(serving, ours.cert);
