from entscore.cli import main

main()
