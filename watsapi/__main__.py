from watsapi.cli import main

main()
