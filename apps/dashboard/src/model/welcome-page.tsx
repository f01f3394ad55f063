import { Link, useLocation } from 'wouter';
import { Card, Page } from '../ui/page';
import { ModelForm } from './model-form';

export function WelcomePage() {
  const [, navigate] = useLocation();
  return (
    <Page title="Welcome to Convoke" about="Connect a model, and then ask the Manager for your first answer.">
      <div className="narrow">
        <Card title="Connect a model">
          <ModelForm then={() => navigate('/chat')} />
        </Card>
        <p className="muted">
          No model at hand? <Link href="/chat">Look around first</Link>. You can connect one later under
          Providers.
        </p>
      </div>
    </Page>
  );
}
