"""Implementations of the ports, live and fake.

`calls/` runs a call. It takes facts from `catalog/`, keys from `auth/` and state from `stores/`;
`codec/` writes the request and reads the reply; and `transport/` carries them, unless `recording/`
or `simulator/` stands in. `observe/` judges the traffic of other clients.
"""
