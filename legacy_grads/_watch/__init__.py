"""What runs inside a side: a watcher for each framework, and what all watchers share."""
