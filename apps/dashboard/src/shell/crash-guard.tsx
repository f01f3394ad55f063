import { TriangleAlert } from 'lucide-react';
import { Component, type ReactNode } from 'react';
import { Empty } from '../ui/page';

/** Keeps the menu working when one screen cannot be drawn. */
export class CrashGuard extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError = (error: Error) => ({ error });

  override render() {
    return this.state.error ? (
      <Empty icon={TriangleAlert} title="This screen could not be drawn">
        {this.state.error.message}. Reload the page, or choose another from the menu.
      </Empty>
    ) : (
      this.props.children
    );
  }
}
