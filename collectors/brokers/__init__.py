"""Buses on a broker: NATS JetStream and Redis Streams. A message is acknowledged only once it is stored."""
