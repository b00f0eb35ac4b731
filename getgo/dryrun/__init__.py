"""One page through the real engine with nothing stored, for `getgo try`, `learn` and `getgo.testing`."""
