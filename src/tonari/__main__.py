from tonari.cli import main

main()
