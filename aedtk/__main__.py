from aedtk.cli.main import main

main()
