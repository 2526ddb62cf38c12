import { Bug } from "lucide-react";
import { Component, type ReactNode } from "react";
import { Notice, Problem } from "./Notice";

/** Catches a view that fails, or whose code is gone because hydra was upgraded under an open page. */
export class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  override render() {
    if (!this.state.error) return this.props.children;
    return (
      <Notice icon={Bug} title="This view cannot be shown" page>
        <Problem error={this.state.error} />
        <button onClick={() => location.reload()}>Reload</button>
      </Notice>
    );
  }
}
