from scanpaint.cli.main import main

main()
