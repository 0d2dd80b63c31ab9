from audiolect.cli import main

main()
