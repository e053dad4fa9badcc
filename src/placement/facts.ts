import type { Rejection } from '../../policy/model.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Clock } from '../runtime/clock.js';
import type { Settings } from '../../policy/settings.js';

/** All that planning reads. Whatever takes only this writes nothing, and works on a follower too. */
export interface Facts {
  readonly ledger: Ledger;
  readonly settings: Settings;
  readonly clock: Clock;
  /** False while tenants are served but cannot be read. */
  tenantsKnown(): boolean;
  /**
   * Rejections that no claim's status may show, by `claim/UID` and `vm/KEY`: they are yet to be written,
   * or the template claims that had them went with their VMI.
   */
  readonly rejections: Map<string, readonly Rejection[]>;
}
