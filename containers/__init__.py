"""Settings, and the wiring of adapters to ports.

`connect` reads the `settings`, and opens the `live` container, which makes each adapter on first
use. `fake` is that container with fakes at its edges. `loading` imports the heavy parts.
"""
