from envkernel.cli import main

main()
