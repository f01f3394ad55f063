import type { DriverChoice } from '../loop/take-turn';
import { a2aDriver } from './a2a-driver';
import { acpDriver } from './acp/acp-driver';
import { modelDriver } from './model/model-driver';
import { recordingDriver } from './recording/recording-driver';

/** The one place that knows which drivers there are. */
export const driverFor: DriverChoice = ({ playback, agent, team }) =>
  playback ? recordingDriver(playback, team) : agent.a2a ? a2aDriver : agent.acp ? acpDriver : modelDriver;
