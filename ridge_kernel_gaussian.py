"""python ridge_kernel_gaussian.py [input_excel_file] [gaussian_width] [ridge_lambda] [--save FIGURE]"""

from kernelfit.cli.classic import main

if __name__ == "__main__":
    main()
