"""Programs import this name, though listeners are refused."""


class StreamingListener:
    """`StreamingContext.addStreamingListener` is not supported: its events are Java objects."""
