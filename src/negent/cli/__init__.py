"""The command: each module parses, calls one public function, and prints."""
