from lrface.cli.main import main

main()
