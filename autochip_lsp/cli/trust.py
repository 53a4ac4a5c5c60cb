"""`autochip trust`."""

import json
from argparse import Namespace

from autochip_lsp.cli.terminal import show
from autochip_lsp.settings.trusted_folders import set_trust, trusted_folders


def main(options: Namespace) -> int:
    folder = options.folder.resolve()
    if not options.list:
        set_trust(folder, not options.revoke)
    folders = [str(trusted) for trusted in trusted_folders()]
    if options.json:
        print(json.dumps({"trusted": folders}))
    elif options.list:
        show("\n".join(folders) or "No folder is trusted.")
    elif options.revoke:
        show(f"{folder} is not trusted. Its tests run only on your command.")
    else:
        show(f"{folder} is trusted. Its Python, Makefiles and test command may run when a file is opened or changed.")
    return 0
