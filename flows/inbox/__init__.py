"""Wire the inbox: list its inputs, cut them, resolve each shard, write and publish."""
