"""The only code that talks to an API server. Only `kubeconfig` imports the official client, which is slow."""
