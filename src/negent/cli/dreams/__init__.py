"""Control and watch: learn a task from few steps; notice when a system changes."""
