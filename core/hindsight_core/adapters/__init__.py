"""What every framework's adapter is built on: `Binding` and the agent tools. Also the SDK wrappers."""
