from maskestra.cli import main

main()
