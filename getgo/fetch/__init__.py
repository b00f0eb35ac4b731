"""From a request to a response: the transports, and one wrapper per policy."""
