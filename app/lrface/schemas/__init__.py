"""The shapes of requests and replies, shared by the service and its client."""
