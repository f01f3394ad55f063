import { useCan, useSystem } from '../api/resources';
import { ModelForm } from '../model/model-form';
import { Opener } from '../ui/dialog';
import { Card } from '../ui/page';

export function DefaultModel() {
  const admin = useCan('admin');
  const { data } = useSystem();
  if (!data) return null;
  return (
    <Card
      title="Default model"
      actions={
        admin && (
          <Opener title={data.model ? 'Change model' : 'Connect a model'}>
            {(close) => <ModelForm close={close} />}
          </Opener>
        )
      }
    >
      <p>{data.model ?? 'None is connected.'}</p>
    </Card>
  );
}
