from warmwire.cli.main import main

main()
