"""The real frameworks, with scripted models. `.ci/run adapters` runs this with only loopback and no environment."""

import socket

assert [name for _, name in socket.if_nameindex()] == ["lo"], "the frameworks must not be able to reach a network"

TOKEN = "ghp_" + "k9Xq2LmN7vB4cD8fG1hJ5pR3sT6wY0zA2eU4"
