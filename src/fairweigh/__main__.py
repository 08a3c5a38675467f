from fairweigh.cli.main import main

main()
