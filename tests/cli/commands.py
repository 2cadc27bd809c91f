import pkgutil

import negent.cli
from negent.cli.main import build_app

COMMANDS = [
    f"{engine} {module.name}"
    for engine in ("teams", "patterns", "spikes", "dreams")
    for module in pkgutil.iter_modules([f"{negent.cli.__path__[0]}/{engine}"])
    if not module.name.startswith("_")
] + ["causes", "motifs", "demo", "compile"]


def arguments_of(command):
    app = root = build_app(command.split()[0])
    for word in command.split():
        app = app[word]
    return app.assemble_argument_collection(default_parameter=root.default_parameter)
