import sys

from firesteel.cli import main

sys.exit(main())
