from logit2code.cli import main

main()
