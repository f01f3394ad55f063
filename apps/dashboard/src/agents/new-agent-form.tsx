import { api } from '../api/gateway';
import { newAgentControls } from '../settings/agent-controls';
import { useOffer } from '../settings/use-offer';
import { ControlsForm } from '../ui/controls/controls-form';
import { Loading } from '../ui/loaded';

export function NewAgentForm({ close }: { close: () => void }) {
  const offer = useOffer(null);
  if (!offer) return <Loading />;
  return (
    <ControlsForm
      close={close}
      done="Created. Its page has the other settings."
      stored={{}}
      sections={() => [{ title: '', about: '', controls: newAgentControls(offer) }]}
      save={(body) => api.call('POST /v1/agents', { body: body as { agent_key: string } })}
    />
  );
}
