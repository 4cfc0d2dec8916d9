from kernelfit.cli import main

main()
