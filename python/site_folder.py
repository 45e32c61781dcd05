"""Usage: site_folder.py PREFIX. Prints the folder under PREFIX where this Python looks for modules, if it has one."""

import os
import site
import sys

lib = os.path.join(sys.argv[1], "lib", "")
print(next((folder for folder in (*site.getsitepackages(), site.getusersitepackages()) if folder.startswith(lib)), ""))
