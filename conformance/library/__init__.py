"""What each command does, as a function. Only `cluster` and `waiting` import the client, which is slow."""
